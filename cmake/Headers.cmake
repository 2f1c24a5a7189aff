# Installs the headers that docs/cpp.md names, and those that they include.
set(unread fdk.hpp iterative.hpp xray_transform.hpp cuda/device_arrays.hpp cuda/backprojector.hpp
           alignment/alignment.hpp analysis/phantom.hpp)
set(installed "")
while(unread)
  list(POP_FRONT unread header)
  if(header IN_LIST installed)
    continue()
  endif()
  list(APPEND installed ${header})
  cmake_path(GET header PARENT_PATH folder)
  install(FILES reconstruction/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tomonest/reconstruction/${folder})

  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS reconstruction/${header})
  file(STRINGS reconstruction/${header} included REGEX "^#include \"")
  list(TRANSFORM included REPLACE "^#include \"reconstruction/(.*)\"" "\\1")
  list(APPEND unread ${included})
endwhile()
