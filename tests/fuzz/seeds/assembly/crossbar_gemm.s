# A causal, double-buffered product for h200, whose result goes through the vector core.
grid (i=2, j=2) repeats=3 {
  setup {
    code { vhalt }
  }
  for k < i + 1 {
    fill side=a from=window(8192*i + 512*k run=1 stride=2048) entries=2 to=2*(k%2) share=2
    fill side=b from=0x10000 + 8192*j + 1024*k entries=2 to=2*(k%2)
    gemm gm=2 gn=2 nk=1 format=fp16 a=2*(k%2) b=2*(k%2) into=4*(wave%2) accumulate=k
  }
  drain subtiles=1 from=4*(wave%2) to=send(offset=0)
  run pc=0 takes=0 taken_words=16
  drain subtiles=4 from=4*(wave%2) to=0x20000 + (i*2 + j)*2048
}
