# One 16-bit channel of GDDR6 at 14 Gb/s, half of an 8 Gb device. A clock is 0.571 ns.
# [R] is the table of Ramulator 2.1 (github.com/CMU-SAFARI/ramulator2, python/ramulator/dram/)
# for GDDR6_14000_1350mV_double and GDDR6_8Gb_x16.
dram:
  channel_bandwidth: 28 GB/s      # 16 bits at 14 Gb/s
  burst: 32 B                     # 16 transfers [R]
  banks: 16                       # [R]
  bank_groups: 4                  # [R]
  stack_ids: 1                    # one set of dies [R]
  stack_id_gap: 0 ns              # unused with one
  row: 2 KiB                      # 1024 columns of 16 bits [R]
  activate: 15.43 ns              # tRCD, 27 clocks [R]
  write_lead: 6.286 ns            # tRCDRD less tRCDWR, 11 clocks [R]
  precharge: 15.43 ns             # tRP, 27 clocks [R]
  row_cycle: 45.14 ns             # tRC, 79 clocks [R]
  activate_gap: 4.571 ns          # tRRD_S, 8 clocks [R]
  group_activate_gap: 4.571 ns    # tRRD_L, 8 clocks [R]
  four_activate_window: 16.57 ns  # tFAW, 29 clocks [R]
  group_read_gap: 2.286 ns        # tCCD_L, 4 clocks [R]
  group_write_gap: 2.286 ns       # tCCD_L, 4 clocks [R]
  read_latency: 13.71 ns          # CL, 24 clocks [R]
  write_latency: 3.429 ns         # CWL, 6 clocks [R]
  read_to_precharge: 2.286 ns     # tRTP, 4 clocks [R]
  write_recovery: 15.43 ns        # tWR, 27 clocks [R]
  turnaround: 2.857 ns            # idle bus from a read to a write, 5 clocks [R]
  write_to_read: 5.143 ns         # tWTR_S, 9 clocks [R]
  group_write_to_read: 6.286 ns   # tWTR_L, 11 clocks [R]
  refresh_interval: 1.9 us        # tREFI [R]
  refresh: 120 ns                 # tRFC [R]
  interleave: 512 B               # a choice
  hash: true                      # a choice
  read_queue: 128                 # a choice: 4 KiB
  write_queue: 128                # a choice: 4 KiB
  high_watermark: 0.8             # [R]'s controller
  low_watermark: 0.2              # [R]'s controller
  row_hit_cap: 16                 # a choice
  write_batch_cap: 2              # a choice
