# One 32-bit pseudo-channel of HBM3 at 6.4 Gb/s, in a stack of eight dies. A stack has 32. JEDEC
# leaves most times to the vendor, so they are estimates. A clock is 0.625 ns.
# [R] is the table of Ramulator 2.1 (github.com/CMU-SAFARI/ramulator2, python/ramulator/dram/)
# for HBM3_6400Mbps and HBM3_8Gb_8hi.
dram:
  channel_bandwidth: 25.6 GB/s    # 32 bits at 6.4 Gb/s
  burst: 32 B                     # 8 transfers [R]
  banks: 32                       # 16 in each stack ID [R]
  bank_groups: 8                  # four in each stack ID [R]
  stack_ids: 2                    # of four dies each [R]
  stack_id_gap: 0.625 ns          # tCCDR less tCCD_S, 1 clock [R]
  row: 1 KiB                      # [R]
  activate: 19.38 ns              # tRCD, 31 clocks [R]
  write_lead: 10 ns               # tRCDRD less tRCDWR, 16 clocks [R]
  precharge: 16.25 ns             # tRP, 26 clocks [R]
  row_cycle: 45 ns                # tRC, 72 clocks [R]
  activate_gap: 2.5 ns            # tRRD_S, 4 clocks [R]
  group_activate_gap: 3.125 ns    # tRRD_L, 5 clocks [R]
  four_activate_window: 15 ns     # tFAW, 24 clocks [R]
  group_read_gap: 2.5 ns          # tCCD_L, 4 clocks [R]
  group_write_gap: 2.5 ns         # tCCD_L, 4 clocks [R]
  read_latency: 12.5 ns           # CL, 20 clocks [R]
  write_latency: 6.25 ns          # CWL, 10 clocks [R]
  read_to_precharge: 5.625 ns     # tRTP, 9 clocks [R]
  write_recovery: 20.62 ns        # tWR, 33 clocks [R]
  turnaround: 5 ns                # idle bus from a read to a write, 8 clocks [R]
  write_to_read: 4.375 ns         # tWTR_S, 7 clocks [R]
  group_write_to_read: 6.25 ns    # tWTR_L, 10 clocks [R]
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
