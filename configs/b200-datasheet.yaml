# An NVIDIA B200 SXM as it could be described before any was timed: its published sizes and peaks, and
# the H200's estimates and fitted constants for all else. docs/gpus.md lists the sources.
extends: h200
name: b200-datasheet
clock: 1.86 GHz                   # the clock behind the datasheet's tensor peak [6]
crossbar:
  clusters: 148                   # SMs [4]
cluster:
  macs_per_cycle: 4096            # 2,250 TFLOP/s of dense bf16 [6], over the SMs and the clock
  formats: [bf16, fp16, fp8, nvfp4]
  format_rates: [fp8=2, nvfp4=4]  # 4,500 and 9,000 TFLOP/s [6]
  accumulator_subtiles: 256       # 256 KiB of tensor memory [4], as fp32
l2:
  size: 126 MiB                   # [4]
gmem:
  size: 180 GiB                   # [9]
  bandwidth: 8 TB/s               # [4]
  channels: 8                     # estimate: stacks of 1 TB/s
links:
  bandwidth: 900 GB/s             # NVLink 5, each way
