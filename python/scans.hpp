#pragma once

#include <nanobind/nanobind.h>

namespace tomonest::python {

/// The classes `Config` and `Job`. python/tomonest/_scans.py is their public face.
void define_scans(nanobind::module_& module);

}  // namespace tomonest::python
