#include "reconstruction/projectors/gridding/spokes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <opencv2/core.hpp>
#include <utility>

#include "reconstruction/geometry/footprint.hpp"

namespace tomonest::gridding {
namespace {

/// A row is cut off beyond a slice's shadow. The ripple from that step has died away within this many columns.
constexpr Index kSpareColumns = 16;
/// Linear interpolation also makes waves beyond the Nyquist frequency, which keep edges free of ringing. They are faded
/// out between these frequencies, in cycles a pixel.
constexpr double kFadeBegin = 0.6;
constexpr double kFadeEnd = 0.8;

/// The rows from one column to the next, along the line that a slice falls on.
double slant_of(const DetectorFromVoxel& view) {
  const Vec3 across = horizontal(view.column.slope);
  return dot(horizontal(view.row.slope), across) / dot(across, across);
}

/// The least and the greatest column that the outline falls on, in the middle slice.
std::array<double, 2> shadow_of(const SystemGeometry& geometry, const DetectorFromVoxel& view) {
  std::array span{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};
  for (const Vec3 corner : geometry.outline)
    span = {std::min(span[0], view.column.at(corner)), std::max(span[1], view.column.at(corner))};
  return span;
}

}  // namespace

std::string why_not_level(const SystemGeometry& geometry) {
  // In rows. A slope that moves no sample this far is a rounding error.
  constexpr double kNegligible = 1e-3;
  if (geometry.outline.empty()) return "all of the volume is masked";
  if (geometry.is_helical()) return "the scan is a helix";
  const auto width = static_cast<double>(geometry.grid.size[0] + geometry.grid.size[1]);
  for (const DetectorFromVoxel& view : geometry.views) {
    if (view.depth.slope != Vec3{}) return "the beam is a cone";
    if (!(norm(horizontal(view.row.slope - slant_of(view) * view.column.slope)) * width < kNegligible))
      return "the rays cross the slices";
    if (std::abs(slant_of(view)) > 1) return "the detector is rolled by over 45 degrees";
  }
  return "";
}

Index margin_of(const SystemGeometry& geometry) {
  if (!why_not_level(geometry).empty()) return 0;
  double slant = 0;
  for (const DetectorFromVoxel& view : geometry.views) slant = std::max(slant, std::abs(slant_of(view)));
  // `kBilinearMargin` has most of a row to spare.
  return kBilinearMargin + std::llround(slant * (kSpareColumns + 1));
}

Spokes::Spokes(const SystemGeometry& geometry) : geometry_(geometry) {
  double widest = 0;
  for (const DetectorFromVoxel& view : geometry.views) {
    const auto [low, high] = shadow_of(geometry, view);
    widest = std::max(widest, high - low);
  }
  length_ = Index{2} * cv::getOptimalDFTSize(static_cast<int>(widest / 2 + 1 + kSpareColumns));
  const auto length = static_cast<double>(length_);
  for (Index wave = 0; wave < std::llround(kFadeEnd * length); ++wave) {
    const double cycles = static_cast<double>(wave) / length;
    const double faded = std::max((cycles - kFadeBegin) / (kFadeEnd - kFadeBegin), 0.0);
    response_.push_back(static_cast<float>(std::pow(sinc(cycles) * std::cos(kPi / 2 * faded), 2) / length));
  }
}

Index Spokes::first_column(const DetectorFromVoxel& view, double z) const {
  const auto [low, high] = shadow_of(geometry_, view);
  return std::llround((low + high) / 2 + view.column.slope.z * z) - length_ / 2;
}

void Spokes::sample_row(const DetectorFromVoxel& view, const ViewRows& rows, double z, float* out) const {
  const Index first = first_column(view, z);
  const auto [low, high] = shadow_of(geometry_, view);
  const Range shadow{std::llround(low + view.column.slope.z * z) - kSpareColumns,
                     std::llround(high + view.column.slope.z * z) + kSpareColumns};
  const Range columns = Range{0, length_}.shifted(first) & shadow & Range{0, geometry_.columns};
  const double slant = slant_of(view);
  const double first_row = view.row.at({0, 0, z}) - slant * view.column.at({0, 0, z});
  const Range held = rows.rows & Range{0, geometry_.rows};
  std::fill_n(out, length_, 0.0F);
  // A stretch of columns at a time, all between the same two rows.
  for (Index begin = columns.begin, end = 0; begin < columns.end; begin = end) {
    const double start = first_row + slant * static_cast<double>(begin);
    const double above = std::floor(start);
    const double within = slant != 0 ? (above + (slant > 0 ? 1 : 0) - start) / slant : kMaxSide;
    end = std::min(begin + 1 + static_cast<Index>(std::min<double>(within, kMaxSide)), columns.end);
    for (const int side : {0, 1}) {
      const Index row = std::llround(above) + side;
      if (!held.contains(row)) continue;
      const float* pixels = rows.pixels + (row - rows.rows.begin) * geometry_.columns + begin;
      const auto share = static_cast<float>(side == 0 ? 1 - (start - above) : start - above);
      const auto change = static_cast<float>(side == 0 ? -slant : slant);
      float* to = out + (begin - first);
      for (int i = 0; i < static_cast<int>(end - begin); ++i)
        to[i] += (share + change * static_cast<float>(i)) * pixels[i];
    }
  }
}

void Spokes::make(Index number, const ViewRows& rows, Range slices, double weight, float* spokes, Index pitch) const {
  const DetectorFromVoxel& view = geometry_.views[number];
  const Grid& grid = geometry_.grid;
  const auto height = [&](Index slice) { return static_cast<double>(slices.begin + slice) - grid.middle(2); };
  // OpenCV leaves out the first wave's imaginary part, so each row is transformed one float further on.
  cv::Mat1f all(static_cast<int>(slices.size()), static_cast<int>(length_), spokes + 1, pitch * kFloatBytes);
  for (int slice = 0; slice < all.rows; ++slice) sample_row(view, rows, height(slice), all[slice]);
  cv::dft(all, all, cv::DFT_ROWS);

  // The waves are counted from the image's middle voxel.
  std::vector<Complex> turns(length_ / 2 + 1);
  double last_origin = std::numeric_limits<double>::quiet_NaN();
  const auto middle = [&](int axis) {
    return std::floor(static_cast<double>(grid.size[axis]) / 2) - grid.middle(axis);
  };
  for (Index slice = 0; slice < slices.size(); ++slice) {
    const double origin =
        view.column.at({middle(0), middle(1), height(slice)}) - static_cast<double>(first_column(view, height(slice)));
    if (origin != last_origin) {
      const std::complex<double> step = std::polar(1.0, 2 * kPi * origin / static_cast<double>(length_));
      std::complex<double> turn = weight * view.weight;
      for (Complex& each : turns) each = Complex(std::exchange(turn, turn * step));
      last_origin = origin;
    }
    float* spoke = spokes + slice * pitch;
    spoke[0] = std::exchange(spoke[1], 0);
    spoke[length_ + 1] = 0;
    for (Index i = 0; i < std::ssize(turns); ++i) {
      const float real = spoke[2 * i];
      spoke[2 * i] = real * turns[i].real() - spoke[2 * i + 1] * turns[i].imag();
      spoke[2 * i + 1] = real * turns[i].imag() + spoke[2 * i + 1] * turns[i].real();
    }
    spoke[length_ + 2] = static_cast<float>(std::cos(2 * kPi * origin));
    spoke[length_ + 3] = static_cast<float>(std::sin(2 * kPi * origin));
  }
}

}  // namespace tomonest::gridding
