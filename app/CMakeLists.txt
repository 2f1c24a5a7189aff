find_package(CLI11 REQUIRED)

add_library(tomonest_pictures STATIC viewer/canvas.cpp viewer/controls.cpp viewer/drawing.cpp viewer/picture.cpp
                                     viewer/scan_chart.cpp viewer/scene.cpp)
target_link_libraries(tomonest_pictures PUBLIC tomonest_io opencv_core opencv_imgproc)

file(GLOB commands CONFIGURE_DEPENDS *.cpp)
add_executable(tomonest ${commands} mpi/join.cpp)
target_link_libraries(tomonest PRIVATE tomonest_job tomonest_pictures CLI11::CLI11 ${CMAKE_DL_LIBS})

add_executable(tomonest-view viewer/qt_input.cpp viewer/window.cpp)
target_link_libraries(tomonest-view PRIVATE tomonest_pictures opencv_highgui)
get_target_property(highgui opencv_highgui LOCATION)
file(STRINGS ${highgui} uses_qt5 REGEX "libQt5Core" LIMIT_COUNT 1)
if(uses_qt5)
  find_package(Qt5Gui REQUIRED)
  target_link_libraries(tomonest-view PRIVATE Qt5::Gui)
  target_compile_definitions(tomonest-view PRIVATE TOMONEST_HAS_QT)
endif()

if(MPI_C_FOUND)
  add_library(tomonest_mpi MODULE mpi/module.cpp)
  target_include_directories(tomonest_mpi PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(tomonest_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(tomonest_mpi PRIVATE MPI::MPI_C)
endif()
