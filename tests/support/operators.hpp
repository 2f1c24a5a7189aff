#pragma once

#include "reconstruction/iterative.hpp"
#include "reconstruction/xray_transform.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {

struct Setting {
  Scan scan;
  Grid grid;
};

/// An awkward scan and grid. By turns: a circle, a rolled or tilted one, and views from anywhere; in cone and parallel
/// beam.
Setting random_setting(unsigned seed);

/// Between arrays on the host.
std::vector<float> forward(XrayTransform& transform, std::vector<float> volume);
std::vector<float> adjoint(XrayTransform& transform, std::vector<float> views);

/// Normal, with a mean of zero.
std::vector<float> random_array(std::array<Index, 3> size, unsigned seed);

/// |<A x, y> - <x, A' y>| over the size that either has for random arrays with a mean of zero.
double dot_mismatch(XrayTransform& transform, unsigned seed);

/// The larger of the two directions' relative errors, when the input is multiplied by `factor`.
double nonlinearity(XrayTransform& transform, float factor);

struct Solved {
  std::vector<float> voxels;
  Solution solution;
};
Solved solve(const Request& request, const std::vector<float>& projections, const OnIteration& on_iteration = nullptr,
             WorkFolder* folder = nullptr);

/// With Poisson's noise.
std::vector<float> with_noise(std::vector<float> projections, double photons);

/// A volume just past 2^32 voxels, its last slices alone, and a scan that sees only those.
struct HugeSetting {
  Scan scan;
  Grid whole, top;

  HugeSetting();
  /// Of the top's first voxel, in the whole.
  Index offset() const { return whole.voxels() - top.voxels(); }
};

}  // namespace tomonest::test
