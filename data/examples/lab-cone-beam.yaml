# A laboratory scan with flats and darks. Copy it beside your data, and change the names and the numbers.
version: 1
projections:
  files: scan/proj_*.tif
  flats: scan/flat_*.tif
  darks: scan/dark_*.tif
geometry:
  source_to_axis_mm: 200
  source_to_detector_mm: 400
  pixel_mm: 0.2
  angles_deg: {start: 0, arc: 360}
  axis_column: auto
  roll_deg: auto
corrections:
  bad_pixels: true
  rings: 3
reconstruction:
  filter: shepp-logan
output:
  volume: slices/slice_%04d.tif
  type: uint16
