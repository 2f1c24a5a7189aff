version: 1
projections:
  files: counts.tif
  white_level: auto
geometry:
  source_to_axis_mm: 150
  source_to_detector_mm: 300
  pixel_mm: 8.333333
  angles_deg: {start: 0, arc: 360}
  axis_column: 6
corrections:
  beam_hardening: [0, 1, 0.05]
volume:
  size: [7, 6, 2]
  voxel_mm: [5, 6, 7]
  center_mm: [1, -2, 3]
reconstruction:
  filter: hann
  device: cpu
