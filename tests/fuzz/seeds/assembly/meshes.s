# Uses every statement and field that names KohakuTPU's linked meshes. It runs on kohakutpu-4.
program meshes

write address=0x0 data=fp16(1 * 128)
write address=0x10_0000_1000 data=fp16(3 * 64)

grid open on=[(1,1)] chips=(first=0 count=2) {
  fill side=a from=0 entries=1
  fill side=b from=0 entries=1
  gemm gm=1 gn=1 nk=1
}

round share {
  mesh 0 {
    seed 8
    kick (1,1) {
      drain subtiles=1 to=send(unit=(1,1) buffer=accumulator signal acknowledge=(0,1) mesh=1 via=(0,1))
    }
    await (1,1) 1
  }
  mesh 1 {
    seed 8
    for t < 2 {
      move from=0x10_0000_1000 + 64*t to=0x20_0000_2000 + 32*t \
        dimensions=[(size=2 from_stride=32 to_stride=64)] coalesce
      ring 2
    }
    await (1,1) 1
    kick (1,1) { drain subtiles=1 to=window(0x30_0000_3000 far_port=(0,1)) }
    await (1,1) 1
  }
  mesh 2 { await_ring 1 2 }
}

expect address=0x20_0000_2000 data=fp16(3 * 64)
expect address=0x30_0000_3000 data=fp16(32 * 16) absolute=0.5
