find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS arrays.cpp geometry.cpp images.cpp kept_methods.cpp
                    knowledge.cpp module.cpp scans.cpp transform.cpp)
target_link_libraries(_native PRIVATE tomonest_job)
compile_by_folder(_native)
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
