#include <gtest/gtest.h>

#include <algorithm>

#include "reconstruction/device/cpu/back_end.hpp"
#include "reconstruction/operators/pipeline.hpp"
#include "reconstruction/operators/planner.hpp"
#include "reconstruction/views/stages.hpp"
#include "tests/support/parts.hpp"

namespace tomonest::test {
namespace {

TEST(Parts, OfTheCpuAllocateWhatTheyState) {
  const LargeScan scan;
  DeepSink sink;
  for (const Capacity& capacity :
       {Capacity{.views = 1, .rows = 30, .slices = 1},
        Capacity{.views = 77, .rows = 410, .slices = 48, .slab_buffers = 2, .readers = 9, .writers = 3}}) {
    const auto expect_truthful = [&](const char* name, Part& part) {
      const Index before = mapped_bytes();
      part.allocate(capacity, nullptr);
      const Index taken = mapped_bytes() - before;
      // Each of up to four buffers is rounded up to a page.
      EXPECT_NEAR(taken, part.memory(capacity).host, 4 * sysconf(_SC_PAGESIZE)) << name;
      EXPECT_EQ(part.memory(capacity).gpu, 0) << name;
    };
    expect_truthful("projector", *projector_for(scan.setup.geometry, {}, Sampling::exact));
    expect_truthful("row filter", *cpu::make_row_filter(scan.prepared.calibration(), scan.setup.filter));
    expect_truthful("loader", *cpu::make_loader(scan));
    expect_truthful("writer", *cpu::make_writer(sink, scan.rig.grid));
  }
}

/// Adds to each pixel those three rows above and below it, and those of the two views before and after.
class Smear : public ViewStage {
 public:
  explicit Smear(StackShape shape) : shape_(shape) {}

  Index columns() const override { return shape_.columns; }
  Range rows_needed(Range rows) const override { return Range{rows.begin - 3, rows.end + 3} & Range{0, shape_.rows}; }
  Index neighbours() const override { return 2; }
  Memory memory(const Capacity& /*capacity*/) const override { return {}; }
  double seconds(const Capacity& /*capacity*/) const override { return 0; }
  void allocate(const Capacity& /*capacity*/, DeviceStream /*stream*/) override {}

  void apply(const Slab& /*slab*/, const Views& in, const Views& out) override {
    for (Index view = out.windows.views.begin; view < out.windows.views.end; ++view) {
      const Range rows = out.windows.of(view);
      for (Index i = 0; i < rows.size() * shape_.columns; ++i) {
        const Index row = rows.begin + i / shape_.columns;
        const auto at = [&](Index v, Index r) { return pixel(in, v, r, i % shape_.columns); };
        out.start_of<float>(view)[i] = at(view - 2, row) + at(view + 2, row) + at(view, row - 3) + at(view, row + 3);
      }
    }
  }

 private:
  /// 0 off the scan, and NaN if the sweep did not bring it.
  float pixel(const Views& in, Index view, Index row, Index column) const {
    if (view < 0 || view >= shape_.views || row < 0 || row >= shape_.rows) return 0;
    if (!in.windows.views.contains(view) || !in.windows.of(view).contains(row)) return NAN;
    return in.start_of<float>(view)[(row - in.windows.of(view).begin) * in.row_step + column];
  }

  StackShape shape_;
};

TEST(Sweep, BringsEachStageTheRowsAndTheNeighboursThatItAsksFor) {
  Rig rig;
  rig.geometry.roll_deg = 3;  // the windows then move from view to view
  rig.grid = {.size = {40, 50, 33}, .voxel_mm = {0.5, 0.5, 0.5}, .center_mm = {6, 0, 1}};
  const StackShape shape{.columns = rig.columns, .rows = rig.rows, .views = 180};
  const std::vector<float> noise = white_noise(shape.columns * shape.rows * shape.views);
  const ArraySource source(noise.data(), shape);
  const Request request = rig.request();
  Fbp fbp = fbp_for(request, source);
  const FbpSetup& setup = fbp.setup();

  std::vector<float> smeared = noise;
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<float> before = smeared;
    const auto whole = [&](std::vector<float>& pixels) {
      return Views{.windows = {{0, shape.views}, std::vector(shape.views, Range{0, shape.rows})},
                   .pixels = reinterpret_cast<std::byte*>(pixels.data()),
                   .view_bytes = shape.rows * shape.row_bytes(),
                   .row_step = shape.columns};
    };
    Smear(shape).apply({}, whole(before), whole(smeared));
  }
  std::vector<float> expected(rig.grid.voxels());
  ArraySink direct(expected.data(), rig.grid);
  const ArraySource smeared_source(smeared.data(), shape);
  ASSERT_TRUE(fbp.switch_to(fbp.scan().through(smeared_source)));
  fbp.apply(direct, fbp.plan(direct));

  std::vector<float> voxels(expected.size());
  ArraySink sink(voxels.data(), rig.grid);
  const std::unique_ptr<ComputeDevice> device = make_device({});
  const Observer nobody;
  const auto make_pipeline = [&] {
    ViewStages stages;
    stages.push_back(std::make_unique<Smear>(shape));
    stages.push_back(std::make_unique<Smear>(shape));
    stages.push_back(cpu::make_row_filter(fbp.scan().calibration(), setup.filter));
    ViewReader reader(*device, device->make_loader(source), std::move(stages), shape.views);
    std::unique_ptr<Projector> projector = projector_for(setup.geometry, {}, Sampling::exact);
    projector->set_scale({.applied = setup.filter.sizes.weights.scale});
    return std::make_unique<Pipeline>(setup.geometry, std::move(reader), std::move(projector),
                                      device->make_writer(sink, rig.grid));
  };
  for (const auto& [depth, budget] : {std::pair{33, kGiB}, {5, kMiB}}) {
    const Plan plan = plan_sweep(*make_pipeline(), {}, {}, {.host_memory = budget}, {.depth = depth});
    std::fill(voxels.begin(), voxels.end(), NAN);
    sweep(std::array{make_pipeline().get()}, plan, plan.slabs, {0, shape.views}, nobody);
    EXPECT_TRUE(voxels == expected) << depth << " slices, " << plan.batch << " views";

    const std::unique_ptr<Pipeline> pipeline = make_pipeline();
    const Index before = mapped_bytes();
    pipeline->allocate(plan);
    EXPECT_NEAR(mapped_bytes() - before, plan.bytes.host, 8 * sysconf(_SC_PAGESIZE));
  }
}

}  // namespace

}  // namespace tomonest::test
