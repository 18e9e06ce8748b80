# An NVIDIA H200 SXM, described as a tile machine.
name: h200
clock: 1.83 GHz
noc:
  topology: crossbar
  hop_cycles: 30 cycles
crossbar:
  clusters: 132
  groups: 8
  cluster_bandwidth: 64 B/cycle
  group_bandwidth: 1.28 TB/s
dispatch:
  instruction_queue: 64
  launch: 1.8 us
  instance_cycles: 0 cycles
cluster:
  macs_per_cycle: 2048
  sustained_share: 0.73
  subtile: 16
  entry_depth: 16
  formats: [bf16, fp16, fp8]
  l1_size: 228 KiB
  accumulator_subtiles: 192
  array_latency: 64 cycles
  bytes_in_flight: 48 KiB
  drain_bandwidth: 128 B/cycle
l2:
  size: 60 MiB
  line: 2 KiB
  slices: 96
  ways: 16
  latency: 140 cycles
  bandwidth: 7.5 TB/s
gmem:
  size: 141 GB
  latency: 211 ns
  bandwidth: 4.8 TB/s
  efficiency: 0.86
  beat: 64 B
  channels: 96
dram:
  preset: hbm3
