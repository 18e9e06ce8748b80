# For kohakutpu: each of six clusters keeps its 64 rows of A in L1, while W streams past.
problem:
  shape:
    name: resident
    dimensions: [M, N, K]
    data-spaces:
    - {name: A, projection: [[[M]], [[K]]]}
    - {name: W, projection: [[[N]], [[K]]]}
    - {name: C, projection: [[[M]], [[N]]], read-write: True}
  instance: {M: 384, N: 256, K: 256}
mapping:
- {target: staging, type: temporal, factors: N=4}
- {target: staging, type: spatial, factors: M=6}
- {target: accumulator, type: temporal, factors: M=16 N=16 K=8}
- {target: accumulator, type: spatial, factors: M=4 N=4 K=32}
