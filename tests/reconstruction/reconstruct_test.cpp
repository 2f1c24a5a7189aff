#include <atomic>

#include "tests/support/operators.hpp"
#include "tests/support/series_of_scans.hpp"

namespace tomonest::test {
namespace {

TEST(KeptMethod, GivesEachScanTheVolumeAndTheWarningsOfAFreshOne) {
  for (const Index slices : {1, 6}) expect_kept_method_as_fresh({.device = Device::cpu}, slices);
}

TEST(KeptMethod, KeepsItsBuffersThroughAnotherScanButNotThroughAnotherGeometry) {
  Rig rig;
  const Request request = rig.request();
  const std::vector<float> views = rig.projections(1);
  const ArraySource source(views.data(), {rig.columns, rig.rows, 180});
  std::vector<float> voxels(rig.grid.voxels());
  ArraySink sink(voxels.data(), rig.grid);
  const std::unique_ptr<Reconstructor> method = make_reconstructor(request.grid, request.settings);
  reconstruct({source, request.scan, request.corrections}, *method, sink);
  method->set_up({source, request.scan, request.corrections}, {});
  EXPECT_GE(method->kept_bytes().host, rig.grid.voxels() * kFloatBytes);

  rig.geometry.axis_column = 50;
  const Request moved = rig.request();
  const PreparedScan scan(source, moved.scan, moved.corrections);
  method->set_up(scan, {});
  EXPECT_EQ(method->kept_bytes().host, 0);
  reconstruct(scan, *method, sink);
  EXPECT_TRUE(voxels == fdk(moved, views).voxels);
}

TEST(PreparedScan, ServesEveryMethodAndFindsItsPatternOnce) {
  struct Counting : ArraySource {
    using ArraySource::ArraySource;
    void read(Index view, Range rows, void* out) const override {
      reads_of_one_view += view == 1 ? 1 : 0;
      ArraySource::read(view, rows, out);
    }
    mutable std::atomic<Index> reads_of_one_view = 0;
  };
  const Rig rig{.geometry = {Beam::cone, 200, 400, 3, 3, even_angles(40, 0, 9)},
                .columns = 36,
                .rows = 6,
                .grid = {{28, 28, 4}, {1.5, 1.5, 1.5}}};
  Request request = rig.request();
  request.corrections.rings = 2;
  request.settings.passes = 2;
  const std::vector<float> views = rig.projections(1);
  const Counting source(views.data(), {rig.columns, rig.rows, 40});
  const PreparedScan scan(source, request.scan, request.corrections);
  for (const Method method : {Method::fbp, Method::iterative, Method::cgls, Method::sirt, Method::fbp}) {
    request.settings.method = method;
    std::vector<float> voxels(rig.grid.voxels());
    ArraySink sink(voxels.data(), rig.grid);
    const std::unique_ptr<Reconstructor> made = make_reconstructor(request.grid, request.settings);
    source.reads_of_one_view = 0;
    reconstruct(scan, *made, sink);
    EXPECT_TRUE(voxels == (method == Method::fbp ? fdk(request, views).voxels : solve(request, views).voxels))
        << name_of(method);
  }
  EXPECT_EQ(source.reads_of_one_view, 1);
}

}  // namespace

}  // namespace tomonest::test
