#pragma once

#include <nanobind/nanobind.h>

namespace tomonest::python {

/// The class `Image`, and the reading and writing of volumes. python/tomonest/_volumes.py is their public face.
void define_images(nanobind::module_& module);

}  // namespace tomonest::python
