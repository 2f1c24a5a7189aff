# A parallel-beam scan in a Data Exchange or NXtomo file, which holds its own flats, darks and angles.
version: 1
projections:
  files: scan.h5
geometry:
  beam: parallel
  pixel_mm: 0.00065
  axis_column: auto
corrections:
  outliers: {threshold: 0.1, size: 3}
  rings: 5
reconstruction:
  host_memory: 8 GiB
output:
  volume: volume.ome.zarr
