set(phantom ${PROJECT_SOURCE_DIR}/data/phantoms/shepp-logan.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${phantom})
file(READ ${phantom} shepp_logan)
configure_file(config/shepp_logan.hpp.in config/shepp_logan.hpp @ONLY)

file(GLOB config_sources CONFIGURE_DEPENDS config/*.cpp scanner/*.cpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${config_sources})

add_library(tomonest_io_config OBJECT ${config_sources})
add_library(tomonest_io SHARED ${sources})
foreach(target tomonest_io_config tomonest_io)
  compile_by_folder(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR})
  target_include_directories(${target} SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
  target_compile_definitions(${target} PUBLIC TOMONEST_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${target}
    PUBLIC tomonest::reconstruction fmt::fmt nlohmann_json::nlohmann_json
    PRIVATE ${ITK_LIBRARIES} gdcmDSED PNG::PNG TIFF::TIFF ZLIB::ZLIB hdf5::hdf5
            yaml-cpp::yaml-cpp pugixml::pugixml PkgConfig::codecs PkgConfig::cfitsio PkgConfig::olecf)
  # GCC 12 sees overlaps in std::string's operator+ that are not there.
  target_compile_options(${target} PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
endforeach()
target_link_libraries(tomonest_io PRIVATE tomonest_io_config)
optimise_lightly(tomonest_io_config)
