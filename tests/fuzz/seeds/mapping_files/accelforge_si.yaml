renames:
  einsums:
  - name: default
    tensor_accesses: [{name: result, source: Outputs}]
workload:
  rank_sizes: {M: {{4 * N}}, P: 6, R: 3}
  bits_per_value: {All: 8, result: 32}
  einsums:
  - "Z[m, p] = I[H: 2*p + r] * W[m, r]"
arch:
  nodes:
  - !Memory
    name: Main
    size: inf
    bits_per_action: 8
    total_latency: max(a.n_calls / a.throughput for a in actions)
    actions:
    - {name: read, energy: 8e-12, throughput: 2e9}
    - {name: write, energy: 9e-12, latency: 1e-9}
  - !Fork
    nodes: [!Compute {name: Scalar}]
  - !Container {name: PE, spatial: [{name: X, fanout: 4, may_reuse: I | result}]}
  - !Memory {name: RF, size: 64 * result.bits_per_value}
  - !Compute {name: MAC, actions: [{name: compute, energy: 1e-12, throughput: 1e9}]}
mapping:
  nodes:
  - !Storage {tensors: [I, W, Z], component: Main}
  - !Temporal {rank_variable: m, tile_shape: 3}
  - !Spatial {rank_variable: m, tile_shape: 1, name: X, component: PE}
  - !Storage {tensors: [W, Z], component: RF}
  - !Nested
    nodes:
    - !Temporal {rank_variable: p, tile_shape: 1}
    - !Temporal {rank_variable: r, tile_shape: 1}
  - !Compute {einsum: Z, component: MAC}
