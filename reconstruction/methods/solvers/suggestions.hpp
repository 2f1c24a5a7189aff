#pragma once

#include "reconstruction/methods/solution.hpp"
#include "reconstruction/methods/solvers/noise.hpp"
#include "reconstruction/methods/solvers/problem.hpp"

// What a sample of the views and of the volume suggests to a solver.
namespace tomonest {

/// The most floats in a sample.
inline constexpr Index kSampleFloats = Index{1} << 19;

/// Whole rows from all over some layers of a Store, one after another. They are the same rows in every call.
std::vector<float> sample_rows(const Store& store, Range layers);

RayNoise noise_in(const Problem& problem);

/// From the noise of the measured views, and the size of the voxels in the problem's volume. docs/iterative.md has the
/// rule.
Penalty suggest_penalty(const Problem& problem);

/// Problem::trusted for `weights: counts`: the median ray through the object. Brighter rays gain nothing by their
/// photons, because those that graze an edge err more by the voxels' coarseness than by noise.
float suggest_trusted(const Store& measured);

}  // namespace tomonest
