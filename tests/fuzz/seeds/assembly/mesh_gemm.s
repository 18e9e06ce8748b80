# C[32,32] = A[32,128] W[32,128]^T, in four tiles of 16x16, for kohakutpu.
program small_gemm
tensor A address=0x00000 size=32*128*2
tensor W address=0x10000 size=32*128*2
tensor C address=0x20000 size=32*32*2

write address=A data=fp16(1 * 64)
write address=W data=fp16(0.5 * 64)

grid gemm (i=2, j=2) {
  for k < 2 {
    fill side=a from=A + (i*2 + k)*2048 entries=8 to=256*(k%2)
    fill side=b from=W + (j*2 + k)*2048 entries=8 to=256*(k%2)
    gemm gm=4 gn=4 nk=2 a=256*(k%2) b=256*(k%2) accumulate=k
  }
  drain subtiles=16 to=C + (i*2 + j)*512
}

expect address=C data=fp16(0 * 16)

round by_hand {
  seed 512
  kick (1,1) {
    fill side=a from=A entries=2
    fill side=b from=W entries=2
    gemm gm=1 gn=1 nk=2
    drain subtiles=1 to=send(unit=(1,0) offset=0 signal acknowledge=(0,1))
  }
  await (1,1) 4
  await (1,0) 1
}
