# A Google TPU v4, both cores working as one. docs/tpus.md lists the sources in brackets, and
# docs/accuracy.md gives the command that made each "fitted" constant.
name: tpuv4
clock: 1.05 GHz                   # [3]
core:
  kind: interlocked
store:
  kind: scratchpad
noc:
  topology: crossbar
  hop_cycles: 8 cycles            # estimate: the cores are wired straight to the memories
crossbar:
  clusters: 2                     # TensorCores [1]
  groups: 1
  cluster_bandwidth: 4 TB/s       # a choice: never the limit
  group_bandwidth: 8 TB/s         # the same
dispatch:
  instruction_queue: 64           # estimate: deep enough never to be the limit
  launch: 0.8 us                  # a choice: with a round trip, about the shortest operation measured
array:
  dataflow: either-stationary     # it holds one operand [2], and the compiler may swap the two
  rows: 128                       # [1]
  columns: 128                    # [1]
  count: 4                        # [2]
  overlap: true                   # estimate: the best row reaches 96% of the peak
  load_rate: 8                    # fitted, at its bound of one register a cycle
cluster:
  sustained_share: 0.866          # fitted
  subtile: 16                     # a register holds 16 rows of bf16 [4]
  entry_depth: 16
  formats: [bf16]
  l1_size: 10 MiB                 # VMEM is 16 MiB [1]: this, the sums and the vector unit's buffers
  accumulator_subtiles: 4096      # a choice: 4 MiB of that
  array_latency: 16 cycles        # estimate: besides the array's own skew
  bytes_in_flight: 1 MiB          # estimate: DMAs are long
  drain_bandwidth: 4096 B/cycle   # estimate: one vector register a cycle
  store_bandwidth: 441 B/cycle    # fitted
vector:
  issue: overlapped               # a VLIW bundle has slots for each pipe [2]
  lane_format: fp32
  formats: [bf16, fp32, fp16, fp8]  # a choice: the last two convert as quickly as the first
  max_length: 8192                # a choice: eight registers of 8 x 128 as one
  l1_words: 65536                 # a choice: 2 MiB of VMEM
  imem_words: 8192                # estimate
  max_walk: 32768                 # a choice: a DMA of 1 MiB
  stride_bits: 40
  lanes: 2048                     # 8 x 128 positions with two ALUs each [2]
  transcendental_lanes: 512       # estimate
  exchange_latency: 32 cycles     # estimate: through the cross-lane unit
  latency: 2 cycles               # [2]
  fetch_cycles: 1 cycles
  beat_words: 128                 # estimate: one register a cycle
  load_cycles: 1 cycles
  store_cycles: 1 cycles
  walk_cycles: 4 cycles           # a choice
scratchpad:
  size: 128 MiB                   # CMEM [1]
  banks: 1                        # a choice: a request spreads over all the real banks
  latency: 40 cycles              # estimate
  bandwidth: 4.02 TB/s            # fitted, up to the profiler's 2151 GB/s a core [4]
gmem:
  size: 32 GiB                    # [1]
  latency: 150 ns                 # estimate
  bandwidth: 1228 GB/s            # [1]
  efficiency: 0.78                # fitted
  beat: 64 B                      # estimate
  channels: 1                     # a choice: a request spreads over all four stacks
  interleave: 16 KiB              # a choice
dram:
  preset: hbm2e                   # the nearest to its HBM2
chips:                            # published figures, none fitted; docs/chips.md has the sources
  topology: torus
  axes: 3
  wrap_from: 4                    # whole cubes of 4x4x4 wrap round
  per_node: 4096                  # a pod
links:
  bandwidth: 45 GB/s              # each way, of each of six links
  latency: 1 us
nodes:
  bandwidth: 6.25 GB/s            # a chip's share of its host's network
  latency: 10 us                  # estimate
process:
  node: 7 nm                      # published; with it, the energies are estimated as docs/energy.md says
