
#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/projectors/cpu/backproject.hpp"
#include "reconstruction/projectors/cpu/joseph.hpp"
#include "reconstruction/projectors/offer.hpp"

namespace tomonest::cpu {
namespace {

// One core's times, fitted to runs of 256^3 voxels in slabs of 4 to 256 slices and batches of 4 to 128 views.
/// To add one view to one voxel.
constexpr double kUpdateSeconds = 0.7e-9;
/// To find where a line of voxels meets a view.
constexpr double kLineSeconds = 16e-9;
/// To fetch a voxel from the slab before a batch and to put it back after. Neighbours in z lie a slice apart.
constexpr double kRevisitSeconds = 8e-9;

/// Each thread also holds one cell of sums. Like its stack, that is part of the memory that no budget counts.
class CpuBackprojector : public Projector {
 public:
  CpuBackprojector(const SystemGeometry& geometry, const Observer& observer)
      : geometry_(geometry), observer_(observer) {}

  Limits limits() const override { return {.margin = kBilinearMargin, .most_views = kMaxBatch, .has_input = true}; }

  Memory memory(const Capacity& capacity) const override {
    return {.host = capacity.views * ViewLayout{geometry_.columns, capacity.rows}.floats() * kFloatBytes};
  }

  double seconds(const Capacity& capacity) const override {
    const Grid& grid = geometry_.grid;
    const Index voxels = grid.slice_voxels() * capacity.slices;
    const bool thin = is_thin(geometry_);
    const Index lines = thin ? ceil_div(voxels, kThinCell.x) : grid.slice_voxels() * ceil_div(capacity.slices, kCell.z);
    // A vector's lanes do their work whether or not the slab has slices for them.
    const Index updates = thin ? voxels : grid.slice_voxels() * round_up(capacity.slices, vector_lanes());
    const double per_view = kUpdateSeconds * static_cast<double>(updates) + kLineSeconds * static_cast<double>(lines);
    return (per_view * static_cast<double>(capacity.views) + kRevisitSeconds * static_cast<double>(voxels)) / threads_;
  }

  void allocate(const Capacity& capacity, DeviceStream /*stream*/) override {
    views_ = HostBuffer(capacity.views * ViewLayout{geometry_.columns, capacity.rows}.floats() * kFloatBytes);
  }

  Views input(const Windows& windows) override {
    // At another height, the zeros around each view lie elsewhere.
    const Index rows = windows.rows[0].size();
    if (rows != rows_) views_.clear();
    rows_ = rows;
    const ViewLayout layout{.columns = geometry_.columns, .rows = rows};
    return {.windows = windows,
            .pixels = views_.data() + layout.offset(0, 0) * kFloatBytes,
            .view_bytes = layout.floats() * kFloatBytes,
            .row_step = 1,
            .column_step = layout.pitch()};
  }

  void backproject(const Slab& slab, const Views& views, float* voxels) override {
    const Batch batch{.pixels = views_.data<float>(),
                      .views = views.windows.views,
                      .footprint = &slab.footprint,
                      .scale = scale_.applied};
    cpu::backproject(geometry_, batch, geometry_.grid.box_of(slab.slices), voxels, observer_);
  }

 private:
  const SystemGeometry& geometry_;
  const Observer& observer_;
  int threads_ = thread_count();
  HostBuffer views_;
  Index rows_ = 0;
};

}  // namespace

/// Samples exactly, on all threads. From rays, it is Joseph's projector and its transpose.
std::optional<Offer> offer_exact(const ProjectorNeeds& needs, const Target& /*target*/, const Offer* /*rival*/) {
  return Offer{[needs](const DeviceInfo& /*device*/) -> std::unique_ptr<Projector> {
    if (needs.rays != nullptr) return make_joseph(*needs.rays, needs.observer);
    return std::make_unique<CpuBackprojector>(needs.geometry, needs.observer);
  }};
}

}  // namespace tomonest::cpu
