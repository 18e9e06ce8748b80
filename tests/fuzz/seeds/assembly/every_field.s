# Uses every statement and field of format version 1. No one machine can run it.
program every_field
note "quotes \" and \\ and a tab\x09stay text"
tensor A address=0x1000 size=65536
tensor "odd name" address=0x40000 size=64

write address=A data=bf16(1, -2.5, 0.125 * 3)
copy from=A to=0x40000 piece_bytes=2 dimensions=[(size=4 from_stride=2 to_stride=16)]

grid tiles (i=3, j=2) units=4 on=[(1,1), (2,1)] spatial layer=first repeats=12 launches=2 {
  setup {
    code address=8 {
      vseti s1, 128
      vld.fp16 v1, d0, 8
      vhalt
    }
    desc_dim descriptor=1 dimension=2 stride=-64 bound=7
  }
  for k < i + 1 {
    fill side=b from=window(A + (i*4 + k)*512 run=2 stride=4096) entries=6 format=bf16 \
      to=16 + 8*((k + wave) % 3) share=2
    gemm gm=2 gn=3 nk=4 format=fp8 a=1 b=2 into=6*(wave%2) accumulate=k a_transposed \
      b_transposed anchor=38
  }
  drain subtiles=6 from=6*(wave%2) format=fp32 to=send(offset=32)
  desc_base descriptor=1 base=A + 64*j
  run pc=8 takes=32 taken_words=192 fed_side=b feeds=4 fed_entries=2
}

round script continues {
  seed 16
  kick (1,1) {
    fill from=0x80_0000_0000 format=mxfp7 peers=[(2,1), (1,2)]
    gemm nk=2 emit=0x2000
    drain to=0x2000 fused
    drain to=send(unit=(2,1) buffer=accumulator offset=2 signal acknowledge=(0,1))
  }
  await (1,1) 4
  barrier
}

expect address=0x40000 data=fp32(1.5) ulps=3 absolute=1e-3
