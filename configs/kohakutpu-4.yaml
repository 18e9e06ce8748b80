# KohakuTPU's whole board: four of the meshes of kohakutpu.yaml in a line, each with its own DRAM.
extends: kohakutpu
name: kohakutpu-4
interlink:
  chain: [0, 1, 3, 2]             # mag_switch.v
  delay: 0 cycles                 # direct wires; the board's clock-crossing stage would add 9
