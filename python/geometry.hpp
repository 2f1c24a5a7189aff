#pragma once

#include <nanobind/nanobind.h>

#include "io/json.hpp"
#include "reconstruction/alignment/alignment.hpp"
#include "reconstruction/methods/request.hpp"

// From and to the classes of python/tomonest/_geometry.py.
namespace tomonest::python {

/// Nothing for vectors. `unknowns` gets what says "auto".
std::optional<CircularGeometry> circular_of(nanobind::handle geometry, Unknowns& unknowns);
/// Throws an InputError if anything says "auto".
Scan scan_of(nanobind::handle geometry, Index columns, Index rows);
GridRequest grid_of(nanobind::handle grid);

/// The arguments that make the same in Python.
Json arguments_of(const CircularGeometry& circular);
Json arguments_of(const Scan& scan);
Json arguments_of(const Grid& grid);

}  // namespace tomonest::python
