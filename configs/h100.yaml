extends: h200
name: h100
cluster:
  sustained_share: 0.77
l2:
  size: 50 MiB
  slices: 80
  bandwidth: 5.5 TB/s
gmem:
  size: 80 GB
  bandwidth: 3.35 TB/s
  efficiency: 0.88
  channels: 80
