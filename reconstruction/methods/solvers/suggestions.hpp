#pragma once

#include "reconstruction/methods/solution.hpp"
#include "reconstruction/methods/solvers/noise.hpp"
#include "reconstruction/methods/solvers/problem.hpp"

// What a sample of the views and of the volume suggests to a solver.
namespace tomonest {

/// The most floats in a sample.
inline constexpr Index kSampleFloats = Index{1} << 19;

/// Whole rows from all over the measured views, one after another. They are the same rows in
/// every call. Every process must ask for them.
std::vector<float> sample_views(const Problem& problem);

/// The same of the wanted slices, in bundles of neighbouring rows.
inline constexpr Index kBundleRows = 4;
std::vector<float> sample_bundles(const Problem& problem);
/// The most floats in those.
Index bundle_floats(const Grid& grid);

RayNoise noise_in(const Problem& problem);

/// From the noise of the measured views, and the size of the voxels in the problem's volume. docs/iterative.md has the
/// rule.
Penalty suggest_penalty(const Problem& problem);

/// The mean square of the penalty's pull on small blocks of the object, over that of the noise's, for a weight that is
/// `share` of the suggested one. It leaves `strength` out, so that a stronger penalty may pull harder.
double excess_pull(const Problem& problem, double delta, double share);

/// Problem::trusted for `weights: counts`: the median ray through the object. Brighter rays gain nothing by their
/// photons, because those that graze an edge err more by the voxels' coarseness than by noise.
float suggest_trusted(const Problem& problem);

}  // namespace tomonest
