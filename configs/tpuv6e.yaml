# A Google TPU v6e. Sources are listed in docs/tpus.md. What is not given here is the v4's.
extends: tpuv4
name: tpuv6e
clock: 1.75 GHz                   # [3]
process:
  node: 5 nm                      # estimate: Google does not give it
crossbar:
  clusters: 1                     # [1]
  cluster_bandwidth: 8 TB/s       # a choice: never the limit
dispatch:
  launch: 0.9 us                  # a choice: with a round trip, about the shortest operation measured
array:
  rows: 256                       # [1]
  columns: 256                    # [1]
  count: 4                        # 918 TFLOP/s [1] is four arrays' worth; [3] has two that take two rows a cycle
  load_rate: 5.08                 # fitted
cluster:
  sustained_share: 0.774          # fitted
  l1_size: 21 MiB                 # VMEM is 128 MiB [1], of which a kernel's own share is taken as 32
  accumulator_subtiles: 8192      # a choice: 8 MiB of that
  bytes_in_flight: 2 MiB          # estimate: DMAs are long
  store_bandwidth: 807 B/cycle    # fitted
vector:
  l1_words: 98304                 # a choice: 3 MiB of the kernel's share
  lanes: 4096                     # estimate: four ALUs a position
scratchpad:
  size: 96 MiB                    # the rest of VMEM
  bandwidth: 5.77 TB/s            # fitted
gmem:
  bandwidth: 1640 GB/s            # [1]
  efficiency: 0.86                # fitted
chips:
  axes: 2
  wrap_from: 16                   # only a pod's whole side wraps round
  per_node: 256
links:
  bandwidth: 90 GB/s              # each way, of each of four links
nodes:
  bandwidth: 12.5 GB/s
