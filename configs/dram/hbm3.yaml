# One channel of HBM3. The organisation and the refresh interval are the standard's. JEDEC leaves
# the other times to the vendor, so they are estimates, typical of HBM2 parts.
dram:
  banks: 64                       # two pseudo-channels of two ranks of 16
  row: 1 KiB
  activate: 14 ns
  precharge: 14 ns
  row_cycle: 47 ns
  turnaround: 7.5 ns
  refresh_interval: 3.9 us
  refresh: 260 ns
