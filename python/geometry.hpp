#pragma once

#include <nanobind/nanobind.h>

#include "reconstruction/pipeline/request.hpp"

// From the classes of python/tomonest/_geometry.py.
namespace tomonest::python {

Scan scan_of(nanobind::handle geometry, Index columns, Index rows);
GridRequest grid_of(nanobind::handle grid);

}  // namespace tomonest::python
