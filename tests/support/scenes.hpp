#pragma once

#include <gtest/gtest.h>

#include <random>

#include "reconstruction/analysis/phantom.hpp"
#include "reconstruction/core/statistics.hpp"
#include "reconstruction/fdk.hpp"
#include "reconstruction/operators/fbp.hpp"
#include "reconstruction/projectors/chooser.hpp"

namespace tomonest::test {

inline constexpr double kWater = 0.02;

/// A long rod of water with three unequal beads.
Phantom rod_with_beads(double radius_mm = 20);

/// A scan of a phantom, with the members that tests vary. By default one pixel is one voxel of 0.5 mm at the axis.
struct Rig {
  CircularGeometry geometry{Beam::cone, 200, 400, 1, 1, even_angles(180, 0, 2), {}, {}, 0};
  Index columns = 112;
  Index rows = 48;
  Grid grid{{88, 88, 24}, {0.5, 0.5, 0.5}, {}};
  Phantom phantom = rod_with_beads();
  /// Tests of the samplings turn it off, since it would smooth what they are to sample.
  bool voxel_mean = true;
  /// With none, all photons have one energy.
  std::optional<Tube> tube;

  Scan scan() const { return make_scan(geometry, columns, rows); }
  /// On the CPU.
  Request request() const;
  std::vector<float> projections(int samples = 2) const;
  std::vector<float> truth() const;
};

std::vector<float> project_all(const Phantom& phantom, const Scan& scan, int samples = 2,
                               const std::optional<Tube>& tube = std::nullopt);
std::vector<float> white_noise(Index count, unsigned seed = 1);
double relative_rmse(const std::vector<float>& values, const std::vector<float>& reference);

/// Unlike `fdk`, it does not inspect. `request` and `source` must outlive it. With no target, it chooses the devices.
Fbp fbp_for(const Request& request, const ProjectionSource& source, const std::optional<Target>& target = std::nullopt);
SystemGeometry geometry_for(const Request& request, const ProjectionSource& source);

/// Reconstructs with slabs of `depth` slices and batches of `batch` views.
std::vector<float> fdk_in_parts(const Request& request, const std::vector<float>& projections, Index depth, Index batch,
                                Tally* tally = nullptr);

/// The rod is within `level` of water on average and within `ripple` in RMS, and each bead is within 0.1 voxel.
testing::AssertionResult shows_rod_and_beads(const Volume& volume, double radius_mm = 20, double level = 0.005,
                                             double ripple = 0.015);

/// Collects a job's warnings.
struct Warnings {
  std::string text;
  Observer observer() {
    return {[this](const std::string& message) { text += message + "\n"; }, {}, {}};
  }
};

/// The message of the InputError that `call` throws, or "nothing was thrown".
template <class Call>
std::string refusal(const Call& call) {
  try {
    call();
  } catch (const InputError& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace tomonest::test
