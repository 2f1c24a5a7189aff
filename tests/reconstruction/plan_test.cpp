#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "reconstruction/device/gpu.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

/// A job that is planned but never run, so its projections are all one view and its volume is nowhere.
class Planning : public testing::Test, public ProjectionSource {
 public:
  StackShape shape() const override { return {.columns = kSide, .rows = kSide / 2, .views = 720}; }
  void read(Index /*view*/, Range rows, void* out) const override {
    std::fill_n(static_cast<float*>(out), rows.size() * kSide, 1.0F);
  }

  /// The CPU, and each of a GPU's samplings. Planning for a GPU needs none, but it does need a build with CUDA.
  static std::vector<Target> targets() {
    std::vector<Target> all{Target{}};
    if (cuda_build().empty()) return all;
    for (const Sampling sampling : {Sampling::strips, Sampling::packed, Sampling::bilinear, Sampling::exact}) {
      all.push_back({.device = Device::cuda, .gpus = {0, 0}, .sampling = sampling});
    }
    return all;
  }

  Fbp fbp_on(const Target& target) {
    request.settings.sampling = target.sampling;
    return fbp_for(request, *this, target);
  }

  Plan plan(const Target& target, Index budget) {
    request.settings.host_memory = budget;
    request.settings.gpu_memory = budget;
    return fbp_on(target).plan(sink);
  }

  /// By what the parts state, for one worker that does every slab and writes nothing.
  double seconds(Plan plan) {
    const Fbp fbp = fbp_on(plan.target);
    const std::unique_ptr<ComputeDevice> device = make_device(plan.target.info(0));
    const std::unique_ptr<Pipeline> pipeline = fbp.make_pipeline(*device, *this, sink).pipeline;
    const Index batch = plan.batch;
    double total = 0;
    for (const Range slab : plan.slabs) {
      plan.depth = slab.size();
      for (Index first = 0; first < shape().views; first += batch) {
        plan.batch = std::min(batch, shape().views - first);
        total += pipeline->batch_seconds(plan);
      }
    }
    return total;
  }

  static constexpr Index kSide = 256;
  Rig rig{.geometry = {.source_to_axis_mm = 800, .source_to_detector_mm = 800, .angles_deg = even_angles(720, 0, 0.5)},
          .columns = kSide,
          .rows = kSide / 2,
          .grid = {.size = {kSide, kSide, kSide / 2}}};
  Request request = rig.request();
  ArraySink sink{nullptr, rig.grid};
};

TEST_F(Planning, StaysInsideBothBudgetsAndTakesEachSliceOnce) {
  for (const Target& target : targets()) {
    for (const Index budget : {72 * kMiB, 100 * kMiB, kGiB}) {
      const Plan made = plan(target, budget);
      EXPECT_LE(std::max(made.bytes.host, 2 * made.bytes.gpu), budget);
      const auto follow = [](Index next, Range slab) { return slab.begin == next ? slab.end : -1; };
      EXPECT_EQ(std::accumulate(made.slabs.begin(), made.slabs.end(), Index{0}, follow), kSide / 2);
    }
  }
}

TEST_F(Planning, NamesTheLeastBudgetThatWorks) {
  for (const Target& target : targets()) {
    for (Index* budget : {&request.settings.host_memory, &request.settings.gpu_memory}) {
      if (target.device == Device::cpu && budget == &request.settings.gpu_memory) continue;
      const auto with = [&](Index bytes) {
        request.settings.host_memory = kGiB;
        request.settings.gpu_memory = kGiB;
        *budget = bytes;
        return refusal([&] { fbp_on(target).plan(sink); });
      };
      const std::string message = with(1);
      const Index least = parse_bytes(message.substr(message.find("at least ") + 9));
      EXPECT_EQ(with(least), "nothing was thrown");
      EXPECT_NE(with(least - kMiB + (least == kMiB ? 1 : 0)), "nothing was thrown");
    }
  }
}

TEST_F(Planning, ABudgetThatJustHoldsTheVolumeStillGetsALargeBatch) {
  const Plan tight = plan({}, rig.grid.voxels() * kFloatBytes + kMiB);
  EXPECT_GT(tight.slabs.size(), 1);
  EXPECT_GE(tight.batch, plan({}, 24 * kMiB).batch / 2);
  EXPECT_EQ(plan({}, kGiB).slabs.size(), 1);
}

TEST_F(Planning, AGpuWithRoomReadsEachRowOnce) {
  if (cuda_build().empty()) GTEST_SKIP() << "built without CUDA";
  const auto bytes_to_read = [&](Index budget) {
    request.settings.host_memory = kGiB;
    request.settings.gpu_memory = budget;
    return fbp_on({.device = Device::cuda, .gpus = {0}}).plan(sink, {.depth = 32}).bytes_to_read;
  };
  const Index stack = shape().views * shape().rows * shape().row_bytes();
  EXPECT_EQ(bytes_to_read(kGiB), stack);
  EXPECT_GT(bytes_to_read(stack), stack);
}

TEST_F(Planning, MoreMemoryIsNeverMuchSlower) {
  for (Target target : targets()) {
    target.gpus.resize(1);
    for (const Kernel kernel : {Kernel::tiles, Kernel::blocks}) {
      if (target.sampling == Sampling::strips && kernel == Kernel::blocks) continue;
      request.settings.launch.kernel = kernel;
      double fastest = INFINITY;
      for (Index budget = 48 * kMiB / (target.device == Device::cpu ? 8 : 1); budget < kGiB; budget += budget / 32) {
        const double time = seconds(plan(target, budget));
        EXPECT_LT(time, 1.5 * fastest) << name_of(target.sampling) << ", " << name_of(kernel) << ", " << budget;
        fastest = std::min(fastest, time);
      }
    }
  }
}

TEST_F(Planning, TheCostFollowsTheSamplingTheKernelAndTheDevice) {
  if (cuda_build().empty()) GTEST_SKIP() << "built without CUDA";
  // With voxels this many, the projector takes longer than the loading that it hides.
  rig.grid = {.size = {4 * kSide, 4 * kSide, kSide / 2}, .voxel_mm = {0.25, 0.25, 1}};
  request = rig.request();
  sink = {nullptr, rig.grid};
  const auto cost = [&](Sampling sampling, Kernel kernel, int multiprocessors) {
    request.settings.launch.kernel = kernel;
    return seconds(plan({.device = Device::cuda, .gpus = {0}, .sampling = sampling, .multiprocessors = multiprocessors},
                        8 * kGiB));
  };
  EXPECT_LT(cost(Sampling::packed, Kernel::tiles, 132), cost(Sampling::bilinear, Kernel::tiles, 132));
  EXPECT_LT(cost(Sampling::bilinear, Kernel::tiles, 132), cost(Sampling::exact, Kernel::tiles, 132));
  EXPECT_LT(cost(Sampling::exact, Kernel::tiles, 132), cost(Sampling::exact, Kernel::tiles, 40));
  EXPECT_LT(cost(Sampling::exact, Kernel::tiles, 132), cost(Sampling::exact, Kernel::blocks, 132));
  EXPECT_LT(cost(Sampling::exact, Kernel::tiles, 132), seconds(plan({}, 8 * kGiB)));
}

}  // namespace

}  // namespace tomonest::test
