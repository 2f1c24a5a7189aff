file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.cu)
set(cuda_sources ${host_sources})
list(FILTER cuda_sources INCLUDE REGEX "cuda/|projectors/.*/")
# The CPU's projectors and the samplings' plans need no CUDA.
list(FILTER cuda_sources EXCLUDE REGEX "projectors/(cpu|gridding)/|(packing|edge_error|plan|room|taps|upright)[.]cpp")
list(REMOVE_ITEM host_sources ${cuda_sources})

# All of the engine but the kernels that launch kernels. The sanitizer's test program links these objects too.
add_library(tomonest_engine OBJECT ${host_sources})
target_include_directories(tomonest_engine PUBLIC ${PROJECT_SOURCE_DIR})
# Inspection's sums may be taken in any order. This needs no OpenMP library.
target_compile_options(tomonest_engine PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>)
target_link_libraries(tomonest_engine PUBLIC fmt::fmt TBB::tbb hwy::hwy opencv_core opencv_imgproc Threads::Threads)

add_library(tomonest_reconstruction SHARED)
add_library(tomonest::reconstruction ALIAS tomonest_reconstruction)
set_target_properties(tomonest_reconstruction PROPERTIES EXPORT_NAME reconstruction LINKER_LANGUAGE CXX)
target_compile_features(tomonest_reconstruction PUBLIC cxx_std_20)
target_include_directories(tomonest_reconstruction PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tomonest>)
target_link_libraries(tomonest_reconstruction PRIVATE $<BUILD_INTERFACE:tomonest_engine>)

if(TOMONEST_HAS_CUDA)
  list(REMOVE_ITEM cuda_sources device/cuda/absent.cpp device/cuda/reduce.cu)
  target_sources(tomonest_engine PRIVATE ${cuda_sources})
  target_link_libraries(tomonest_engine PUBLIC CUDA::cudart_static ${CMAKE_DL_LIBS})
  target_compile_definitions(tomonest_engine PRIVATE TOMONEST_HAS_CUDA)
  string(REGEX MATCHALL "[0-9]+" numbers "${CMAKE_CUDA_ARCHITECTURES}")
  if(NOT numbers)
    message(FATAL_ERROR "Give CMAKE_CUDA_ARCHITECTURES as numbers, such as 90, or leave it unset for all")
  endif()
  list(JOIN numbers "," numbers)
  set(with_ptx ${CMAKE_CUDA_ARCHITECTURES})
  list(FILTER with_ptx EXCLUDE REGEX "-real$")
  list(SORT with_ptx COMPARE NATURAL)
  string(REGEX MATCH "[0-9]+" oldest_ptx "${with_ptx};0")
  set_source_files_properties(device/cuda/gpu.cpp PROPERTIES COMPILE_DEFINITIONS
                              "TOMONEST_CUDA_ARCHITECTURES=${numbers};TOMONEST_OLDEST_PTX=${oldest_ptx}")
  set_source_files_properties(device/cuda/fft.cpp PROPERTIES COMPILE_DEFINITIONS
                              TOMONEST_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")

  target_sources(tomonest_reconstruction PRIVATE device/cuda/reduce.cu)
  add_launcher(tomonest_reconstruction reconstruction/device/cuda/parents.cuh)
  set_target_properties(tomonest_reconstruction PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
else()
  target_sources(tomonest_engine PRIVATE device/cuda/absent.cpp)
endif()
compile_by_folder(tomonest_engine)
if(TOMONEST_HAS_CUDA)
  add_launcher(tomonest_engine reconstruction/device/cuda/flat.cuh)
endif()
