#include "reconstruction/methods/iterative/change.hpp"

#include <algorithm>
#include <utility>

#include "reconstruction/methods/solvers/solver.hpp"
#include "reconstruction/methods/solvers/suggestions.hpp"

namespace tomonest {

ChangeMeter::ChangeMeter(const Problem& problem) : problem_(problem), before_(sample_bundles(problem)) {}

VolumeChange ChangeMeter::measure() {
  const std::vector<float> before = std::exchange(before_, sample_bundles(problem_));
  const std::vector<float>& after = before_;
  const Index width = problem_.volume.box().x.size();
  const Index rows = std::min(kBundleRows, problem_.volume.box().y.size());
  double whole = 0;
  double voxels = 0;
  double means = 0;
  for (Index bundle = 0; bundle < std::ssize(after); bundle += rows * width) {
    for (Index left = 0; left < width; left += kBundleRows) {
      const Index columns = std::min(kBundleRows, width - left);
      double sum = 0;
      for (Index row = 0; row < rows; ++row) {
        for (Index i = bundle + row * width + left; i < bundle + row * width + left + columns; ++i) {
          const double change = double{after[i]} - before[i];
          whole += double{after[i]} * after[i];
          voxels += change * change;
          sum += change;
        }
      }
      means += sum * sum / static_cast<double>(rows * columns);
    }
  }
  return whole > 0 ? VolumeChange{rms_ratio(voxels, whole), rms_ratio(means, whole)} : VolumeChange{};
}

}  // namespace tomonest
