# An NVIDIA H100 SXM 80 GB: the H200's chip with other memory. Sources are listed in docs/gpus.md.
extends: h200
name: h100
cluster:
  sustained_share: 0.782          # fitted
l2:
  size: 50 MiB                    # [4]
  bandwidth: 9.42 TB/s            # fitted, within the same bounds
gmem:
  size: 80 GiB                    # [4]
  bandwidth: 3.35 TB/s            # [6]
  efficiency: 0.839               # fitted
  channels: 5                     # stacks
links:
  efficiency: 0.741               # fitted
switch:
  efficiency: 0.689               # fitted
  latency: 2.69 us                # fitted
exchange:
  copy_bandwidth: 1010 GB/s       # fitted
  fenced_setup: 14.1 us           # fitted
  fenced_signal: 0.1 us           # fitted, at its bound
  flagged_setup: 2.14 us          # fitted
  flagged_signal: 0.108 us        # fitted
  direct_setup: 0.91 us           # fitted
  direct_signal: 0.697 us         # fitted
  direct_bandwidth: 282 GB/s      # fitted
