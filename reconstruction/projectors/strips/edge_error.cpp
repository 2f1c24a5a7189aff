#include "reconstruction/projectors/strips/edge_error.hpp"

#include <algorithm>
#include <cmath>

#include "reconstruction/geometry/footprint.hpp"
#include "reconstruction/projectors/strips/shapes.hpp"

namespace tomonest::strips {
namespace {

/// The sizes of the samples of voxels and of views.
constexpr int kVoxels = 64;
constexpr Index kViews = 16;
/// Frequencies are the midpoints of this many steps to a cycle a pixel, up to `kCycles`. Beyond those, neither sampling
/// keeps anything.
constexpr int kSteps = 16;
constexpr int kCycles = 2;

double frequency(int step) { return (step + 0.5) / kSteps; }

/// Point `i` of a sequence that fills [0, 1) evenly, and independently for each `prime`.
double spread(int i, int prime) { return std::fmod((i + 1) * std::sqrt(prime), 1); }

/// value(frequency) up to `cycles`.
template <class Value>
std::vector<double> tabulate(double cycles, const Value& value) {
  std::vector<double> values(static_cast<Index>(cycles * kSteps));
  for (int step = 0; step < std::ssize(values); ++step) values[step] = value(frequency(step));
  return values;
}

/// The step, below the Nyquist frequency, that a step is an alias of.
int folded(int step) { return std::min(step % kSteps, kSteps - 1 - step % kSteps); }

double linear(double frequency) { return sinc(frequency) * sinc(frequency); }

}  // namespace

EdgeError::EdgeError(const SystemGeometry& geometry, const Upright& upright, double size)
    : upright_(upright), averaged_(geometry.averaged) {
  const Grid& grid = geometry.grid;
  const auto views = static_cast<double>(geometry.view_count());
  double columns_per_mm = 0;
  for (Index i = 0; i < geometry.view_count(); ++i) {
    const DetectorFromVoxel& view = upright.geometry.views[i];
    const Vec3 slope = view.column.slope - static_cast<double>(upright.geometry.columns) / 2 * view.depth.slope;
    columns_per_mm += std::hypot(slope.x / grid.voxel_mm.x, slope.y / grid.voxel_mm.y) / views;
    rows_per_slice_ += std::abs(view.row.slope.z * upright.pixels[i].rows_per_texel) / views;
  }
  columns_per_voxel_ = columns_per_mm * std::sqrt(grid.voxel_mm.x * grid.voxel_mm.y);
  aspect_ = grid.voxel_mm.z / rows_per_slice_ * columns_per_mm;

  for (int i = 0; i < kVoxels; ++i) {
    const Vec3 outward = rotated({size * std::sqrt(spread(i, 2)), 0, 0}, 2, 2 * kPi * spread(i, 3));
    // Slices' places between rows often repeat after two or four, so the sample takes four in a row.
    const auto fourth = static_cast<Index>(grid.middle(2) * (1 + size * (2 * spread(i / 4, 13) - 1)));
    const double z = static_cast<double>((fourth + i % 4) % grid.size[2]) - grid.middle(2);
    const Vec3 in_brick{(spread(i, 5) - 0.5) * static_cast<double>(std::min<Index>(kBrickX, grid.size[0])),
                        (spread(i, 7) - 0.5) * static_cast<double>(std::min<Index>(kBrickY, grid.size[1])),
                        spread(i, 11) - 0.5};
    voxels_.push_back(sample(geometry, {outward.x * grid.middle(0), outward.y * grid.middle(1), z}, in_brick));
  }
  exact_noise_ /= kVoxels;
  streaks_ = columns_per_voxel_ * std::sqrt(static_cast<double>(grid.slice_voxels())) / views;
  const auto linear_power = [](double noise) {
    return tabulate(0.5, [&](double cycles) { return std::lerp(std::cos(2 * kPi * cycles), 1, noise); });
  };
  exact_ = errors({.gains = tabulate(kCycles + kAliases, linear), .powers = linear_power(exact_noise_)},
                  {.gains = tabulate(kCycles, linear), .powers = linear_power(2.0 / 3)}, 0);
}

EdgeError::Voxel EdgeError::sample(const SystemGeometry& geometry, Vec3 place, Vec3 in_brick) {
  Voxel voxel{.height = in_brick.z};
  std::vector<double> rows;
  const auto slice = static_cast<Index>(place.z + geometry.grid.middle(2));
  Range seeing = views_among(geometry, {0, geometry.view_count()}, {slice, slice + 1}, 0);
  if (seeing.empty()) seeing = {0, geometry.view_count()};
  for (Index i = 0; i < kViews; ++i) {
    const Index number = seeing.begin + seeing.size() * i / kViews;
    const DetectorFromVoxel& view = geometry.views[number];
    const VoxelPlane& depth = upright_.geometry.views[number].depth;
    // The place may lie outside the mask, and so perhaps behind a source.
    const bool in_front = view.depth.at(place) > 0 && depth.at(place) > 0;
    const double row = rows.emplace_back(in_front ? view.row.at(place) / view.depth.at(place) : 0);
    const double between = row - std::floor(row);
    exact_noise_ += (1 - 2 * between * (1 - between)) / kViews;
    between_ += std::pow(std::sin(kPi * between), 2) / (kViews * kVoxels);
    const double nearness = in_front ? dot(depth.slope, horizontal(in_brick)) / depth.at(place) : 0;
    voxel.nearness += nearness / kViews;
    voxel.nearness_variance += nearness * nearness / kViews;
  }
  voxel.nearness_variance -= voxel.nearness * voxel.nearness;
  // The row swings like a sine, and the mean of a wave over a sine is a Bessel function.
  const auto [low, high] = std::minmax_element(rows.begin(), rows.end());
  const std::complex<double> turn = std::polar(1.0, kPi * (*high + *low));
  std::complex<double> wave = 1;
  for (int m = 1; m <= kAliases; ++m) {
    wave *= turn;
    voxel.coherence[m - 1] = j0(kPi * m * (*high - *low)) * wave;
  }
  return voxel;
}

EdgeError::Errors EdgeError::errors(const Spectrum& down, const Spectrum& along, double slip_rows) const {
  const auto aliases = static_cast<int>(down.gains.size() / kSteps - kCycles);
  // What each kind of pixel keeps of a wave, and then their mean.
  const auto apertures_with = [](double averaged) {
    const auto mean = [&](double cycles) { return mean_response(averaged, std::abs(cycles - std::round(cycles))); };
    return std::array{tabulate(kCycles, [&](double cycles) { return sinc(cycles) * mean(cycles); }),
                      tabulate(kCycles, [&](double cycles) { return std::cos(kPi * cycles / 2) * mean(cycles); })};
  };
  const std::array row_apertures = apertures_with(averaged_.rows);
  const std::array column_apertures = apertures_with(averaged_.columns);
  const std::vector<double> true_across =
      tabulate(kCycles, [&](double across) { return sinc(across * columns_per_voxel_); });
  Errors sums{};
  for (int row = 0; row < kCycles * kSteps; ++row) {
    const double up = frequency(row);
    const auto gain = [&](int step) { return down.gains[step < 0 ? -1 - step : step]; };
    double mean = 0;
    double mean_square = 0;
    for (const Voxel& voxel : voxels_) {
      std::complex<double> kept = gain(row);
      for (int m = 1; m <= aliases; ++m)
        kept += gain(row + m * kSteps) * voxel.coherence[m - 1] +
                gain(row - m * kSteps) * std::conj(voxel.coherence[m - 1]);
      const double turn = 2 * kPi * up * slip_rows * voxel.height;
      if (slip_rows > 0)
        kept *= std::polar(std::exp(-turn * turn * voxel.nearness_variance / 2), turn * voxel.nearness);
      mean += kept.real() / kVoxels;
      mean_square += std::norm(kept) / kVoxels;
    }
    const double true_up = sinc(up * rows_per_slice_);
    for (int column = 0; column < kCycles * kSteps; ++column) {
      const double across = frequency(column) * aspect_;
      const double ring = across / std::pow(across * across + up * up, 2);
      // Past the Nyquist frequency, the ramp filter gives a wave the gain of its alias.
      const double ramp = frequency(folded(column)) / frequency(column);
      const double truth = true_across[column] * true_up;
      const double steady = mean_square * along.gains[column] * along.gains[column];
      const double varying = std::max(down.powers[folded(row)] * along.powers[folded(column)] - steady, 0.0);
      for (int pixel = 0; pixel < 2; ++pixel) {
        const double seen = ramp * row_apertures[pixel][row] * column_apertures[pixel][column];
        // Where the views are too few for a wave, its steady part makes streaks too.
        const double left = streaks_ * frequency(column);
        const double power = seen * seen * (steady * std::max(left, 1.0) + varying * left);
        sums[pixel] += ring * (truth * truth - 2 * truth * seen * mean * along.gains[column] + power);
      }
    }
  }
  return sums;
}

double EdgeError::ratio(int depth, const Taps& rows, const Taps& columns) const {
  // Unless views are level, a voxel interpolates between the nearest texels to two rows of a strip.
  const double apart = rows_apart();
  constexpr int kLanczosAliases = 3;
  const Spectrum down{
      .gains = tabulate(
          kCycles + kLanczosAliases,
          [&](double up) { return response(rows, up) * linear(up * apart) * sinc(up * apart / kOversampling); }),
      .powers = tabulate(
          0.5, [&](double up) { return std::lerp(power(rows, 0, apart, up), power(rows, 0.5, apart, up), between_); })};
  const bool sheared = upright_.sheared;
  const Spectrum along{
      .gains =
          tabulate(kCycles, [&](double across) { return linear(across) * (sheared ? response(columns, across) : 1); }),
      .powers = tabulate(0.5, [&](double across) {
        return sheared ? (power(columns, 0, 1, across) + power(columns, 0.5, 1, across)) / 2
                       : (2 + std::cos(2 * kPi * across)) / 3;
      })};
  const auto slices = static_cast<double>(std::min<Index>(depth, upright_.geometry.grid.size[2]));
  const Errors ours = errors(down, along, slices * rows_per_slice_);
  return std::sqrt(std::max(ours[0] / exact_[0], ours[1] / exact_[1]));
}

}  // namespace tomonest::strips
