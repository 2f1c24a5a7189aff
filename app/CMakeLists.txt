find_package(CLI11 REQUIRED)

# What the command and the viewer's window share.
set(shared arguments.cpp console.cpp)
file(GLOB pictures CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} viewer/*.cpp)
list(REMOVE_ITEM pictures viewer/window.cpp)
add_library(tomonest_front STATIC ${shared} ${pictures})
target_link_libraries(tomonest_front PUBLIC tomonest_job opencv_core opencv_imgproc PRIVATE CLI11::CLI11)
compile_by_folder(tomonest_front)

file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM commands ${shared})
add_executable(tomonest ${commands} mpi/join.cpp)
target_link_libraries(tomonest PRIVATE tomonest_front ${CMAKE_DL_LIBS})
compile_by_folder(tomonest)

if(TOMONEST_WINDOW)
  find_package(Qt5Widgets 5.14 REQUIRED)
  add_executable(tomonest-view viewer/window.cpp)
  target_link_libraries(tomonest-view PRIVATE tomonest_front Qt5::Widgets)
endif()

if(MPI_C_FOUND)
  add_library(tomonest_mpi MODULE mpi/module.cpp)
  target_include_directories(tomonest_mpi PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(tomonest_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(tomonest_mpi PRIVATE MPI::MPI_C)
endif()
