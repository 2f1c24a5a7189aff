# The installed C++ headers. Each is a promise: its path, names, fields and signatures stay in every later release.
set(public_headers
  error.hpp fdk.hpp fft_length.hpp host_buffer.hpp index.hpp iterative.hpp memory.hpp observer.hpp parallel.hpp
  pixel_type.hpp reciprocal.hpp settings.hpp text.hpp xray_transform.hpp
  alignment/alignment.hpp alignment/mismatch.hpp alignment/opposite_rays.hpp alignment/sinogram.hpp
  analysis/phantom.hpp analysis/statistics.hpp
  compat/backend.hpp compat/cuda_filter.hpp compat/cuda_job.hpp compat/problem.hpp compat/projector.hpp
  correction/bad_pixels.hpp correction/calibration.hpp correction/corrections.hpp correction/host_pass.hpp
  correction/pixel.hpp correction/rings.hpp correction/survey.hpp correction/white_level.hpp
  cpu/backproject.hpp cpu/sizes.hpp
  cuda/backprojector.hpp cuda/device_arrays.hpp cuda/fft.hpp cuda/gpu.hpp cuda/handles.hpp cuda/kernel_task.hpp
  cuda/launch.hpp cuda/packing.hpp cuda/sizes.hpp cuda/store.hpp cuda/texture.hpp
  data/arrays.hpp data/encoding.hpp data/sink.hpp data/slab.hpp data/source.hpp data/store.hpp data/tiling.hpp
  data/work_folder.hpp
  filtering/ramp.hpp filtering/ray_weight.hpp filtering/redundancy.hpp filtering/row_rules.hpp filtering/truncation.hpp
  geometry/circular.hpp geometry/coverage.hpp geometry/footprint.hpp geometry/grid.hpp geometry/helix_weights.hpp
  geometry/orbit.hpp geometry/scan.hpp geometry/system_geometry.hpp geometry/vec3.hpp
  inspection/finding.hpp
  interfaces/part.hpp interfaces/tally.hpp
  iteration/solution.hpp
  pipeline/plan.hpp pipeline/request.hpp pipeline/target.hpp
  solvers/iteration.hpp)

set(include_folder ${CMAKE_INSTALL_INCLUDEDIR}/tomonest/reconstruction)
set(written_folder ${PROJECT_BINARY_DIR}/headers)

# Installs a header at `path` that includes the headers named after it. If the source still has a header at that path,
# its text comes first.
function(forward_header path)
  list(TRANSFORM ARGN REPLACE ".+" "#include \"reconstruction/\\0\"\n" OUTPUT_VARIABLE lines)
  set(source ${PROJECT_SOURCE_DIR}/reconstruction/${path})
  set(text "#pragma once\n")
  if(path IN_LIST public_headers)
    file(READ ${source} text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    list(REMOVE_ITEM public_headers ${path})
    set(public_headers ${public_headers} PARENT_SCOPE)
  endif()
  file(WRITE ${written_folder}/${path} "${text}\n// What this path gave in release 0.1.\n" ${lines})
  cmake_path(GET path PARENT_PATH folder)
  install(FILES ${written_folder}/${path} DESTINATION ${include_folder}/${folder})
endfunction()

# The paths of release 0.1 whose names have moved.
forward_header(correction/alignment.hpp alignment/alignment.hpp)
forward_header(correction/host_pass.hpp geometry/tiling.hpp)
forward_header(correction/opposite_rays.hpp alignment/opposite_rays.hpp)
forward_header(correction/sinogram.hpp alignment/sinogram.hpp)
forward_header(correction/survey.hpp filtering/truncation.hpp)
forward_header(cpu/backend.hpp compat/backend.hpp)
forward_header(cpu/backproject.hpp geometry/tiling.hpp)
forward_header(cpu/filter.hpp compat/backend.hpp cpu/sizes.hpp)
forward_header(cpu/layout.hpp cpu/sizes.hpp geometry/tiling.hpp)
forward_header(cuda/backprojector.hpp cuda/job.hpp)
forward_header(cuda/filter.hpp compat/cuda_filter.hpp cuda/fft.hpp)
forward_header(cuda/gpu.hpp compat/backend.hpp)
forward_header(cuda/job.hpp compat/cuda_job.hpp geometry/packing.hpp geometry/tiling.hpp)
forward_header(cuda/launch.hpp cuda/job.hpp)
forward_header(cuda/layout.hpp cuda/sizes.hpp compat/backend.hpp)
forward_header(cuda/store.hpp cuda/job.hpp)
forward_header(fdk.hpp compat/backend.hpp)
forward_header(geometry/footprint.hpp compat/projector.hpp)
forward_header(geometry/packing.hpp cuda/packing.hpp compat/projector.hpp)
forward_header(geometry/projector.hpp compat/projector.hpp)
forward_header(geometry/ramp.hpp filtering/ramp.hpp)
forward_header(geometry/ray_weight.hpp filtering/ray_weight.hpp)
forward_header(geometry/redundancy.hpp filtering/redundancy.hpp)
forward_header(geometry/tiling.hpp data/tiling.hpp cuda/sizes.hpp)
forward_header(pipeline/arrays.hpp data/arrays.hpp geometry/tiling.hpp)
forward_header(pipeline/backend.hpp compat/backend.hpp)
forward_header(pipeline/plan.hpp compat/backend.hpp)
forward_header(pipeline/problem.hpp compat/problem.hpp compat/projector.hpp)
forward_header(pipeline/row_rules.hpp filtering/row_rules.hpp)
forward_header(pipeline/run.hpp compat/backend.hpp)
forward_header(pipeline/sink.hpp data/sink.hpp geometry/tiling.hpp)
forward_header(pipeline/source.hpp data/source.hpp)
forward_header(pipeline/target.hpp compat/projector.hpp)

foreach(header ${public_headers})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES reconstruction/${header} DESTINATION ${include_folder}/${folder})
endforeach()
