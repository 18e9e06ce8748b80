extends: h200
name: a100
clock: 1.41 GHz
noc:
  hop_cycles: 25 cycles
crossbar:
  clusters: 108
  groups: 7
  cluster_bandwidth: 40 B/cycle
  group_bandwidth: 0.8 TB/s
dispatch:
  launch: 2.5 us
  instance_cycles: 0 cycles
cluster:
  macs_per_cycle: 1024
  sustained_share: 0.8
  formats: [bf16, fp16]
  l1_size: 164 KiB
  bytes_in_flight: 32 KiB
  drain_bandwidth: 64 B/cycle
vector:
  lanes: 64
l2:
  size: 40 MiB
  slices: 80
  latency: 106 cycles
  bandwidth: 5.4 TB/s
gmem:
  size: 80 GB
  latency: 246 ns
  bandwidth: 2039 GB/s
  efficiency: 0.8
  channels: 80
