find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# nanobind's own sources are not written to share a scope.
set(CMAKE_UNITY_BUILD OFF)
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS arrays.cpp geometry.cpp images.cpp module.cpp scans.cpp transform.cpp)
target_link_libraries(_native PRIVATE tomonest_job)
set_target_properties(_native PROPERTIES UNITY_BUILD ${TOMONEST_UNITY})
if(SKBUILD)
  install(TARGETS _native tomonest_job tomonest_io tomonest_reconstruction LIBRARY DESTINATION tomonest)
  install(TARGETS tomonest RUNTIME DESTINATION tomonest)
  install(FILES tomonest_command.py DESTINATION .)
else()
  # With build/python on PYTHONPATH, the package can be used without a wheel.
  set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tomonest)
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tomonest/*.py)
  foreach(module ${modules})
    configure_file(${module} ${module} COPYONLY)
  endforeach()
endif()
