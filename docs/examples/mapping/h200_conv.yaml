# For h200: a 3x3 convolution with the batch on the array's rows. Each cluster holds a window of
# 4x4 pixels for its 2x2 outputs, and the taps reuse it.
problem:
  shape:
    name: conv
    dimensions: [N, K, C, P, Q, R, S]
    data-spaces:
    - {name: Inputs, projection: [[[N]], [[C]], [[P], [R]], [[Q], [S]]]}
    - {name: Weights, projection: [[[K]], [[C]], [[R]], [[S]]]}
    - {name: Outputs, projection: [[[N]], [[K]], [[P]], [[Q]]], read-write: True}
  instance: {N: 32, K: 64, C: 128, P: 14, Q: 14, R: 3, S: 3}
mapping:
- {target: L2, type: temporal, factors: C=4}
- {target: L2, type: spatial, factors: P=7 Q=7}
- {target: accumulator, type: temporal, factors: N=2 K=4 C=2 P=2 Q=2 R=3 S=3, permutation: CKNSRQP}
- {target: accumulator, type: spatial, factors: N=16 K=16 C=16}
