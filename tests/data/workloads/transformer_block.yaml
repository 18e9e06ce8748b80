name: transformer-block
dims: {heads: 4, kv_heads: 2, size: 16}
tensors:
  x: [tokens, heads * size]
stages:
  - {name: norm, kernel: rmsnorm, inputs: {x: x}}
  - {name: q, kernel: linear, inputs: {x: norm}, dims: {n: heads * size}, options: {bias: yes}}
  - {name: k, kernel: linear, inputs: {x: norm}, dims: {n: kv_heads * size}}
  - {name: v, kernel: linear, inputs: {x: norm}, dims: {n: kv_heads * size}}
  - name: attend
    kernel: attention_prefill
    inputs: {q: q, k: k, v: v}
    dims: {tokens: tokens, heads: heads, kv_heads: kv_heads, head_size: size}
  - {name: mixed, kernel: linear, inputs: {x: attend}, dims: {n: heads * size}}
  - {name: sum, kernel: add, inputs: {x: mixed, z: x}}
  - {name: norm2, kernel: layernorm, inputs: {x: sum}}
  - {name: mlp, kernel: gated_mlp, inputs: {x: norm2}, dims: {hidden: 88}}
  - {name: y, kernel: add, inputs: {x: mlp, z: sum}}
