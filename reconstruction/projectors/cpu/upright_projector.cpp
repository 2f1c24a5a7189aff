#include <algorithm>
#include <cmath>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/projectors/cpu/backproject.hpp"
#include "reconstruction/projectors/offer.hpp"
#include "reconstruction/projectors/strips/taps.hpp"

namespace tomonest::cpu {

MakeOffer offer_exact;

namespace {

using strips::kPhases;
using strips::kTaps;

/// In pixels. A lean that moves no sample this far is a rounding error.
constexpr double kNegligibleLean = 1e-6;
/// A smaller job takes a core a few seconds, so there is little to save.
constexpr double kLeastUpdates = 1e10;
/// The noise's variance over that of `exact`. With the same noise edges would be sharper, but streaks stronger.
constexpr double kNoise = 0.95;
/// It takes so many views to give each voxel the same blur.
constexpr Index kFewestViews = 64;

/// The columns by which a line along z leans, for each row.
double shear_of(const DetectorFromVoxel& view) { return view.column.slope.z / view.row.slope.z; }

/// Empty if shifting its rows makes each view upright.
std::string why_not_shifted(const SystemGeometry& geometry) {
  if (geometry.is_helical()) return "the scan is a helix";
  for (const DetectorFromVoxel& view : geometry.views) {
    if (std::abs(view.depth.slope.z) * static_cast<double>(geometry.columns * geometry.grid.size[2]) >= kNegligibleLean)
      return "the detector is tilted";
    if (!(std::abs(shear_of(view)) < 1)) return "the detector is rolled by 45 degrees or more";
  }
  return "";
}

/// Shifts each row of a rolled view, so that a line of voxels along z falls on one column. `exact` sums the result.
class UprightProjector : public Projector {
 public:
  UprightProjector(const ProjectorNeeds& needs, const Target& target)
      : real_(needs.geometry),
        stood_(real_),
        taps_(strips::column_taps(kNoise, strips::averaged_noise(real_.averaged.columns, true))) {
    double shear = 0;
    for (const DetectorFromVoxel& view : real_.views) shear = std::max(shear, std::abs(shear_of(view)));
    added_columns_ = static_cast<Index>(shear * static_cast<double>(real_.rows) / 2) + kTaps;
    stood_.columns += 2 * added_columns_;
    for (Index number = 0; number < real_.view_count(); ++number) {
      DetectorFromVoxel& view = stood_.views[number];
      const double own = shear_of(view);
      const double first = first_column(number, 0);
      view.column = {horizontal(view.column.slope - own * view.row.slope - first * view.depth.slope),
                     view.column.at_center - own * view.row.at_center - first * view.depth.at_center};
    }
    exact_ = offer_exact({.geometry = stood_, .observer = needs.observer}, target, nullptr).value().make({});
  }

  Limits limits() const override {
    Limits limits = exact_->limits();
    limits.has_input = false;
    return limits;
  }
  Memory memory(const Capacity& capacity) const override { return exact_->memory(capacity); }
  double seconds(const Capacity& capacity) const override { return exact_->seconds(capacity); }
  void allocate(const Capacity& capacity, DeviceStream stream) override { exact_->allocate(capacity, stream); }

  void backproject(const Slab& slab, const Views& batch, float* voxels) override {
    const Views shifted = exact_->input(batch.windows);
    parallel_for(batch.windows.views.size(),
                 [&](Index i) { shift_view(batch.windows.views.begin + i, batch, shifted); });
    exact_->set_scale(scale_);
    exact_->backproject(slab, shifted, voxels);
  }

 private:
  /// The detector's column under a shifted row's first. As with strips, it lies elsewhere between two pixels in each
  /// view.
  double first_column(Index view, Index row) const {
    return shear_of(real_.views[view]) * (static_cast<double>(row) - static_cast<double>(real_.rows) / 2) -
           static_cast<double>(added_columns_) + strips::column_phase(view);
  }

  /// `padded` is the row amid zeros, with room for the widest shift.
  void shift_row(Index view, Index row, const float* padded, float* out) const {
    const Index place = std::llround(first_column(view, row) * kPhases);
    const Index phase = place & (kPhases - 1);
    const auto taps = taps_[phase];
    const float* first = padded + (place - phase) / kPhases - strips::kTapsBefore;
    const Index columns = stood_.columns;
#pragma omp simd
    for (Index column = 0; column < columns; ++column) {
      float sum = 0;
      for (int i = 0; i < kTaps; ++i) sum += taps[i] * first[column + i];
      out[column] = sum;
    }
  }

  void shift_view(Index view, const Views& in, const Views& out) const {
    // The result is stored column by column, so a line of the cache takes this many rows.
    constexpr Index kRows = 16;
    const Range window = in.windows.of(view);
    const Index border = 2 * added_columns_ + kTaps;
    std::vector<float> padded(real_.columns + 2 * border);
    std::vector<float> rows(kRows * stood_.columns);
    for (const Range some : slabs_of({0, window.size()}, kRows)) {
      for (Index row = some.begin; row < some.end; ++row) {
        std::copy_n(in.start_of<float>(view) + row * real_.columns, real_.columns, &padded[border]);
        shift_row(view, window.begin + row, &padded[border], &rows[(row - some.begin) * stood_.columns]);
      }
      for (Index column = 0; column < stood_.columns; ++column) {
        float* to = out.start_of<float>(view) + column * out.column_step + some.begin;
        for (Index row = 0; row < some.size(); ++row) to[row] = rows[row * stood_.columns + column];
      }
    }
  }

  const SystemGeometry& real_;
  SystemGeometry stood_;
  strips::Taps taps_;
  /// On each side.
  Index added_columns_ = 0;
  std::unique_ptr<Projector> exact_;
};

}  // namespace

std::optional<Offer> offer_upright(const ProjectorNeeds& needs, const Target& target, const Offer* /*rival*/) {
  if (needs.rays != nullptr) return std::nullopt;
  const SystemGeometry& geometry = needs.geometry;
  const std::string why_not = why_not_shifted(geometry);
  if (needs.is_named() && !why_not.empty())
    throw InputError("reconstruction.sampling",
                     "sampling: upright cannot serve this geometry (" + why_not + "); use auto");
  const auto is_rolled = [&](const DetectorFromVoxel& view) {
    return std::abs(view.column.slope.z) * static_cast<double>(geometry.grid.size[2]) > kNegligibleLean;
  };
  const bool gains =
      why_not.empty() && needs.filtered && !is_thin(geometry) && std::ranges::any_of(geometry.views, is_rolled) &&
      geometry.view_count() >= kFewestViews &&
      static_cast<double>(geometry.grid.voxels()) * static_cast<double>(geometry.view_count()) >= kLeastUpdates;
  if (!needs.is_named() && !gains) return std::nullopt;
  return Offer{
      [needs, target](const DeviceInfo& /*device*/) { return std::make_unique<UprightProjector>(needs, target); }};
}

}  // namespace tomonest::cpu
