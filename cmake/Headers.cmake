# The installed C++ headers. Each is a promise: its path, names, fields and signatures stay in every later release.
set(public_headers
  error.hpp fdk.hpp host_buffer.hpp index.hpp observer.hpp parallel.hpp pixel_type.hpp settings.hpp text.hpp
  analysis/phantom.hpp analysis/statistics.hpp
  correction/alignment.hpp correction/bad_pixels.hpp correction/calibration.hpp correction/corrections.hpp
  correction/host_pass.hpp correction/opposite_rays.hpp correction/pixel.hpp correction/rings.hpp
  correction/sinogram.hpp correction/survey.hpp correction/white_level.hpp
  cpu/backend.hpp cpu/backproject.hpp cpu/filter.hpp cpu/layout.hpp
  cuda/backprojector.hpp cuda/device_arrays.hpp cuda/fft.hpp cuda/filter.hpp cuda/gpu.hpp cuda/handles.hpp cuda/job.hpp
  cuda/launch.hpp cuda/layout.hpp cuda/store.hpp cuda/texture.hpp
  geometry/circular.hpp geometry/coverage.hpp geometry/footprint.hpp geometry/grid.hpp geometry/orbit.hpp
  geometry/packing.hpp geometry/projector.hpp geometry/ramp.hpp geometry/ray_weight.hpp geometry/redundancy.hpp
  geometry/scan.hpp geometry/tiling.hpp geometry/vec3.hpp
  pipeline/arrays.hpp pipeline/backend.hpp pipeline/plan.hpp pipeline/problem.hpp pipeline/row_rules.hpp
  pipeline/run.hpp pipeline/sink.hpp pipeline/source.hpp pipeline/target.hpp)

foreach(header ${public_headers})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES reconstruction/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tomonest/reconstruction/${folder})
endforeach()
