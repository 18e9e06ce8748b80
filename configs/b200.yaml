# An NVIDIA B200 SXM, described as a tile machine: its datasheet, and eight constants fitted on bf16
# GEMMs. docs/accuracy.md gives the commands and the errors, and docs/gpus.md the sources.
extends: b200-datasheet
name: b200
crossbar:
  group_bandwidth: 2.6 TB/s       # fitted, at its bound of twice the H200's
dispatch:
  launch: 0.825 us                # fitted: the gap between kernels in a CUDA graph
cluster:
  sustained_share: 0.665          # fitted: what the 1000 W limit leaves
  reuse_cycles: 44 cycles         # fitted
  bytes_in_flight: 51 KiB         # fitted
  store_bandwidth: 19.3 B/cycle   # fitted: a library's epilogue
l2:
  bandwidth: 21 TB/s              # fitted, at its bound of about twice the H200's
gmem:
  efficiency: 0.8                 # fitted, at its bound: what a copy reaches [10]
links:
  efficiency: 0.71                # fitted
switch:
  efficiency: 0.625               # fitted
  latency: 10 us                  # fitted, at its bound
exchange:
  copy_bandwidth: 1510 GB/s       # fitted
  fenced_setup: 14.4 us           # fitted
  fenced_signal: 2.43 us          # fitted
  flagged_setup: 5.65 us          # fitted
  flagged_signal: 0.594 us        # fitted
  direct_setup: 4.31 us           # fitted
  direct_signal: 0.283 us         # fitted
  direct_bandwidth: 203 GB/s      # fitted
