# A sliding window: 16 outputs of a 3-tap filter, for 4 output channels.
problem:
  shape:
    name: conv1d
    dimensions: [K, R, P]
    data-spaces:
    - {name: Weights, projection: [[[K]], [[R]]]}
    - {name: Inputs, projection: [[[R], [P]]]}
    - {name: Outputs, projection: [[[K]], [[P]]], read-write: True}
  instance: {K: 4, R: 3, P: 16}
architecture:
  version: 0.3
  subtree:
  - name: System
    local:
    - {name: DRAM, class: DRAM, attributes: {vector-access-energy: 200, read_bandwidth: 0.5}}
    subtree:
    - name: PE[0..3]
      local:
      - {name: RF, class: regfile, attributes: {depth: 16, meshX: 4, vector-access-energy: 1}}
      - {name: MAC, class: intmac, attributes: {meshX: 4, energy: 1}}
mapping:
- {target: DRAM, type: temporal, factors: P=16}
- {target: DRAM, type: spatial, factors: K=4}
- {target: RF, type: temporal, factors: R=3}
