#include "reconstruction/methods/metal/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "reconstruction/core/kept_source.hpp"
#include "reconstruction/methods/iterative/domain.hpp"
#include "reconstruction/methods/metal/prior.hpp"
#include "reconstruction/operators/quiet_fbp.hpp"
#include "reconstruction/projectors/chooser.hpp"
#include "reconstruction/views/binned_views.hpp"

namespace tomonest {
namespace {

/// In voxels. The detector's blur carries the shadow so far past the threshold.
constexpr Index kShadowMargin = 1;
constexpr Index kMostPriorVoxels = Index{1} << 23;
/// Of the sample's volume, and of its mass. With more metal, or less else, the rays that miss it are too few.
constexpr double kMostMetalVolume = 0.25;
constexpr double kLeastOtherMass = 0.05;

class MetalSink : public VolumeSink {
 public:
  /// It keeps what lies within the mask, in at most `room` bytes.
  MetalSink(MetalVoxels& metal, VoxelMask mask, double threshold, Index room)
      : metal_(metal), mask_(mask), threshold_(static_cast<float>(threshold)), room_(room) {}

  CellShape piece() const override { return band_of_rows(metal_.grid()); }
  Index held_bytes() const override { return room_; }
  void write(const Box& box, const float* voxels) override {
    if (!is_full()) kept_ += metal_.add(box, voxels, threshold_, mask_);
  }
  bool is_full() const { return kept_ > room_; }

 private:
  MetalVoxels& metal_;
  VoxelMask mask_;
  float threshold_;
  Index room_;
  std::atomic<Index> kept_ = 0;
};

/// The steepest rise of the rays that reach the volume.
double steepest_ray(const FieldOfView& field, const Grid& wanted) {
  const Orbit& orbit = field.orbit;
  const View& view = field.scan.views[0];
  const double leaning = std::abs(std::tan(orbit.tilt)) + std::abs(unit(view.column_step).z);
  if (orbit.beam == Beam::parallel) return leaning;
  const double half_height = orbit.pixel_height_mm * static_cast<double>(field.scan.rows) / 2;
  if (field.helix || orbit.is_laminography()) return leaning + half_height / orbit.radius_mm;
  const double farthest = std::abs(wanted.center_mm.z - view.source.z) + (wanted.middle(2) + 0.5) * wanted.voxel_mm.z;
  return leaning + farthest / (orbit.radius_mm - field.redundancy.field_radius_mm);
}

/// What the metal may take of the host, and the coarse views too.
Index spare_bytes(const MetalSearch& search) {
  return Budgets{.host_memory = search.settings.host_memory}.allowed(search.target, search.assignment).host / 4;
}

/// Returns false if a quarter of the field is metal.
bool collect(MetalVoxels& metal, const PreparedScan& scan, const FieldOfView& whole, double threshold,
             const MetalSearch& search) {
  const Grid& grid = metal.grid();
  const Index most = std::max(grid.voxels() * kFloatBytes / 4, kMiB);
  const Index room = std::min(most, spare_bytes(search));
  MetalSink sink(metal, field_mask(whole, grid), threshold, room);
  quiet_fbp(scan, grid, search.settings, search.target, sink, search.assignment, search.observer);
  if (sink.is_full() && room < most) {
    throw InputError("corrections.metal",
                     fmt::format("the voxels that count as metal take over {}, a quarter of host_memory. Raise that, "
                                 "or set corrections.metal higher or off",
                                 format_bytes(room)));
  }
  return !sink.is_full();
}

double volume_of(const Grid& grid) { return grid.voxel_mm.x * grid.voxel_mm.y * grid.voxel_mm.z; }

}  // namespace

Settings metal_settings(const Settings& job, const FieldOfView& whole) {
  const Orbit& orbit = whole.orbit;
  const bool is_fbp = job.method == Method::fbp;
  // Metal in the rims that only some views see casts its shadow too. But no unmasked corner may reach the source.
  const bool is_wide = orbit.beam == Beam::cone && whole.grid.farthest_from(orbit.axis) > 0.9 * orbit.radius_mm;
  return {.filter = is_fbp ? job.filter : Filter::ramp,
          .cutoff = is_fbp ? job.cutoff : 1,
          .redundancy = whole.redundancy.kind,
          .mask = is_wide,
          .launch = repeatable(job.launch),
          // Strips are for a volume that they suit, and `auto` knows which do.
          .sampling =
              job.sampling == Sampling::strips || is_for_cpu_alone(job.sampling) ? Sampling::automatic : job.sampling,
          .gpu_memory = job.gpu_memory,
          .host_memory = job.host_memory};
}

Grid metal_grid(const FieldOfView& whole, const Grid& wanted) {
  constexpr std::array kAboutAPixel{0.66, 1.5};
  constexpr double kSpareSlices = 3;
  const Grid& usual = whole.grid;
  Grid grid = wanted;
  for (int axis = 0; axis < 3; ++axis) {
    const double pixels = wanted.voxel_mm[axis] / usual.voxel_mm[axis];
    if (pixels < kAboutAPixel[0] || pixels > kAboutAPixel[1]) grid = usual;
  }
  const double beyond =
      2 * whole.redundancy.field_radius_mm * steepest_ray(whole, wanted) + kSpareSlices * grid.voxel_mm.z;
  for (int axis = 0; axis < 3; ++axis) {
    const auto last_of = [axis](const Grid& of) { return of.position(axis, 2 * of.middle(axis)); };
    double low = usual.position(axis, 0);
    double high = last_of(usual);
    if (axis == 2) {
      std::tie(low, high) = std::pair{std::clamp(wanted.position(2, 0) - beyond, low, high),
                                      std::clamp(last_of(wanted) + beyond, low, high)};
    }
    // A lattice that is shifted against the usual one must not reach past it.
    const double inward = std::min(0.499 * grid.voxel_mm[axis], (high - low) / 2);
    span(grid, axis, low + inward, high - inward);
  }
  return grid;
}

FoundMetal find_metal(const PreparedScan& scan, const FieldOfView& whole, const Grid& grid, double threshold,
                      const MetalSearch& search) {
  FoundMetal found{.voxels = MetalVoxels(grid)};
  if (!collect(found.voxels, scan, whole, threshold, search) || found.voxels.count() == 0) return found;

  const Index binning = binning_within(grid, kMostPriorVoxels);
  const BinnedViews views(scan, whole, binning);
  const StackShape shape = views.shape();
  const bool has_room = shape.views * shape.rows * shape.row_bytes() < spare_bytes(search);
  const KeptSource kept(views, has_room ? shape.views : 0, {0, shape.rows});
  const PreparedScan coarse(kept, views.scan(), views.corrections(), search.observer);
  MetalModel model{.mask = std::make_shared<MetalMask>(found.voxels, kShadowMargin + binning / 2),
                   .prior = std::make_shared<PriorVolume>(PriorVolume{.grid = binned_grid(grid, binning), .floor = 1}),
                   .held_bytes = found.voxels.bytes()};
  for (int round = 0; round < search.prior_rounds; ++round) {
    MadePrior made = make_prior(coarse.without(model), whole, model.prior->grid, threshold, search);
    const double voxel = volume_of(made.volume.grid) / volume_of(grid);
    if (static_cast<double>(found.voxels.count()) > kMostMetalVolume * voxel * static_cast<double>(made.filled) ||
        voxel * made.sum < kLeastOtherMass * found.voxels.sum())
      return found;
    found.level = made.level;
    model.prior = std::make_shared<PriorVolume>(std::move(made.volume));
  }
  if (binning > 1) model.mask = std::make_shared<MetalMask>(found.voxels, kShadowMargin);
  found.model = std::move(model);
  return found;
}

}  // namespace tomonest
