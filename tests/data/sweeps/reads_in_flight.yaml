version: 1
config: kohakutpu
program: gemm
dims: {m: 64, n: 64, k: 128}
set: {noc.hop_cycles: 3 cycles}
vary:
  gmem.latency: 8..32:x2 cycles
  gmem.reads_in_flight: [0, 1, 4]
simulate: 2
