# Most of the vector instructions, for either kind of machine.
write address=0 data=fp16(1, -2.5, 0.25 * 30)
grid (i=3) {
  setup {
    code {
      vseti s1, 32
      vsetvl s1
      vfill d0, 0
      vbar
      vld.fp16 v1, d1, 0
      vseti s2, 2
      vloop s2, 2
      vfma v2, v1, s1, k1
      vcmplt p1, v1, v2
      vexp2 v3, v2, if=p1
      vsetmode d2
      vadd v4, v1, v2
      vmul v4, chain, k2
      vsetmode tree
      vred.sum s3, v4
      vsetmode flat
      vbcast v5, s3
      vshuf v5, v5, s2
      vst.fp16 v5, d1, 2
      vdrain d0, 2
      vhalt
    }
    desc_dim descriptor=0 dimension=0 stride=32 bound=2
    desc_dim descriptor=1 dimension=0 stride=1 bound=2
  }
  desc_base descriptor=0 base=64*i
  run pc=0
}
copy from=0 to=0x1000 piece_bytes=2 dimensions=[(size=4 from_stride=2 to_stride=16)]
