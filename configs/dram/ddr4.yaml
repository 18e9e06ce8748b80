# One 64-bit channel of DDR4-2400 (17-17-17), from 8 Gb x8 devices. The times are those of the
# JEDEC speed bin.
dram:
  banks: 16
  row: 8 KiB
  activate: 14.16 ns
  precharge: 14.16 ns
  row_cycle: 46.16 ns
  turnaround: 7.5 ns              # tWTR_L
  refresh_interval: 7.8 us
  refresh: 350 ns
