# The networks and the DRAM of a Tenstorrent Wormhole n150. docs/replay.md lists the sources in
# brackets, and docs/accuracy.md gives the command that made each "fitted" constant.
clock: 1 GHz                      # [1]
core:
  kind: interlocked
cluster:                          # enough of a core for this file to load alone
  formats: [bf16]
  subtile: 32
  entry_depth: 32
store:
  kind: none
noc:
  topology: torus                 # [1]
  size: 10x12                     # [3]
  core_tiles: (1-4 6-9, 1-5 7-9)  # [3]; the 8x8 that the published measurements use
  memory_tiles: (0,11) (0,1) (0,5) (0,7) (5,1) (5,11) (5,2) (5,9) (5,8) (5,3) (5,5) (5,7)  # [3]
  planes:                         # [1]; DRAM stands in columns, which suits each to one direction
    - +x +y reads
    - -y -x writes
  flit: 32 B                      # [1]
  header_flits: 1                 # [1]
  virtual_channels: 2             # the library keeps to one, which the dateline doubles
  response_channels: 4            # [1]
  interleave: true                # [1]
  buffer_flits: 16                # 32 B of its own, and up to 480 B from its input's pool [1]
  hop_cycles: 9 cycles            # [1]
  endpoint_cycles: 5 cycles       # [1]
  credit_cycles: 2 cycles         # estimate
mover:
  packet: 8 KiB                   # [1]
  issue_cycles: 22 cycles         # fitted
  new_peer_cycles: 13 cycles      # fitted
  read_bandwidth: 28 B/cycle      # fitted
  latency: 75 cycles              # fitted
  reservation_cycles: 18 cycles   # a hop out and a hop back [1]
  response_queue: 1               # one request of a virtual channel is acted on at a time [1]
gmem:
  size: 12 GiB                    # [1]
  latency: 100 ns                 # fitted
  bandwidth: 288 GB/s             # [1]
  efficiency: 0.92                # 22.2 of a bank's 24 GB/s [1]
  beat: 32 B                      # a burst of GDDR6
  channels: 12                    # [1]
  interleave: 2 KiB               # a page is a tile of bf16 [3]
dram:
  preset: gddr6
