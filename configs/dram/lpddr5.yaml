# One 16-bit channel of LPDDR5-6400 in bank group mode, one 8 Gb rank. A clock is 1.25 ns.
# [R] is the table of Ramulator 2.1 (github.com/CMU-SAFARI/ramulator2, python/ramulator/dram/)
# for LPDDR5_6400 and LPDDR5_8Gb_x16.
dram:
  channel_bandwidth: 12.8 GB/s    # 16 bits at 6400 MT/s
  burst: 32 B                     # 16 transfers [R]
  banks: 16                       # [R]
  bank_groups: 4                  # [R]
  stack_ids: 1                    # one set of dies [R]
  stack_id_gap: 0 ns              # unused with one
  row: 2 KiB                      # 1024 columns of 16 bits [R]
  activate: 18.75 ns              # tRCD, 15 clocks [R]
  write_lead: 0 ns                # one tRCD for reads and writes [R]
  precharge: 18.75 ns             # tRP, 15 clocks [R]
  row_cycle: 61.25 ns             # tRC, 49 clocks [R]
  activate_gap: 5 ns              # tRRD_S, 4 clocks [R]
  group_activate_gap: 5 ns        # tRRD_L, 4 clocks [R]
  four_activate_window: 20 ns     # tFAW, 16 clocks [R]
  group_read_gap: 5 ns            # tCCD_L, 4 clocks [R]
  group_write_gap: 5 ns           # tCCD_L, 4 clocks [R]
  read_latency: 21.25 ns          # CL, 17 clocks [R]
  write_latency: 11.25 ns         # CWL, 9 clocks [R]
  read_to_precharge: 10 ns        # tRTP, 8 clocks [R]
  write_recovery: 35 ns           # tWR, 28 clocks [R]
  turnaround: 2.5 ns              # idle bus from a read to a write, 2 clocks [R]
  write_to_read: 6.25 ns          # tWTR_S, 5 clocks [R]
  group_write_to_read: 15 ns      # tWTR_L, 10 clocks, and 2 more of the column cycle [R]
  refresh_interval: 3.906 us      # tREFI [R]
  refresh: 210 ns                 # tRFC [R]
  interleave: 256 B               # a choice: eight bursts
  hash: true                      # a choice
  read_queue: 64                  # a choice: 2 KiB
  write_queue: 64                 # a choice: 2 KiB
  high_watermark: 0.8             # [R]'s controller
  low_watermark: 0.2              # [R]'s controller
  row_hit_cap: 16                 # a choice
  write_batch_cap: 2              # a choice
