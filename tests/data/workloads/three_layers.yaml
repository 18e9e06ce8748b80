# Three GEMMs, each on the result of the one before. The host supplies the weights.
name: three-layers
dims: {tokens: 24, width: 40}
tensors:
  x: [tokens, width]
stages:
  - {name: up, kernel: gemm, inputs: {a: x}, dims: {n: 2 * width}}
  - {name: down, kernel: gemm, inputs: {a: up}, dims: {n: width, k: inner}}
  - {name: head, kernel: gemm, inputs: {a: down}, dims: {n: classes}}
