# For h200: tiles of 128x256 on 128 clusters, in steps of 64 along K.
problem:
  shape:
    name: gemm
    dimensions: [M, N, K]
    data-spaces:
    - {name: A, projection: [[[M]], [[K]]]}
    - {name: W, projection: [[[N]], [[K]]]}
    - {name: C, projection: [[[M]], [[N]]], read-write: True}
  instance: {M: 2048, N: 4096, K: 1024}
mapping:
- {target: L2, type: temporal, factors: K=16 N=2, permutation: KN}
- {target: L2, type: spatial, factors: M=16 N=8}
- {target: accumulator, type: temporal, factors: M=8 N=16 K=4}
- {target: accumulator, type: spatial, factors: M=16 N=16 K=16}
