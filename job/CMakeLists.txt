file(GLOB pixel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/volume/*.cpp image_source.cpp
     kept_frames.cpp run/pixel_parts.cpp run/simulate.cpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${pixel_sources})

add_library(tomonest_job_pixels OBJECT ${pixel_sources})
add_library(tomonest_job SHARED ${sources})
foreach(target tomonest_job_pixels tomonest_job)
  target_link_libraries(${target} PUBLIC tomonest_io PRIVATE opencv_core pugixml::pugixml yaml-cpp::yaml-cpp)
  compile_by_folder(${target})
endforeach()
target_link_libraries(tomonest_job PRIVATE tomonest_job_pixels)
optimise_lightly(tomonest_job)
