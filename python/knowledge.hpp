#pragma once

#include <nanobind/nanobind.h>

#include "reconstruction/methods/knowledge.hpp"

namespace tomonest::python {

/// From the class of that name in python/tomonest/_knowledge.py, which must outlive it. Null for None.
std::shared_ptr<const Knowledge> knowledge_of(nanobind::handle given, const GridRequest& whole);

}  // namespace tomonest::python
