#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "reconstruction/core/encoding.hpp"
#include "reconstruction/core/parallel.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

/// Stands for images that are compressed whole, and counts how often they are decoded, and on which threads.
class CodedSource : public ArraySource {
 public:
  using ArraySource::ArraySource;

  Index coded_rows() const override { return shape().rows; }
  void read(Index view, Range rows, void* out) const override {
    ++reads;
    most_threads = std::max(most_threads.load(), thread_count());
    ArraySource::read(view, rows, out);
  }

  mutable std::atomic<Index> reads = 0;
  mutable std::atomic<int> most_threads = 0;
};

TEST(KeptViews, AreDecodedOnceWithinTheBudgetAndChangeNoByte) {
  const Rig rig;
  const std::vector<float> projections = rig.projections(1);
  const std::vector<float> whole = fdk(rig.request(), projections).voxels;
  const CodedSource source(projections.data(), {rig.columns, rig.rows, 180});
  Request request = rig.request();
  std::vector<float> voxels(whole.size());
  ArraySink sink(voxels.data(), rig.grid);
  const auto decodes = [&](Index budget) {
    request.settings.host_memory = budget;
    Fbp fbp = fbp_for(request, source);
    const Plan plan = fbp.plan(sink, {.depth = 8});
    EXPECT_LE(plan.bytes.host, budget);
    source.reads = 0;
    fbp.apply(sink, plan);
    EXPECT_TRUE(voxels == whole);
    return source.reads.load();
  };
  EXPECT_EQ(decodes(kGiB), 180);
  EXPECT_GT(decodes(2 * kMiB), 2 * 180);
}

TEST(Threads, TheSettingHoldsWhileTheJobRuns) {
  const Rig rig;
  const std::vector<float> projections = rig.projections(1);
  const CodedSource source(projections.data(), {rig.columns, rig.rows, 180});
  std::vector<float> voxels(rig.grid.voxels());
  ArraySink sink(voxels.data(), rig.grid);
  Request request = rig.request();
  const int before = thread_count();
  request.settings.threads = 1;
  fdk(request, source, sink);
  EXPECT_EQ(source.most_threads, 1);
  EXPECT_EQ(thread_count(), before);
  EXPECT_TRUE(voxels == fdk(rig.request(), projections).voxels);

  const std::shared_ptr<void> limit = limit_threads(1);
  std::mutex mutex;
  std::set<std::thread::id> threads;
  parallel_for(200, [&](Index /*i*/) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    const std::scoped_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
  });
  EXPECT_EQ(threads.size(), 1);
}

TEST(Encoding, RoundsHalvesToEvenAndCountsWhatItClips) {
  const std::vector<float> voxels{-1e30F, -0.8F, -0.75F, 0.25F, 0.75F, 127.2F, 127.25F, 1e30F};
  std::vector<std::uint8_t> stored(voxels.size());
  const Encoding encoding{.type = PixelType::uint8, .gain = 2, .offset = 1};
  EXPECT_EQ(encoding.encode(voxels.data(), std::ssize(voxels), stored.data()), 4);
  EXPECT_EQ(stored, (std::vector<std::uint8_t>{0, 0, 0, 2, 2, 255, 255, 255}));
}

}  // namespace
}  // namespace tomonest::test
