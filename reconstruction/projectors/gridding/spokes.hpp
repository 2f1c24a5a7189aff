#pragma once

#include <complex>
#include <string>
#include <vector>

#include "reconstruction/geometry/system_geometry.hpp"

// In a parallel beam, the spectrum of a view's row is a spoke of its slice's spectrum. docs/sampling.md explains the
// method.
namespace tomonest::gridding {

using Complex = std::complex<float>;

/// Empty if each ray of the scan keeps to one slice.
std::string why_not_level(const SystemGeometry& geometry);

/// The rows that a spoke may take beyond those that its slice falls on. 0 unless the scan is level.
Index margin_of(const SystemGeometry& geometry);

/// A window of one view, as dense rows.
struct ViewRows {
  const float* pixels = nullptr;
  Range rows;
};

/// Where a scan's spokes lie, and how they are made. A spoke is stored as `floats()`: the waves from 0 to the Nyquist
/// frequency, and then the factor that turns their mirror images into the waves beyond it.
class Spokes {
 public:
  /// `geometry` must outlive it.
  explicit Spokes(const SystemGeometry& geometry);

  /// The columns of a view that are transformed: those in the shadow of a slice, and a few more. It is even.
  Index length() const { return length_; }
  Index floats() const { return length_ + 4; }
  /// The last wave that counts.
  Index reach() const { return std::ssize(response_) - 1; }
  Index count() const { return geometry_.view_count(); }

  /// In cycles a voxel, from one wave to the next.
  Vec3 step(Index view) const { return geometry_.views[view].column.slope / static_cast<double>(length_); }

  /// Makes the spokes of view `number` for `slices`, `pitch` floats apart. `weight` multiplies the view's own.
  void make(Index number, const ViewRows& rows, Range slices, double weight, float* spokes, Index pitch) const;

  /// Wave `number` of a stored spoke, from -reach() to reach(), as far as interpolation keeps it.
  Complex wave(const float* spoke, Index number) const {
    const auto* waves = reinterpret_cast<const Complex*>(spoke);
    const Index size = std::abs(number);
    Complex found = waves[std::min(size, length_ - size)];
    if (2 * size > length_) {
      const Complex factor = waves[length_ / 2 + 1];
      found = {factor.real() * found.real() + factor.imag() * found.imag(),
               factor.imag() * found.real() - factor.real() * found.imag()};
    }
    return response_[size] * (number < 0 ? std::conj(found) : found);
  }

 private:
  /// The column that the transform of a slice starts with.
  Index first_column(const DetectorFromVoxel& view, double z) const;
  void sample_row(const DetectorFromVoxel& view, const ViewRows& rows, double z, float* out) const;

  const SystemGeometry& geometry_;
  Index length_ = 0;
  std::vector<float> response_;
};

}  // namespace tomonest::gridding
