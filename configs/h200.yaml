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
  reuse_cycles: 32 cycles
  bytes_in_flight: 48 KiB
  drain_bandwidth: 128 B/cycle
vector:
  issue: overlapped               # an SM's warps keep its pipes busy side by side
  lane_format: fp32
  formats: [fp16, bf16, fp8, fp32]
  max_length: 2048                # 64 resident warps of 32 threads
  l1_words: 8192                  # 256 KiB, the size of the register file
  imem_words: 8192                # 128 KiB of instruction cache, at 16 B an instruction
  max_walk: 8192
  stride_bits: 40                 # a tensor map's strides
  lanes: 128                      # CUDA programming guide: fp32 results a cycle and SM
  transcendental_lanes: 16        # the same table
  latency: 4 cycles               # the guide's figure for dependent arithmetic
  fetch_cycles: 1 cycles
  beat_words: 8                   # a choice: a 16-bit element a lane and cycle
  load_cycles: 1 cycles
  store_cycles: 1 cycles
  walk_cycles: 4 cycles           # a choice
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
energy:                           # for 32 bytes
  gmem_read: 998 pJ               # HBM2's 3.9 pJ a bit, from the DRAM table of
                                  # github.com/Accelergy-Project/hwcomponents-cacti; an estimate for HBM3e
  gmem_write: 998 pJ              # the same table, which prices a write as a read
  l2_read: 100 pJ                 # estimate: 0.4 pJ a bit for a slice of 640 KiB
  l2_write: 100 pJ                # estimate: as a read
  l1_read: 30 pJ                  # estimate: 0.12 pJ a bit for 228 KiB of SRAM
  l1_write: 30 pJ                 # estimate: as a read
  accumulator_read: 12 pJ         # estimate: 0.05 pJ a bit for a bank of the register file
  accumulator_write: 12 pJ        # estimate: as a read
  vector_l1_read: 12 pJ           # estimate: as the accumulator
  vector_l1_write: 12 pJ          # estimate: as the accumulator
  mac: 0.6 pJ                     # estimate: a 16-bit product and a 32-bit sum
  vector_operation: 2 pJ          # estimate: an fp32 multiply-add and its operands
  flit_hop: 40 pJ                 # estimate: 0.15 pJ a bit for a few millimetres of wire
