# An NVIDIA H100 SXM 80 GB: the H200's chip with other memory. Sources are listed in docs/gpus.md.
extends: h200
name: h100
cluster:
  sustained_share: 0.78           # fitted
l2:
  size: 50 MiB                    # [4]
  slices: 80                      # estimate: one for each channel
  bandwidth: 8 TB/s               # fitted, within the 5.5 to 8.5 TB/s that are reported [4]
gmem:
  size: 80 GB                     # [4]
  bandwidth: 3.35 TB/s            # [6]
  efficiency: 0.85                # fitted
  channels: 80                    # five stacks of 16
