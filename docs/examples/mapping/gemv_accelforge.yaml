# 512 rows on 240 units: two full rounds, and one with 32 units at work.
arch:
  nodes:
  - !Memory
    name: MainMemory
    size: inf
    actions:
    - {name: read, energy: 4, throughput: inf, bits_per_action: 8}
    - {name: write, energy: 5, throughput: inf, bits_per_action: 8}
  - !Memory
    name: RegFile
    size: 1024
    spatial:
    - {name: pe, fanout: 240}
    actions:
    - {name: read, energy: 0.125, throughput: inf}
    - {name: write, energy: 0.125, throughput: inf}
  - !Compute
    name: MAC
    actions:
    - {name: compute, energy: 1, throughput: 1}
workload:
  iteration_space_shape:
    m: 0 <= m < 512
    k: 0 <= k < 8
  bits_per_value: {All: 8}
  einsums:
  - name: Gemv
    tensor_accesses:
    - {name: A, projection: [m, k]}
    - {name: B, projection: [k]}
    - {name: C, projection: [m], output: True}
mapping:
  nodes:
  - !Storage {tensors: [A, B, C], component: MainMemory}
  - !Temporal {rank_variable: m, tile_shape: 240}
  - !Spatial {rank_variable: m, tile_shape: 1, name: pe, component: RegFile}
  - !Storage {tensors: [A, B, C], component: RegFile}
  - !Temporal {rank_variable: k, tile_shape: 1}
  - !Compute {einsum: Gemv, component: MAC}
