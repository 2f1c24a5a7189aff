set(CMAKE_UNITY_BUILD ${TOMONEST_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

find_package(GTest REQUIRED)
find_library(rapidcheck_library rapidcheck REQUIRED)

add_library(tomonest_test_support OBJECT support/material_samples.cpp support/operators.cpp support/reference.cpp
                                         support/scenes.cpp)
target_include_directories(tomonest_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tomonest_test_support PUBLIC GTest::gmock GTest::gtest_main fmt::fmt)

# GCC 12 takes the vectors in a braced aggregate for uninitialised.
target_compile_options(tomonest_test_support PUBLIC $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized>)

file(GLOB host_tests CONFIGURE_DEPENDS io/*_test.cpp job/*_test.cpp reconstruction/*_test.cpp)
add_library(tomonest_lab_scans OBJECT support/lab_files.cpp support/lab_scan.cpp support/moved_rigs.cpp)
target_link_libraries(tomonest_lab_scans PUBLIC tomonest_test_support tomonest_job)
add_executable(tomonest-sweep sweeps/sweep.cpp)
target_link_libraries(tomonest-sweep PRIVATE tomonest_lab_scans tomonest_test_support)
# The fuzzer's entry is compiled here too, so that it cannot go stale.
add_executable(tomonest-tests ${host_tests} io/fuzz.cpp)
target_link_libraries(tomonest-tests PRIVATE tomonest_lab_scans tomonest_test_support hwy::hwy opencv_core TBB::tbb
                                             ${rapidcheck_library})

include(GoogleTest)
gtest_discover_tests(tomonest-tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)

if(TOMONEST_HAS_CUDA)
  add_library(tomonest_every_kernel OBJECT cuda/every_kernel_test.cpp cuda/instruments_test.cpp)
  target_link_libraries(tomonest_every_kernel PUBLIC tomonest_test_support)

  add_executable(tomonest-gpu-tests cuda/accuracy_test.cpp cuda/kernels_test.cpp cuda/parts_test.cpp cuda/strips_test.cpp
                                    cuda/strip_geometries_test.cpp cuda/transform_test.cpp)
  target_link_libraries(tomonest-gpu-tests PRIVATE tomonest_every_kernel tomonest_test_support tomonest::reconstruction
                                                   CUDA::cudart_static)
  gtest_discover_tests(tomonest-gpu-tests DISCOVERY_MODE PRE_TEST PROPERTIES RESOURCE_LOCK gpu)

  add_executable(tomonest-child-bodies)
  add_launcher(tomonest-child-bodies tests/cuda/host_launches.cuh)
  target_link_libraries(tomonest-child-bodies PRIVATE tomonest_every_kernel tomonest_test_support tomonest_engine)
endif()
