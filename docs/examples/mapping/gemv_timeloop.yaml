# Timeloop's version 0.4, as a template: try --var LANES=8.
{% set LANES = LANES | default(4) %}
variables: {WORD: 8}
architecture:
  version: 0.4
  nodes:
  - !Container {name: Chip, attributes: {datawidth: WORD}}
  - !Component {name: Main, class: DRAM, attributes: {width: 8 * WORD, read_bandwidth: 8}}
  - !Container {name: Lane, spatial: {meshX: {{LANES}} }}
  - !Component
    name: Regs
    class: regfile
    attributes: {depth: 16, width: datawidth}
    constraints: {dataspace: {bypass: [A]}}
  - !Component {name: Mul, class: intmac}
problem:
  version: 0.4
  shape:
    name: gemv
    dimensions: [M, K]
    data_spaces:
    - {name: A, projection: [[[M]], [[K]]]}
    - {name: X, projection: [[[K]]]}
    - {name: Y, projection: [[[M]]], read_write: True}
  instance: {M: 16, K: 8}
mapping:
- {target: Main, type: temporal, factors: M={{16 // LANES}} }
- {target: Lane, type: spatial, factors: M={{LANES}} }
- {target: Regs, type: temporal, factors: K=8}
