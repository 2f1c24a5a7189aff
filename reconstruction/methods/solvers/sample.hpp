#pragma once

#include <vector>

#include "reconstruction/core/store.hpp"

namespace tomonest {

/// The most floats in a sample.
inline constexpr Index kSampleFloats = Index{1} << 19;

/// Whole rows from all over some layers of a Store, one after another. They are the same rows in every call.
std::vector<float> sample_rows(const Store& store, Range layers);

}  // namespace tomonest
