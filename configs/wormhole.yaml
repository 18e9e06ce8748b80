# A Tenstorrent Wormhole n150. docs/tenstorrent.md lists the sources in brackets, and
# docs/accuracy.md gives the command that made each "fitted" constant.
extends: noc/wormhole
name: wormhole
store:
  kind: scratchpad
dispatch:
  instruction_queue: 64           # estimate: deep enough never to be the limit
  launch: 5.14 us                 # fitted
cluster:
  macs_per_cycle: 2048            # 8 x 16 by 16 x 16 [3]
  passes: 2                       # HiFi2; LoFi is 1, and HiFi4 is 4 [3]
  sustained_share: 0.805          # fitted
  step_overhead: 1.45 cycles      # fitted
  unpack_bandwidth: 41.3 B/cycle  # fitted
  register_subtiles: 8            # of 16 [1]; estimate: the other half is being packed
  pack_cycles: 64 cycles          # a tile of bf16 at the 32 B a cycle of a packer that adds [1]
  relay: true                     # a multicast is a core's write [1]
  relay_cycles: 22.9 cycles       # fitted
  subtile: 32                     # a tile [2]
  entry_depth: 32
  formats: [bf16, bfp8, bfp4]
  l1_size: 288 KiB                # a choice: L1 is 1464 KiB [1], of which this holds operands,
  accumulator_subtiles: 256       # 512 KiB hold sums of 16 bits, and the rest is below
  array_latency: 5 cycles         # [1]
  bytes_in_flight: 64 KiB         # estimate: a block's reads are all issued before its barrier
  drain_bandwidth: 64 B/cycle     # packing to L1 [1]
vector:
  issue: overlapped
  lane_format: fp32               # [1]
  formats: [bf16, fp32]
  max_length: 1024                # a choice: a tile
  l1_words: 2048                  # a choice: 64 KiB of L1
  imem_words: 8192                # estimate
  max_walk: 2048
  stride_bits: 40
  lanes: 32                       # [1]
  transcendental_lanes: 4         # estimate: polynomials on the same lanes
  exchange_latency: 8 cycles      # estimate
  latency: 2 cycles               # estimate
  fetch_cycles: 1 cycles
  beat_words: 2                   # unpacking and packing move 64 B a cycle [1]
  load_cycles: 1 cycles
  store_cycles: 1 cycles
  walk_cycles: 4 cycles           # a choice
scratchpad:
  at_cores: true
  size: 37.5 MiB                  # a choice: 600 KiB of each L1
  latency: 8 cycles               # estimate
  bandwidth: 4096 B/cycle         # 32 B a cycle between each L1 and each network [1]
chips:                            # published figures, none fitted; docs/chips.md has the sources
  topology: mesh                  # 2x4 in a T3000, and 4x8 in a Galaxy
links:
  bandwidth: 25 GB/s              # two 100 Gb/s Ethernet links, as in a T3000; a Galaxy has four
  efficiency: 0.95
  latency: 650 ns
exchange:
  issue: 80 ns
process:
  node: 12 nm                     # GlobalFoundries
