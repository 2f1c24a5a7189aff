#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <vector>

#include "tests/cuda/gpu_test.hpp"
#include "tests/support/accuracy_cases.hpp"

namespace tomonest::test {
namespace {

using Accuracy = GpuTest;

/// The largest of the noise's standard deviations by z mod 4, over the smallest, less one.
double banding(const Volume& volume) {
  std::array<double, 4> squares{};
  for (Index i = 0; i < volume.grid.voxels(); ++i)
    squares[i / volume.grid.slice_voxels() % 4] += std::pow(volume.voxels[i], 2);
  const auto [low, high] = std::minmax_element(squares.begin(), squares.end());
  return std::sqrt(*high / *low) - 1;
}

void expect_textures_as_true_as_exact(const AccuracyCase& geometry) {
  SCOPED_TRACE(geometry.label);
  const Rig& rig = geometry.rig;
  const std::vector<float> projections = rig.projections();
  const std::vector<float> truth = rig.truth();
  const std::vector<float> noise = white_noise(std::ssize(projections));
  const auto error = [&](Sampling sampling) {
    return relative_rmse(fdk(on_gpu(rig.request(), sampling), projections).voxels, truth);
  };
  const auto bands = [&](Sampling sampling) {
    Request request = on_gpu(rig.request(), sampling);
    request.corrections.truncation = Truncation::none;
    return banding(fdk(request, noise));
  };
  const double exact_error = error(Sampling::exact);
  const Request automatic = on_gpu(rig.request(), Sampling::automatic);
  const ArraySource source(projections.data(), {rig.columns, rig.rows, automatic.scan.view_count()});
  EXPECT_THAT(fbp_for(automatic, source).target().sampling,
              testing::AnyOf(Sampling::strips, geometry.packed ? Sampling::packed : Sampling::bilinear));
  // Whatever it takes, it must keep the manual's word.
  EXPECT_LT(error(Sampling::automatic) / exact_error, 1 / rig.geometry.pixel_height_mm <= 1.1 ? 1.015 : 1.05);
  const double exact_bands = bands(Sampling::exact);
  const double packed_excess = error(Sampling::packed) / exact_error - 1;
  const double packed_bands = bands(Sampling::packed);
  fmt::print("{}: packed is {}, RMSE {:+.2f}%, bands {:.2f}%; exact bands {:.2f}%\n", geometry.label,
             geometry.packed ? "taken" : "avoided", 100 * packed_excess, 100 * packed_bands, 100 * exact_bands);
  if (geometry.packed) {
    EXPECT_LT(std::abs(packed_excess), 0.015);
    EXPECT_LT(packed_bands, 0.02);
  } else {
    EXPECT_NEAR(error(Sampling::bilinear) / exact_error, 1, 0.015);
    // Where slices fall at fixed places between rows, linear interpolation itself bands, however exact it is.
    EXPECT_NEAR(bands(Sampling::bilinear), exact_bands, 0.002);
  }
}

TEST_F(Accuracy, PackedOrElseBilinearIsAsTrueAsExactAndDoesNotBand) {
  for (const AccuracyCase& geometry : accuracy_cases()) expect_textures_as_true_as_exact(geometry);
}

TEST_F(Accuracy, HalfFloatsFollowMirroredAndTiltedDetectorsAndAnyUnit) {
  const Rig rig;
  Request request = rig.request();
  for (View& view : request.scan.views) view.row_step = -1 * view.row_step + 0.05 * unit(view.source);
  const std::vector<float> projections = project_all(rig.phantom, request.scan);
  for (const float unit : {1e-12F, 1.0F, 1e12F}) {
    std::vector<float> scaled = projections;
    for (float& value : scaled) value *= unit;
    for (const Sampling sampling : {Sampling::packed, Sampling::strips}) {
      Volume volume = fdk(on_gpu(request, sampling), scaled);
      for (float& value : volume.voxels) value /= unit;
      EXPECT_TRUE(shows_rod_and_beads(volume)) << name_of(sampling) << ", " << unit;
    }
  }
}

}  // namespace
}  // namespace tomonest::test
