# An NVIDIA A100 SXM4 80 GB, described as a tile machine. Sources are listed in docs/gpus.md. What is
# not given here is the H200's, the energies and the vector core's stalls included, and so no
# better than an estimate.
extends: h200
name: a100
clock: 1.41 GHz                   # boost [4]
noc:
  hop_cycles: 25 cycles           # estimate: four hops and l2.latency are an L2 hit of 206 cycles [2]
crossbar:
  clusters: 108                   # SMs [4]
  groups: 7                       # GPCs that the product enables [8]
  cluster_bandwidth: 30.1 B/cycle # fitted
  group_bandwidth: 0.8 TB/s       # estimate: a seventh of the L2's, rounded up
dispatch:
  launch: 0.946 us                # fitted: the gap between kernels in a CUDA graph
cluster:
  macs_per_cycle: 1024            # 312 TFLOP/s of dense bf16 [6], over the SMs and the clock
  sustained_share: 0.793          # fitted: what the 400 W limit leaves
  formats: [bf16, fp16]
  l1_size: 164 KiB                # shared memory [3]
  reuse_cycles: 122 cycles        # fitted
  bytes_in_flight: 32 KiB         # estimate: twice what saturates the memory in [2]
  store_bandwidth: 6.97 B/cycle   # fitted
  tile_multiple: 4                # estimate: its library's tiles are 64, 128 or 256 a side
vector:
  lanes: 64                       # fp32 lanes of an SM [8]
l2:
  size: 40 MiB                    # [4]
  latency: 106 cycles             # see noc.hop_cycles
  bandwidth: 5.4 TB/s             # measured [2]
gmem:
  size: 80 GiB                    # [4]
  latency: 246 ns                 # with the L2's 146 ns, an unloaded round trip of 392 ns [2]
  bandwidth: 2039 GB/s            # [6]
  efficiency: 0.704               # fitted
  channels: 5                     # stacks
dram:
  preset: hbm2e                   # [4]; read when gmem.model is banked
links:
  bandwidth: 300 GB/s             # NVLink 3, each way
  efficiency: 0.717               # fitted
nodes:
  bandwidth: 25 GB/s              # 200 Gb/s of InfiniBand for each GPU, as in a DGX
switch:
  reduces: false
exchange:
  fenced_setup: 30.8 us           # fitted
  fenced_signal: 1.25 us          # fitted
  flagged_setup: 7.89 us          # fitted
  flagged_signal: 0.0413 us       # fitted
  direct_setup: 0.521 us          # fitted
  direct_signal: 2.22 us          # fitted
  direct_bandwidth: 275 GB/s      # fitted
process:
  node: 7 nm                      # TSMC N7
