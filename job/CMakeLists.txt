file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tomonest_job SHARED ${sources})
target_link_libraries(tomonest_job PUBLIC tomonest_io PRIVATE pugixml::pugixml yaml-cpp::yaml-cpp)
