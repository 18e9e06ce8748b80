# One 64-bit channel of DDR4-2400 (17-17-17), one rank of 8 Gb x8 devices. A clock is 0.833 ns.
# [R] is the table of Ramulator 2.1 (github.com/CMU-SAFARI/ramulator2, python/ramulator/dram/)
# for DDR4_2400U and DDR4_8Gb_x8. [D] is DRAMsim3's configs/DDR4_8Gb_x8_2400.ini.
dram:
  channel_bandwidth: 19.2 GB/s    # 64 bits at 2400 MT/s
  burst: 64 B                     # 8 transfers [R]
  banks: 16                       # [R]
  bank_groups: 4                  # [R]
  stack_ids: 1                    # one set of dies [R]
  stack_id_gap: 0 ns              # unused with one
  row: 8 KiB                      # 1024 columns of 64 bits [R]
  activate: 14.16 ns              # tRCD, 17 clocks [R]
  write_lead: 0 ns                # one tRCD for reads and writes [R]
  precharge: 14.16 ns             # tRP, 17 clocks [R]
  row_cycle: 46.16 ns             # tRC: a tRAS of 32 ns and tRP, which [R] rounds up to 56 clocks
  activate_gap: 3.333 ns          # tRRD_S, 4 clocks [R]
  group_activate_gap: 5 ns        # tRRD_L, 6 clocks [R]
  four_activate_window: 21.67 ns  # tFAW, 26 clocks [R]
  group_read_gap: 5 ns            # tCCD_L, 6 clocks [R]
  group_write_gap: 5 ns           # tCCD_L, 6 clocks [R]
  read_latency: 14.17 ns          # CL, 17 clocks [R]
  write_latency: 10 ns            # CWL, 12 clocks [R]
  read_to_precharge: 7.5 ns       # tRTP, 9 clocks [R]
  write_recovery: 15 ns           # tWR, 18 clocks [R]
  turnaround: 1.667 ns            # idle bus from a read to a write, 2 clocks [R]
  write_to_read: 2.5 ns           # tWTR_S, 3 clocks [R]
  group_write_to_read: 7.5 ns     # tWTR_L, 9 clocks [R]
  refresh_interval: 7.8 us        # tREFI [R]
  refresh: 350 ns                 # tRFC, 420 clocks [D]
  interleave: 256 B               # a choice: four bursts
  hash: true                      # a choice
  read_queue: 32                  # [R]'s controller
  write_queue: 32                 # [R]'s controller
  high_watermark: 0.8             # [R]'s controller
  low_watermark: 0.2              # [R]'s controller
  row_hit_cap: 16                 # a choice
  write_batch_cap: 2              # a choice
