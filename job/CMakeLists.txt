file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/volume/*.cpp)
add_library(tomonest_job SHARED ${sources})
target_link_libraries(tomonest_job PUBLIC tomonest_io PRIVATE opencv_core pugixml::pugixml yaml-cpp::yaml-cpp)
compile_by_folder(tomonest_job)
