#pragma once

#include <nanobind/nanobind.h>

namespace tomonest::python {

/// The class `Transform`: an XrayTransform that takes addresses. python/tomonest/_transform.py checks the arrays.
void define_transform(nanobind::module_& module);

}  // namespace tomonest::python
