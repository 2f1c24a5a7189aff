# One child grid per 4x4x2 block of voxels. From the repository's root:
#   tomonest  simulate data/phantoms/beads.yaml -o out/beads
#   tomonest  reconstruct data/examples/blocks.yaml
version: 1
projections:
  files: ../../out/beads/projections/view_*.tif
  white_level: 60000
geometry:
  source_to_axis_mm: 150
  source_to_detector_mm: 300
  pixel_mm: 0.78125
  angles_deg: {start: 0, arc: 360}
reconstruction:
  kernel: blocks
  writes: partitioned  # or atomic
output:
  volume: ../../out/beads/blocks.mha
