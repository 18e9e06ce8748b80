# One 64-bit pseudo-channel of HBM2e at 3.2 Gb/s. A stack has 16. JEDEC leaves most times to the
# vendor, so these are estimates: the nanoseconds of HBM2 at 2.4 Gb/s, whose clock is 0.833 ns.
# [R] is the table of Ramulator 2.1 (github.com/CMU-SAFARI/ramulator2, python/ramulator/dram/)
# for HBM2_2400Mbps and HBM2_4Gb.
dram:
  channel_bandwidth: 25.6 GB/s    # 64 bits at 3.2 Gb/s
  burst: 32 B                     # 4 transfers [R]
  banks: 16                       # [R]
  bank_groups: 4                  # [R]
  stack_ids: 1                    # one set of dies [R]
  stack_id_gap: 0 ns              # unused with one
  row: 1 KiB                      # [R]
  activate: 14.17 ns              # tRCD, 17 clocks [R]
  write_lead: 2.5 ns              # tRCDRD less tRCDWR, 3 clocks [R]
  precharge: 14.17 ns             # tRP, 17 clocks [R]
  row_cycle: 47.5 ns              # tRC, 57 clocks [R]
  activate_gap: 4.375 ns          # tRRD_S, 4 ns [R] in whole clocks of 0.625 ns
  group_activate_gap: 4.375 ns    # tRRD_L, the same
  four_activate_window: 15 ns     # tFAW [R]
  group_read_gap: 2.5 ns          # tCCD_L, two bursts [R]
  group_write_gap: 2.5 ns         # tCCD_L, two bursts [R]
  read_latency: 14.17 ns          # CL, 17 clocks [R]
  write_latency: 5 ns             # CWL, 6 clocks [R]
  read_to_precharge: 5 ns         # tRTP, 6 clocks [R]
  write_recovery: 15.83 ns        # tWR, 19 clocks [R]
  turnaround: 1.25 ns             # idle bus from a read to a write, one burst [R]
  write_to_read: 6.667 ns         # tWTR_S, 8 clocks [R]
  group_write_to_read: 8.333 ns   # tWTR_L, 10 clocks [R]
  refresh_interval: 3.9 us        # tREFI [R]
  refresh: 260 ns                 # tRFC [R]
  interleave: 512 B               # a choice
  hash: true                      # a choice
  read_queue: 128                 # a choice: 4 KiB
  write_queue: 128                # a choice: 4 KiB
  high_watermark: 0.8             # [R]'s controller
  low_watermark: 0.2              # [R]'s controller
  row_hit_cap: 16                 # a choice
  write_batch_cap: 2              # a choice
