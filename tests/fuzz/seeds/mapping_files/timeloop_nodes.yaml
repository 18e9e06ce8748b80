variables: {WORD: 8, LANES: {{N}} }
problem:
  version: 0.4
  shape:
    name: Conv1D
    dimensions: [K, R, P]
    coefficients: [{name: Stride, default: 1}]
    data_spaces:
    - {name: Weights, projection: [[[K]], [[R]]]}
    - {name: Inputs, projection: [[[R], [P, Stride]]]}
    - {name: Outputs, projection: [[[K]], [[P]]], read_write: True}
  instance: {K: 4, R: 3, P: 16}
architecture:
  version: 0.4
  nodes:
  - !Container {name: chip, attributes: {datawidth: WORD}}
  - !Component {name: Main, class: DRAM, attributes: {width: 8 * WORD, shared_bandwidth: 2}}
  - !Container
    name: PE
    spatial: {meshX: LANES}
    constraints: {spatial: {factors: [K=4], permutation: [K], split: 1}}
  - !Parallel
    nodes:
    - !Component
      name: Taps
      class: regfile
      attributes: {depth: 4, width: datawidth}
      constraints: {dataspace: {keep_only: [Weights]}}
    - !Component
      name: Sums
      class: regfile
      attributes: {depth: Taps.attributes.depth // 2, width: datawidth}
      constraints: {dataspace: {keep: [Outputs], bypass: [Weights, Inputs]}}
  - !Component {name: MAC, class: intmac}
mapping:
- {target: Main, type: temporal, factors: P=16}
- {target: Sums, type: temporal, factors: R=1}
- {target: Taps, type: temporal, factors: R=0, permutation: RPK}
ERT: {{include('part.yaml')}}
%%
tables:
- name: chip.Taps[1..4]
  actions: [{name: read, energy: 0.5}, {name: write, energy: 0.75}, {name: leak, energy: 0.1}]
- {name: chip.MAC, actions: [{name: compute, energy: 1}]}
