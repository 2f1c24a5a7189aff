version: 1
projections:
  files: '/scan/counts.tif'
  white_level: 48012.5625
geometry:
  source_to_axis_mm: 150
  source_to_detector_mm: 300
  pixel_mm: [8.333333, 8.333333]
  angles_deg: {start: 0, arc: 360}
  axis_column: 6
  central_row: 5.5
  roll_deg: 0
  redundancy: full
corrections:
  beam_hardening: [0, 1, 0.05]
volume:
  size: [7, 6, 2]
  voxel_mm: [5, 6, 7]
  center_mm: [1, -2, 3]
  mask: true
reconstruction:
  filter: hann
  device: cpu
  cutoff: 1
  kernel: tiles
  writes: partitioned
  sampling: exact
output:
  volume: '/scan/float32/v.mha'
  type: float32
