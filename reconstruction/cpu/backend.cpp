#include "reconstruction/cpu/backend.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "reconstruction/cpu/backproject.hpp"
#include "reconstruction/cpu/filter.hpp"
#include "reconstruction/host_buffer.hpp"

namespace tomonest::cpu {
namespace {

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(const Workload& work)
      : work_(work), readers_(work.plan.readers), slabs_(work.plan.slab_buffers) {}

  void begin(const Slab& slab) override {
    // Fresh buffers are zero, as the sums and the views' borders must be.
    filtered_ = {};
    filtered_ = HostBuffer(work_.plan.batch * view_floats(slab) * kFloatBytes);
    slabs_[slab.buffer] = HostBuffer(work_.box_of(slab).count() * kFloatBytes);
  }

  void add(const Slab& slab, Range views) override {
    const Problem& problem = work_.problem;
    const Stopwatch filtering;
    std::atomic<Index> repaired = 0;
    std::vector<double> reading(readers_.size());
    parallel_lanes(views.size(), work_.plan.readers, [&](Index i, int lane) {
      const Index view = views.begin + i;
      const Range window = slab.footprint.window(view);
      const Stopwatch watch;
      readers_[lane].read(work_.source, view, problem.calibration.layout.raw_rows(window));
      reading[lane] += watch.seconds();
      repaired += filter_view(problem, readers_[lane], view, window, slab.counted_rows[view],
                              filtered_.data<float>() + i * view_floats(slab));
    });
    const double read_seconds = *std::max_element(reading.begin(), reading.end());
    tally_.read_seconds += read_seconds;
    tally_.filter_seconds += filtering.seconds() - read_seconds;
    tally_.repaired_pixels += repaired;

    const Stopwatch summing;
    backproject(problem.projector, {filtered_.data<float>(), views, &slab.footprint}, work_.box_of(slab),
                slabs_[slab.buffer].data<float>(), work_.observer);
    tally_.backproject_seconds += summing.seconds();
  }

  void end(const Slab& /*slab*/) override {}

  void drain(const Slab& slab) override {
    const Stopwatch watch;
    const Box box = work_.box_of(slab);
    const Tiling pieces(box, work_.sink.piece());
    const HostBuffer voxels = std::move(slabs_[slab.buffer]);
    std::vector<std::vector<float>> gathered(work_.plan.writers);
    parallel_lanes(pieces.count(), work_.plan.writers, [&](Index i, int lane) {
      const Box piece = pieces[i];
      const auto slice = [&](Index z) { return voxels.data<float>() + box.offset(0, piece.y.begin, z); };
      if (piece.z.size() == 1) return work_.sink.write(piece, slice(piece.z.begin));
      gathered[lane].clear();
      gathered[lane].reserve(piece.count());
      for (Index z = piece.z.begin; z < piece.z.end; ++z) {
        gathered[lane].insert(gathered[lane].end(), slice(z), slice(z) + piece.x.size() * piece.y.size());
      }
      work_.sink.write(piece, gathered[lane].data());
    });
    tally_.write_seconds += watch.seconds();
  }

  Tally tally() override { return tally_; }

 private:
  Index view_floats(const Slab& slab) const {
    return ViewLayout{work_.problem.projector.columns, slab.footprint.rows}.floats();
  }

  const Workload& work_;
  std::vector<RawRows> readers_;
  HostBuffer filtered_;
  std::vector<HostBuffer> slabs_;
  Tally tally_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Workload& work) { return std::make_unique<CpuBackend>(work); }

}  // namespace tomonest::cpu
