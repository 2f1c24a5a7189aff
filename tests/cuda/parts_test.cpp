#include "tests/support/parts.hpp"

#include <fmt/format.h>

#include "reconstruction/device/cuda/back_end.hpp"
#include "reconstruction/views/stages.hpp"
#include "tests/cuda/gpu_test.hpp"

namespace tomonest::test {
namespace {

using Parts = GpuTest;

/// The driver hands out GPU memory in steps of this size, to each buffer.
constexpr Index kStep = 2 * kMiB;
constexpr Capacity kCapacity{.views = 120, .rows = 410, .slices = 48, .slab_buffers = 2, .readers = 16, .writers = 8};

/// `make` is called twice, so that kernels and libraries are loaded before anything is measured. The part may state up
/// to `reserve` that it does not take.
template <class Make>
void expect_truthful(const std::string& name, const Capacity& capacity, Index buffers, Index reserve,
                     const Make& make) {
  make()->allocate(capacity, nullptr);
  const auto part = make();
  const Index free = free_gpu_memory(0);
  part->allocate(capacity, nullptr);
  const Index taken = free - free_gpu_memory(0);
  const Index stated = part->memory(capacity).gpu;
  fmt::print("{}: states {}, takes {}\n", name, format_bytes(stated), format_bytes(taken));
  EXPECT_LE(taken, stated + buffers * kStep) << name;
  EXPECT_GE(taken, stated - reserve - kStep) << name;
}

TEST_F(Parts, ProjectorsAllocateWhatTheyState) {
  const LargeScan scan;
  for (const Sampling sampling : kSamplings) {
    for (const auto& [kernel, views, rows] :
         {std::tuple{Kernel::tiles, 120, 410}, {Kernel::flat, 128, 22}, {Kernel::blocks, 600, 70}}) {
      if (!exists(sampling, kernel)) continue;
      expect_truthful(label(sampling, {kernel}), {.views = views, .rows = rows}, 4, 0, [&, kernel = kernel] {
        return projector_for(scan.setup.geometry, {.device = Device::cuda, .gpus = {0}}, sampling, {kernel});
      });
    }
  }
}

TEST_F(Parts, StagesAllocateWhatTheyState) {
  LargeScan scan;
  scan.rig.geometry.detector = Detector::cylinder;
  Request request = scan.request();
  request.corrections.stripes = true;
  request.corrections.paganin = {.delta_beta = 1e5, .energy_kev = 1, .distance_mm = 1000};
  const Fbp fbp = fbp_for(request, scan);
  const auto stages = [&] { return cuda::make_stages(fbp.scan().calibration(), fbp.setup().steps, {}); };
  ASSERT_EQ(stages().size(), 4);
  for (std::size_t i = 0; i < 4; ++i) {
    // Half of what the phase retrieval states is for work areas, which cuFFT may not take.
    const Index reserve = i == 2 ? stages()[i]->memory(kCapacity).gpu / 2 : 0;
    expect_truthful(fmt::format("stage {}", i), kCapacity, 4, reserve, [&] { return std::move(stages()[i]); });
  }
}

TEST_F(Parts, TheRowFilterAndTheTransfersAllocateWhatTheyState) {
  const LargeScan scan;
  DeepSink sink;
  constexpr Index kFftWorkArea = 16 * kMiB;  // cuFFT takes it for some lengths only
  expect_truthful("row filter", kCapacity, 4, kFftWorkArea,
                  [&] { return cuda::make_row_filter(scan.prepared.calibration(), scan.setup.filter, 600, {}); });
  const auto expect_both = [&](const char* name, const auto& make) {
    expect_truthful(name, kCapacity, 4, 0, make);
    const auto part = make();
    const Index before = resident_bytes();
    part->allocate(kCapacity, nullptr);
    // A writer pins its ring once the GPU has its first slab to work on.
    if constexpr (requires { part->end(Slab{}); }) part->end(Slab{});
    EXPECT_NEAR(resident_bytes() - before, part->memory(kCapacity).host, 4 * kStep) << name;
  };
  expect_both("loader", [&] { return cuda::make_loader(scan, 0); });
  expect_both("writer", [&] { return cuda::make_writer(sink, scan.rig.grid, 0); });
}

}  // namespace

}  // namespace tomonest::test
