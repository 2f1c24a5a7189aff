#include "reconstruction/estimation/motion/upright_pair.hpp"

#include <gtest/gtest.h>

namespace tomonest::motion {
namespace {

/// A cone, a parallel beam, and laminography.
std::vector<UprightRays> some_rays() {
  const auto along = [](double degrees) { return rotated({0, 1, 0}, 2, radians(degrees)); };
  return {
      {along(50), -18.3, -11.6, 1 / 60.0, 0.02, -0.05}, {along(180), -18, -12}, {along(-100), -17.5, -12.2, 0, 0, 0.5}};
}

TEST(UprightPair, ItProjectsABlobAndItsDepth) {
  constexpr double kSigma = 3;
  const Vec3 centre{3, -2, 1};
  const UprightPair pair(19, 45);
  const UprightPair::Voxels blob = pair.filled(
      [&](Vec3 at) { return static_cast<float>(std::exp(-dot(at - centre, at - centre) / (2 * kSigma * kSigma))); });
  for (const UprightRays& rays : some_rays()) {
    cv::Mat1f image(37, 25);
    cv::Mat1f depths;
    pair.project(blob, rays, image, &depths);
    for (int i = 0; i < 37 * 25; ++i) {
      const auto [column, row] = std::div(i, 25);
      const double across = rays.first_across + column;
      const double up = rays.first_up + row;
      const Vec3 to_centre = centre - (across * rays.across() + Vec3{0, 0, up});
      const Vec3 step = rays.along + rays.slope_across(across) * rays.across() + Vec3{0, 0, rays.slope_up(up)};
      const Vec3 miss = cross(to_centre, unit(step));
      const double sum = std::sqrt(2 * kPi) * kSigma / norm(step) * std::exp(-dot(miss, miss) / (2 * kSigma * kSigma));
      ASSERT_NEAR(image(column, row), sum, 0.25);
      ASSERT_NEAR(depths(column, row), sum * dot(to_centre, step) / dot(step, step), 1);
    }
  }
}

TEST(UprightPair, TheBackProjectionIsTheTranspose) {
  const UprightPair pair(19, 21);
  UprightPair::Voxels volume = pair.zeros();
  cv::randu(cv::Mat1f(1, static_cast<int>(volume.size()), volume.data()), 0, 1);
  const std::vector<UprightRays> rays = some_rays();
  std::vector<cv::Mat1f> noise(rays.size());
  std::vector<cv::Mat1f> projected(rays.size());
  for (std::size_t i = 0; i < rays.size(); ++i) {
    noise[i].create(37, 25);
    projected[i].create(37, 25);
    cv::randu(noise[i], -1, 1);
  }
  pair.project(volume, rays, projected);
  UprightPair::Voxels spread;
  std::vector<UprightPair::Voxels> scratch;
  pair.backproject(rays, noise, spread, scratch);
  double of_views = 0;
  for (std::size_t i = 0; i < rays.size(); ++i) of_views += noise[i].dot(projected[i]);
  double of_voxels = 0;
  for (std::size_t i = 0; i < volume.size(); ++i) of_voxels += double{volume[i]} * spread[i];
  EXPECT_NEAR(of_voxels / of_views, 1, 1e-4);
}

}  // namespace
}  // namespace tomonest::motion
