#include "reconstruction/operators/transform.hpp"

#include <gmock/gmock.h>

#include <map>

#include "reconstruction/device/cuda/handles.hpp"
#include "tests/cuda/gpu_test.hpp"
#include "tests/support/operators.hpp"

namespace tomonest::test {
namespace {

using GpuTransform = GpuTest;

Settings sampling_by(Sampling sampling) { return {.device = Device::cuda, .sampling = sampling}; }

/// Scans that strips serve, each by another path.
std::map<std::string, Rig> rigs_for_strips() {
  Rig usual;
  usual.geometry = {Beam::cone, 600, 1200, 1, 1, even_angles(37, 1, 9.7), 57.3, {}, 0};
  usual.rows = 110;
  usual.grid = {{91, 86, 150}, {0.5, 0.5, 0.5}, {0.3, 0, 1}};
  std::map<std::string, Rig> rigs{{"usual", usual},  {"rolled", usual}, {"flipped", usual},
                                  {"coarse", usual}, {"level", usual},  {"between rows", usual}};
  rigs["rolled"].geometry.roll_deg = 4;
  rigs["flipped"].geometry.roll_deg = 180;
  rigs["coarse"].grid = {{46, 44, 75}, {1, 1, 1}, {}};
  rigs["level"].geometry = {Beam::parallel, 0, 0, 0.5, 0.5, usual.geometry.angles_deg, 57.3, {}, 0};
  rigs["between rows"].geometry = {Beam::parallel, 0, 0, 0.45, 0.55, usual.geometry.angles_deg, 57.3, {}, 0};
  rigs["tilted"] = usual;
  rigs["tilted"].geometry.detector_tilt_deg = 5;
  // Its patches are wider than one matrix product, and its slices meet three rows.
  rigs["wide"] = usual;
  rigs["wide"].grid = {{72, 70, 100}, {0.64, 0.64, 0.7}, {}};
  return rigs;
}

TEST_F(GpuTransform, ExactAgreesWithTheCpuAndHasItsTransposeForAnAdjoint) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const auto [scan, grid] = random_setting(seed);
    XrayTransform transform(scan, grid, sampling_by(Sampling::automatic));
    XrayTransform on_cpu(scan, grid, {.device = Device::cpu});
    ASSERT_EQ(transform.sampling(), Sampling::exact);
    EXPECT_LT(dot_mismatch(transform, seed), 1e-5) << seed;
    const std::vector<float> x = random_array(grid.size, seed);
    EXPECT_LT(relative_rmse(forward(transform, x), forward(on_cpu, x)), 1e-4) << seed;
  }
}

TEST_F(GpuTransform, StripsAreNearToExactInBothDirections) {
  for (const auto& [name, rig] : rigs_for_strips()) {
    XrayTransform strips(rig.scan(), rig.grid, sampling_by(Sampling::strips));
    XrayTransform exact(rig.scan(), rig.grid, sampling_by(Sampling::exact));
    const std::vector<float> analytic = rig.projections();
    EXPECT_LT(relative_rmse(forward(strips, rig.truth()), analytic),
              1.5 * relative_rmse(forward(exact, rig.truth()), analytic))
        << name;
    // Joseph's transpose ripples by several percent in each view.
    EXPECT_LT(relative_rmse(adjoint(strips, analytic), adjoint(exact, analytic)), 0.04) << name;
  }
}

TEST_F(GpuTransform, StripsHaveTheirTransposeForAnAdjoint) {
  constexpr unsigned kSeeds = 6;
  std::map<std::string, Rig> rigs = rigs_for_strips();
  rigs["fine"] = rigs["many views"] = rigs["beside the detector"] = rigs["usual"];
  rigs["fine"].grid.voxel_mm = {0.3, 0.3, 0.3};
  rigs["many views"].geometry.angles_deg = even_angles(301, 1, 1.3);
  rigs["beside the detector"].grid.center_mm = {25, 0, 20};
  for (const auto& [name, rig] : rigs) {
    XrayTransform strips(rig.scan(), rig.grid, sampling_by(Sampling::strips));
    double squares = 0;
    for (unsigned seed = 0; seed < kSeeds; ++seed) squares += std::pow(dot_mismatch(strips, seed), 2);
    EXPECT_LT(std::sqrt(squares / kSeeds), 1e-3) << name;
  }
}

TEST_F(GpuTransform, BothPairsAreLinearOverFortyDecades) {
  const Rig rig = rigs_for_strips().at("usual");
  XrayTransform exact(rig.scan(), rig.grid, sampling_by(Sampling::exact));
  XrayTransform strips(rig.scan(), rig.grid, sampling_by(Sampling::strips));
  for (const float factor : {1e-20F, 1e-7F, 1e9F, 1e20F}) {
    EXPECT_LT(nonlinearity(exact, factor), 1e-6) << factor;
    // Half floats keep 11 bits, and a strip is rounded three times.
    EXPECT_LT(nonlinearity(strips, factor), 1e-3) << factor;
  }
}

TEST_F(GpuTransform, GivesTheSameBytesHoweverTheWorkIsCut) {
  const auto check = [](const Scan& scan, const Grid& grid, Sampling sampling, const std::string& name) {
    XrayTransform whole(scan, grid, sampling_by(sampling));
    const std::vector<float> x = random_array(grid.size, 1);
    const std::vector<float> y = forward(whole, x);
    std::vector<Settings> cuts(3, sampling_by(sampling));
    cuts[0].gpu_memory = (sampling == Sampling::strips ? 4 : 2) * kMiB;
    cuts[1].gpus = {0, 0, 0};
    cuts[2].launch.kernel = Kernel::flat;
    for (const Settings& settings : cuts) {
      XrayTransform split(scan, grid, settings);
      EXPECT_TRUE(forward(split, x) == y) << name << ", cut " << &settings - cuts.data();
      EXPECT_TRUE(adjoint(split, y) == adjoint(whole, y)) << name << ", cut " << &settings - cuts.data();
    }
  };
  for (const auto& [name, rig] : rigs_for_strips()) check(rig.scan(), rig.grid, Sampling::strips, name);
  for (unsigned seed = 0; seed < 12; ++seed)
    check(random_setting(seed).scan, {.size = {91, 86, 100}, .voxel_mm = {0.5, 0.6, 0.4}}, Sampling::exact,
          std::to_string(seed));
}

TEST_F(GpuTransform, StripsProjectAlikeWithTheSharedMemoryOfTheSmallestGpus) {
  const Rig rig = rigs_for_strips().at("usual");
  const RayGeometry geometry = make_ray_geometry(rig.scan(), rig.grid);
  const Observer nobody;
  Target target = choose_devices(sampling_by(Sampling::strips));
  target.shared_bytes = Index{99} * 1024;
  const ProjectorMaker make = choose_projector(
      {.geometry = geometry.system, .rays = &geometry, .sampling = Sampling::strips, .observer = nobody}, target);
  const Range views{0, geometry.system.view_count()};
  const Plan plan = Transform::plan(geometry, make, {.brings_stores = true}, target, {});
  Cluster alone;
  std::vector<float> x = rig.truth();
  std::vector<float> y(rig.columns * rig.rows * views.size());
  const Store volume(rig.grid.size, host_storage(x.data()));
  const Store projections(geometry.view_size(), host_storage(y.data()));
  Transform small(geometry, make, plan, alone, nullptr);
  XrayTransform usual(rig.scan(), rig.grid, sampling_by(Sampling::strips));
  small.forward(volume, projections, views);
  EXPECT_TRUE(y == forward(usual, x));
  small.adjoint(projections, views, volume, Transform::Onto::zero);
  EXPECT_TRUE(x == adjoint(usual, y));
}

TEST_F(GpuTransform, StripsRefuseValuesThatAreNotFinite) {
  const Rig rig = rigs_for_strips().at("usual");
  XrayTransform strips(rig.scan(), rig.grid, sampling_by(Sampling::strips));
  std::vector<float> x = rig.truth();
  x[1000] = NAN;
  EXPECT_THAT(refusal([&] { forward(strips, x); }), testing::HasSubstr("not finite"));
}

TEST_F(GpuTransform, ReachesTheLastSliceOfAVolumePast32Bits) {
  const HugeSetting huge;
  const Index bytes = huge.whole.voxels() * kFloatBytes;
  if (free_gpu_memory(0) < 2 * bytes) GTEST_SKIP() << "the GPU is too small";
  const std::shared_ptr<void> memory = allocate_on_gpu(0, bytes);
  auto* voxels = static_cast<float*>(memory.get());
  const std::vector<float> x = random_array(huge.top.size, 1);
  for (const Sampling sampling : {Sampling::exact, Sampling::strips}) {
    XrayTransform top(huge.scan, huge.top, sampling_by(sampling));
    XrayTransform whole(huge.scan, huge.whole, sampling_by(sampling));
    cuda::clear_async(voxels, bytes, nullptr);
    copy_with_gpu(0, voxels + huge.offset(), x.data(), std::ssize(x) * kFloatBytes);
    std::vector<float> views(huge.scan.columns * huge.scan.rows * huge.scan.view_count());
    whole.forward({whole.domain(), gpu_storage(0, voxels)}, {whole.range(), host_storage(views.data())});
    EXPECT_LT(relative_rmse(views, forward(top, x)), 1e-3) << name_of(sampling);
    whole.adjoint({whole.range(), host_storage(views.data())}, {whole.domain(), gpu_storage(0, voxels)});
    EXPECT_LT(relative_rmse(download(voxels + huge.offset(), huge.top.voxels()), adjoint(top, views)), 1e-3)
        << name_of(sampling);
  }
}

TEST_F(GpuTransform, SolversAgreeWithTheCpuAndRepeatWhereverTheirStateLies) {
  Rig rig = rigs_for_strips().at("usual");
  rig.grid.size[2] = 80;
  const std::vector<float> projections = with_noise(rig.projections(), 5000);
  for (const Method method : {Method::iterative, Method::cgls, Method::sirt}) {
    Request request = rig.request();
    request.settings.method = method;
    request.settings.passes = 6;
    const double on_cpu = relative_rmse(solve(request, projections).voxels, rig.truth());
    for (const Sampling sampling : {Sampling::exact, Sampling::automatic}) {
      const Request whole = on_gpu(request, sampling);
      const Solved solved = solve(whole, projections);
      const std::string name = name_of(method) + ", " + name_of(sampling);
      EXPECT_EQ(solved.solution.tally.child_grids > 0, sampling != Sampling::exact) << name;
      EXPECT_NEAR(relative_rmse(solved.voxels, rig.truth()) / on_cpu, 1, 0.06) << name;
      Request split = whole;
      split.settings.gpus = {0, 0};
      EXPECT_TRUE(solve(split, projections).voxels == solved.voxels) << name;
      split = whole;
      split.settings.gpu_memory = 24 * kMiB;
      EXPECT_TRUE(solve(split, projections).voxels == solved.voxels) << name;
    }
  }
}

TEST_F(GpuTransform, TheSolverRepeatsHoweverMuchOfItsStateIsStreamed) {
  Rig rig = rigs_for_strips().at("usual");
  rig.geometry.angles_deg = even_angles(120, 1, 3);
  rig.rows = 300;
  const std::vector<float> projections = with_noise(rig.projections(1), 5000);
  for (const Index side : {112, 16}) {
    rig.grid = {{side, side, 280}, {0.5, 0.5, 0.5}, {}};
    Request request = on_gpu(rig.request(), Sampling::strips);
    request.settings.method = Method::iterative;
    // By then the subsets have been halved, so a step takes several batches.
    request.settings.passes = 16;
    const Solved whole = solve(request, projections);
    EXPECT_LT(whole.solution.history.back().subsets, 12) << side;
    for (const Index budget : {16, 28, 48}) {
      request.settings.gpu_memory = budget * kMiB;
      EXPECT_TRUE(solve(request, projections).voxels == whole.voxels) << side << ", " << budget << " MiB";
    }
  }
}

}  // namespace
}  // namespace tomonest::test
