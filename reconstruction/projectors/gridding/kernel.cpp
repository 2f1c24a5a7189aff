#include "reconstruction/projectors/gridding/kernel.hpp"

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>

#include "reconstruction/geometry/vec3.hpp"

namespace tomonest::gridding {

Index Axis::cells_for(Index voxels) {
  // With three cells to two voxels, what lies beyond the image folds into its edge by about a ten-thousandth.
  return Index{2} * cv::getOptimalDFTSize(static_cast<int>(std::max<Index>(ceil_div(3 * voxels, 4), kWidth)));
}

Axis::Axis(Index voxels) : cells_(cells_for(voxels)), table_(kPhases + 1), gains_(voxels) {
  const auto cells = static_cast<double>(cells_);
  // As the paper's authors choose it.
  const double sharpness = 0.97 * kPi * kWidth * (1 - std::max(static_cast<double>(voxels) / cells, 0.5) / 2);
  const auto bell = [&](double distance) {
    return std::exp(sharpness * (std::sqrt(std::max(1 - std::pow(2 * distance / kWidth, 2), 0.0)) - 1));
  };
  for (int phase = 0; phase <= kPhases; ++phase) {
    for (int i = 0; i < kWidth; ++i) {
      const double distance = i + 1 - kWidth / 2.0 - static_cast<double>(phase) / kPhases;
      table_[phase].weights[i] = static_cast<float>(bell(distance));
      table_[phase].changes[i] = static_cast<float>(bell(distance - 1.0 / kPhases) - bell(distance));
    }
  }
  // The shading is the bell's Fourier transform.
  constexpr int kStepsInCell = 16;
  const Index middle = voxels / 2;
  for (Index voxel = 0; voxel < voxels; ++voxel) {
    double shading = 0;
    for (int step = 0; step < kStepsInCell * kWidth / 2; ++step) {
      const double distance = (step + 0.5) / kStepsInCell;
      shading += 2 * bell(distance) * std::cos(2 * kPi * distance * static_cast<double>(voxel - middle) / cells);
    }
    gains_[voxel] = static_cast<float>(kStepsInCell / shading);
  }
}

}  // namespace tomonest::gridding
