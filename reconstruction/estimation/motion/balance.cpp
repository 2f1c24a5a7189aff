#include "reconstruction/estimation/motion/balance.hpp"

#include <algorithm>

namespace tomonest::motion {
namespace {

constexpr int kLayers = 8;
/// The columns at each side that give the vacuum's level.
constexpr int kVacuumColumns = 3;
/// Of the scan's peak, by which the two sides may differ.
constexpr double kMostUnlikeSides = 0.03;
/// The standard deviation of the views' masses, over their mean.
constexpr double kMostMassChange = 0.05;

/// The first and the last place at which `holds`.
template <class Holds>
Range span_where(int count, const Holds& holds) {
  const std::vector<Range> runs = runs_where(count, holds);
  return runs.empty() ? Range{} : runs.front() | runs.back();
}

Range rows_of(const Reprojection& view) {
  const cv::Mat1f& mask = view.comparison.mask;
  return span_where(mask.cols, [&](Index row) { return mask[mask.rows / 2][row] == 1; });
}

/// For each layer: its mass, and the moments of that across and up. The layers overlap, and fade toward their faces.
using Moments = std::array<cv::Vec3d, kLayers>;

/// `low` and `high` are heights in voxels. `unlike` gets how much the levels at the two sides differ.
Moments moments_of(const Reprojection& view, double low, double high, double& unlike) {
  const cv::Mat1f& mask = view.comparison.mask;
  const cv::Mat1f& values = view.values;
  Moments moments{};
  Series differences;
  for (int row = 0; row < values.cols; ++row) {
    const double up = view.rays.first_up + row;
    const Range columns = span_where(mask.rows, [&](Index column) { return mask(static_cast<int>(column), row) > 0; });
    if (up <= low || up >= high || columns.size() < Index{2} * kVacuumColumns) continue;
    const cv::Mat1f line = values.col(row).rowRange(static_cast<int>(columns.begin), static_cast<int>(columns.end));
    const double left = cv::mean(line.rowRange(0, kVacuumColumns))[0];
    const double right = cv::mean(line.rowRange(line.rows - kVacuumColumns, line.rows))[0];
    differences.push_back(left - right);
    cv::Vec3d sums;
    for (int i = 0; i < line.rows; ++i)
      sums += (line(i) - (left + right) / 2) *
              cv::Vec3d(1, view.rays.first_across + static_cast<double>(columns.begin + i), up);
    const double place = (up - low) / (high - low) * (kLayers + 1) - 1;
    for (int layer = 0; layer < kLayers; ++layer) moments[layer] += std::max(1 - std::abs(place - layer), 0.0) * sums;
  }
  unlike = std::abs(average(differences));
  return moments;
}

/// Each layer's sine swings about the axis, so those places lie on a line that leans by the roll. `centres` has a
/// column for each layer. All is in voxels.
void fit_roll(const cv::Mat1d& centres, const cv::Mat1d& terms, const Moments& mean, double aspect, Balance& found) {
  cv::Mat1d sines;
  cv::solve(terms, centres, sines, cv::DECOMP_SVD);
  cv::Mat1d line(0, 2);
  cv::Mat1d axes(0, 1);
  const double heaviest = std::ranges::max(mean, {}, [](cv::Vec3d layer) { return layer[0]; })[0];
  for (int layer = 0; layer < kLayers; ++layer) {
    // A nearly empty layer's centre is that of its noise.
    constexpr double kLeastMass = 0.1;
    const double weight = mean[layer][0] / heaviest;
    if (weight < kLeastMass) continue;
    line.push_back(cv::Mat1d({1, 2}, {weight, weight * mean[layer][2] / mean[layer][0]}));
    axes.push_back(weight * sines(2, layer));
  }
  if (axes.rows < 4) return;
  const cv::Mat1d inverse = (line.t() * line).inv();
  const cv::Mat1d fitted = inverse * line.t() * axes;
  found.roll_deg = degrees(std::atan(fitted(1) / aspect));
  found.roll_error_deg = degrees(cv::norm(axes - line * fitted) * std::sqrt(inverse(1, 1) / (axes.rows - 2)) / aspect);
}

}  // namespace

std::optional<Balance> balance_of(const Setup& setup, const JointFit& fit) {
  if (setup.stated().beam != Beam::parallel || setup.stated().tilt_deg != 0) return std::nullopt;
  const std::vector<Reprojection>& views = fit.reprojections();
  double low = -INFINITY;
  double high = INFINITY;
  for (const Reprojection& view : views) {
    low = std::max(low, view.rays.first_up + static_cast<double>(rows_of(view).begin - 1));
    high = std::min(high, view.rays.first_up + static_cast<double>(rows_of(view).end));
  }

  const auto count = static_cast<int>(views.size());
  const std::vector<Index> numbers = fit.view_numbers();
  const Scene& scene = fit.scene();
  Balance found;
  Series masses;
  Series unlike(count);
  Moments mean{};
  cv::Mat1d centres(count, kLayers);
  cv::Mat1d terms(0, 3);
  for (int i = 0; i < count; ++i) {
    const Moments moments = moments_of(views[i], low, high, unlike[i]);
    cv::Vec3d whole;
    for (int layer = 0; layer < kLayers; ++layer) {
      whole += moments[layer];
      mean[layer] += moments[layer] / count;
      centres(i, layer) = moments[layer][0] > 0 ? moments[layer][1] / moments[layer][0] : 0;
    }
    masses.push_back(whole[0]);
    found.shifts.push_back(scene.pitch()[0] * whole[1] / whole[0]);
    const double angle = radians(setup.station(numbers[i]).angle_deg);
    terms.push_back(cv::Mat1d({1, 3}, {std::cos(angle), std::sin(angle), 1}));
  }
  cv::Scalar mass;
  cv::Scalar deviation;
  cv::meanStdDev(masses, mass, deviation);
  if (!(deviation[0] < kMostMassChange * mass[0]) || std::ranges::max(unlike) > kMostUnlikeSides) return std::nullopt;
  fit_roll(centres, terms, mean, scene.voxel_mm().z / scene.voxel_mm().x, found);
  return found;
}

}  // namespace tomonest::motion
