program exchange_fields
split tensor=2 expert=2 pipeline=2 micro_batches=3
tensor X address=0x0000 size=256
tensor Y address=0x1000 size=256
tensor T address=0x2000 size=1024

write address=X data=fp16(1 * 128)
write address=X data=fp16(2 * 128) chips=1
write address=X data=fp16(4 * 128) chips=(first=2)

exchange gather (near=2, far=2) protocol=flagged format=fp16 called repeats=2 chip_runs=8 {
  view address=0x10000000000 size=64 of=X run=32 dimensions=[(size=4 stride=64)]
  for step < 2 {
    send peer=[1, step] from=0x10000000000 to=T + 64*((near + step) % 2) size=64 plus=X signal=3
  }
  send peer=[0, 1] from=X to=T + 256 size=64 peer_stride=64 signal=3
  wait signal=3 count=3
  sum from=T to=Y size=64 parts=2 stride=64 plus=T + 256
}

# On chip 0: twice chip 1's and twice chip 3's, with chip 2's.
expect address=Y data=fp16(16 * 32) chips=0

exchange in_switch (pair=2:2) format=fp16 {
  reduce axis=0 from=X + 128*pair to=Y + 128*pair size=128 signal=1
  wait signal=1
  multicast from=Y + 128*pair to=Y + 128*pair size=128 signal=2
  wait signal=2 count=2
}

expect address=Y data=fp16(5 * 128) chips=2
expect address=Y data=fp16(6 * 128) chips=3

exchange pass_on (rank=4) chips=(first=0 count=2) {
  send peer=2 from=X to=T + 512 size=256
}

expect address=T + 512 data=fp16(0 * 128) chips=(first=0 count=2)
expect address=T + 512 data=fp16(2 * 128) chips=3
