file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tomonest_job SHARED ${sources})
target_link_libraries(tomonest_job PUBLIC tomonest_io)
