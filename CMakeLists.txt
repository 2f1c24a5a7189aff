cmake_minimum_required(VERSION 3.25)
# ITK's package needs C.
project(tomonest VERSION 0.3.0 LANGUAGES C CXX DESCRIPTION "Fast, quantitative CT reconstruction")

option(TOMONEST_CUDA "Use CUDA when a toolkit is found" ON)
option(TOMONEST_MPI "Use MPI when it is found" ON)
option(TOMONEST_PROGRAMS "Build the command-line program and the viewer" ON)
option(TOMONEST_WINDOW "Build the viewer's window, which needs Qt" ON)
option(TOMONEST_PYTHON "Build the Python module" OFF)
option(TOMONEST_TESTS "Build the tests and the benchmarks" OFF)
option(TOMONEST_UNITY "Compile each folder as one file, which halves the time" ON)
option(TOMONEST_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Compilers.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(reconstruction)
add_subdirectory(io)
add_subdirectory(job)
if(TOMONEST_PROGRAMS)
  add_subdirectory(app)
endif()
if(TOMONEST_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  # Before 1.0, a minor release keeps programs compiling but may change the binary interface. A wheel holds no links,
  # so its libraries keep their plain names.
  set_target_properties(tomonest_reconstruction tomonest_io tomonest_job PROPERTIES
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  include(cmake/Install.cmake)
endif()
if(TOMONEST_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
