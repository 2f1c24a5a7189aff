#include "reconstruction/projectors/gridding/slice_transform.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <opencv2/core.hpp>

namespace tomonest::gridding {
namespace {

/// A band stays in a core's own cache.
constexpr Index kBandRows = 32;
/// The columns of a strip, which are a line of the cache.
constexpr Index kStripColumns = 16;
/// The cells before a sample's own that it is spread over.
constexpr int kBefore = kWidth / 2 - 1;

/// The floats of a band's row. It has room for what is spread past its ends.
Index band_pitch(Index cells) { return 2 * (cells + kWidth); }

/// Adds a sample to a square of cells.
void spread(Complex sample, const std::array<float, 8>& across, const std::array<float, 8>& down, float* cells,
            Index pitch) {
  std::array<float, std::size_t{2} * kWidth> row{};
  for (Index i = 0; i < kWidth; ++i) {
    row[2 * i] = across[i] * sample.real();
    row[2 * i + 1] = across[i] * sample.imag();
  }
  for (Index j = 0; j < kWidth; ++j) {
#pragma omp simd
    for (int i = 0; i < 2 * kWidth; ++i) cells[j * pitch + i] += down[j] * row[i];
  }
}

}  // namespace

SliceTransform::SliceTransform(const SystemGeometry& geometry, const Spokes& spokes)
    : geometry_(geometry), spokes_(spokes), x_(geometry.grid.size[0]), y_(geometry.grid.size[1]) {}

Index SliceTransform::between_floats(const Grid& grid) { return grid.size[0] * Axis::cells_for(grid.size[1]); }

Index SliceTransform::band_floats(const Grid& grid) {
  return (kBandRows + Index{2} * kWidth) * band_pitch(Axis::cells_for(grid.size[0]));
}

Index SliceTransform::bands() const { return ceil_div(y_.cells() / 2 + 1, kBandRows); }
Index SliceTransform::strips() const { return ceil_div(x_.voxels(), kStripColumns); }

void SliceTransform::spread_spoke(Index view, const float* spoke, Range rows, float* scratch) const {
  // Neighbours share cells, and each would wait for the last one's stores. Waves this far apart do not.
  constexpr Index kStride = 4;
  const Index pitch = band_pitch(x_.cells());
  const auto cells = static_cast<double>(y_.cells());
  const auto reach = static_cast<double>(spokes_.reach());
  // Waves are counted in the direction in which the spoke rises.
  const Index sense = spokes_.step(view).y < 0 ? -1 : 1;
  const Vec3 step = static_cast<double>(sense) * spokes_.step(view);
  const double rise = std::max(step.y * cells, 1e-12);
  // The spectrum of voxels repeats with each cycle a voxel, as these 64 bits after the point do.
  const auto run = static_cast<std::uint64_t>(std::ldexp(step.x - std::floor(step.x), 63)) * 2;
  // Samples between these rows reach the band.
  const double low = static_cast<double>(rows.begin) - kWidth / 2.0;
  const double high = static_cast<double>(rows.end - 1) + kWidth / 2.0;
  const Range laps{std::llround(std::ceil((-reach * rise - high) / cells)),
                   std::llround(std::floor((reach * rise - low) / cells)) + 1};
  for (Index number = laps.begin; number < laps.end; ++number) {
    const double lap = static_cast<double>(number) * cells;
    const auto first = static_cast<Index>(std::max(std::ceil((lap + low) / rise), -reach));
    const auto last = static_cast<Index>(std::min(std::floor((lap + high) / rise), reach));
    for (Index start = first; start < first + kStride; ++start) {
      for (Index wave = start; wave <= last; wave += kStride) {
        const std::uint64_t x = (static_cast<std::uint64_t>(wave) * run >> 32) * x_.cells();
        const double y = static_cast<double>(wave) * rise - lap - low;
        const auto row = static_cast<Index>(y);
        spread(spokes_.wave(spoke, sense * wave), x_.weights(static_cast<float>(x & 0xFFFFFFFF) * 0x1p-32F),
               y_.weights(static_cast<float>(y - static_cast<double>(row))),
               scratch + row * pitch + 2 * static_cast<Index>(x >> 32), pitch);
      }
    }
  }
}

void SliceTransform::spread_band(Index band, const float* spokes, float* scratch, float* between) const {
  const Range rows = Range{0, kBandRows}.shifted(band * kBandRows) & Range{0, y_.cells() / 2 + 1};
  const Index pitch = band_pitch(x_.cells());
  std::fill_n(scratch, band_floats(geometry_.grid), 0.0F);
  for (Index view = 0; view < spokes_.count(); ++view)
    spread_spoke(view, spokes + view * spokes_.floats(), rows, scratch);

  auto* origin = reinterpret_cast<cv::Vec2f*>(scratch + (kWidth - 1) * pitch) + kBefore;
  cv::Mat2f own(static_cast<int>(rows.size()), static_cast<int>(x_.cells()), origin, pitch * kFloatBytes);
  for (int row = 0; row < own.rows; ++row) {
    cv::Vec2f* cells = own[row];
    for (int i = -kBefore; i < 0; ++i) cells[own.cols + i] += cells[i];
    for (int i = 0; i < kWidth / 2; ++i) cells[i] += cells[own.cols + i];
  }
  cv::dft(own, own, cv::DFT_ROWS | cv::DFT_INVERSE);

  // A column is stored as OpenCV wants the spectrum of real numbers: its first and last wave have no imaginary part.
  for (Index x = 0; x < x_.voxels(); ++x) {
    float* column = between + x * y_.cells();
    for (Index row = rows.begin; row < rows.end; ++row) {
      const cv::Vec2f value = own[static_cast<int>(row - rows.begin)][x_.place_of(x)];
      column[std::max<Index>(2 * row - 1, 0)] = value[0];
      if (row > 0 && 2 * row < y_.cells()) column[2 * row] = value[1];
    }
  }
}

void SliceTransform::add_strip(Index strip, float* between, float* voxels) const {
  const Range xs = Range{0, kStripColumns}.shifted(strip * kStripColumns) & Range{0, x_.voxels()};
  cv::Mat1f columns(static_cast<int>(xs.size()), static_cast<int>(y_.cells()), between + xs.begin * y_.cells());
  cv::dft(columns, columns, cv::DFT_ROWS | cv::DFT_INVERSE | cv::DFT_REAL_OUTPUT);
  const VoxelMask& mask = geometry_.mask;
  for (Index y = 0; y < y_.voxels(); ++y) {
    const bool all_inside = mask.contains(xs.begin, y) && mask.contains(xs.end - 1, y);
    for (Index x = xs.begin; x < xs.end; ++x) {
      if (all_inside || mask.contains(x, y))
        voxels[y * x_.voxels() + x] += x_.gain(x) * y_.gain(y) * between[x * y_.cells() + y_.place_of(y)];
    }
  }
}

}  // namespace tomonest::gridding
