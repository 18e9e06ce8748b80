# One 32-bit subchannel of DDR5-4800, one rank of 16 Gb x8 devices. A clock is 0.417 ns.
# [R] is the table of Ramulator 2.1 (github.com/CMU-SAFARI/ramulator2, python/ramulator/dram/)
# for DDR5_4800AN and DDR5_16Gb_x8.
dram:
  channel_bandwidth: 19.2 GB/s    # 32 bits at 4800 MT/s
  burst: 64 B                     # 16 transfers [R]
  banks: 32                       # [R]
  bank_groups: 8                  # [R]
  stack_ids: 1                    # one set of dies [R]
  stack_id_gap: 0 ns              # unused with one
  row: 4 KiB                      # 1024 columns of 32 bits [R]
  activate: 14.17 ns              # tRCD, 34 clocks [R]
  write_lead: 0 ns                # one tRCD for reads and writes [R]
  precharge: 14.17 ns             # tRP, 34 clocks [R]
  row_cycle: 46.25 ns             # tRC, 111 clocks [R]
  activate_gap: 3.333 ns          # tRRD_S, 8 clocks [R]
  group_activate_gap: 5 ns        # tRRD_L, 12 clocks [R]
  four_activate_window: 20 ns     # tFAW [R]
  group_read_gap: 5 ns            # tCCD_L, 12 clocks [R]
  group_write_gap: 20 ns          # tCCD_L_WR, 48 clocks [R]
  read_latency: 14.17 ns          # CL, 34 clocks [R]
  write_latency: 13.33 ns         # CWL, 32 clocks [R]
  read_to_precharge: 7.5 ns       # tRTP, 18 clocks [R]
  write_recovery: 30 ns           # tWR, 72 clocks [R]
  turnaround: 1.667 ns            # idle bus from a read to a write, 4 clocks [R]
  write_to_read: 2.5 ns           # tWTR_S, 6 clocks [R]
  group_write_to_read: 10 ns      # tWTR_L, 24 clocks [R]
  refresh_interval: 3.9 us        # tREFI [R]
  refresh: 295 ns                 # tRFC [R]
  interleave: 256 B               # a choice: four bursts
  hash: true                      # a choice
  read_queue: 32                  # [R]'s controller
  write_queue: 32                 # [R]'s controller
  high_watermark: 0.8             # [R]'s controller
  low_watermark: 0.2              # [R]'s controller
  row_hit_cap: 16                 # a choice
  write_batch_cap: 2              # a choice
