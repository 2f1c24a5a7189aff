#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "reconstruction/methods/reconstruct.hpp"
#include "tests/support/operators.hpp"

namespace tomonest::test {
namespace {

using testing::HasSubstr;

/// One pixel is one voxel of 1 mm at the axis.
Rig small_rig(Index views, double arc_deg = 360) {
  Rig rig;
  rig.geometry = {Beam::cone, 200, 400, 2, 2, even_angles(views, 3, arc_deg / static_cast<double>(views)), {}, {}, 0};
  rig.columns = 56;
  rig.rows = 24;
  rig.grid = {{48, 48, 12}, {1, 1, 1}, {}};
  return rig;
}

Request solving(const Rig& rig, Method method = Method::iterative, std::optional<Index> passes = std::nullopt) {
  Request request = rig.request();
  request.settings.method = method;
  request.settings.passes = passes;
  return request;
}

double hann_error(const Rig& rig, const std::vector<float>& projections) {
  Request request = rig.request();
  request.settings.filter = Filter::hann;
  return relative_rmse(fdk(request, projections).voxels, rig.truth());
}

TEST(Solver, HalvesTheErrorOfFdkOnEveryKindOfCircle) {
  std::map<std::string, Rig> rigs{
      {"full", small_rig(20)}, {"short", small_rig(20, 200)}, {"limited", small_rig(30, 140)}};
  rigs["half fan"] = small_rig(30);
  rigs["half fan"].columns = 34;
  rigs["half fan"].geometry.axis_column = 6;
  rigs["rolled"] = small_rig(20);
  rigs["rolled"].geometry.roll_deg = 3;
  rigs["parallel"] = small_rig(15, 180);
  rigs["parallel"].geometry = {Beam::parallel, 0, 0, 1, 1, rigs["parallel"].geometry.angles_deg, {}, {}, 0};
  for (const auto& [name, rig] : rigs) {
    const std::vector<float> projections = with_noise(rig.projections(), 2000);
    EXPECT_LT(relative_rmse(solve(solving(rig), projections).voxels, rig.truth()), hann_error(rig, projections) / 2)
        << name;
  }
}

TEST(Solver, TakesOneRowAsOneSliceWhereverItLies) {
  Rig rig = small_rig(30);
  rig.phantom.resize(1);
  rig.rows = 1;
  rig.grid.size[2] = 1;
  for (const double central_row : {0.0, 0.4}) {
    rig.geometry.central_row = central_row;
    EXPECT_LT(relative_rmse(solve(solving(rig), rig.projections()).voxels, rig.truth()), 0.04) << central_row;
  }
}

TEST(Solver, InterpolatesVoxelsThatAreFarSmallerThanPixels) {
  Rig rig = small_rig(40);
  rig.grid = {{30, 30, 10}, {0.1, 0.1, 0.1}, {-12, -12, 0}};
  for (const Method method : {Method::iterative, Method::sirt})
    EXPECT_LT(relative_rmse(solve(solving(rig, method, 40), rig.projections()).voxels, rig.truth()), 0.03);
}

TEST(Solver, LeavesZerosWhereNoRayPasses) {
  Rig rig = small_rig(20);
  rig.grid.size[2] = 40;
  const Volume volume{rig.grid, solve(solving(rig, Method::iterative, 3), rig.projections()).voxels};
  EXPECT_NEAR(volume.at(24, 24, 30), kWater, 0.05 * kWater);
  for (const Index z : {0, 6, 33, 39}) EXPECT_EQ(volume.at(24, 24, z), 0) << z;
}

TEST(Solver, TakesAnyTrajectoryOnAStatedGrid) {
  const Phantom ball{{.radii_mm = {9, 9, 9}, .per_mm = kWater}};
  Request request = solving(small_rig(40));
  for (Index i = 0; i < 40; ++i) {
    View& view = request.scan.views[i];
    for (Vec3* vector : {&view.source, &view.detector_center, &view.column_step, &view.row_step})
      *vector = rotated(*vector, 0, static_cast<double>(i));
  }
  request.grid = {.size = std::array<Index, 3>{22, 22, 22}, .voxel_mm = Vec3{1, 1, 1}};
  const Grid grid = resolve_grid(request);
  std::vector<float> truth(grid.voxels());
  voxelize(ball, grid, grid.box(), 4, truth.data());
  const std::vector<float> projections = project_all(ball, request.scan);
  const Solved solved = solve(request, projections);
  EXPECT_LT(relative_rmse(solved.voxels, truth), 0.06);
  EXPECT_GT(solved.solution.penalty.beta, 0);
  request.grid.size.reset();
  const auto with_no_size = [&] {
    ArraySink sink(truth.data(), grid);
    iterative(request, ArraySource(projections.data(), {56, 24, 40}), sink);
  };
  EXPECT_THAT(refusal(with_no_size), HasSubstr("With volume.size and volume.voxel_mm"));
}

TEST(Solver, GivesNoWeightToPixelsThatHaveNoValue) {
  const Rig rig = small_rig(40);
  const std::vector<float> sound = rig.projections();
  std::vector<float> spoilt = sound;
  // Half of each of these views is gone, and a repair could only invent it.
  for (Index pixel = 0; pixel < std::ssize(spoilt); ++pixel) {
    if (pixel / (rig.columns * rig.rows) % 5 == 0 && pixel % rig.columns < 28) spoilt[pixel] = NAN;
  }
  for (const Method method : {Method::iterative, Method::cgls, Method::sirt}) {
    const Request request = solving(rig, method, method == Method::cgls ? 12 : 40);
    const Solved solved = solve(request, spoilt);
    EXPECT_LT(relative_rmse(solved.voxels, rig.truth()), 1.3 * relative_rmse(solve(request, sound).voxels, rig.truth()))
        << name_of(method);
    EXPECT_EQ(solved.solution.tally.repaired_pixels % (Index{8} * 28), 0);
  }
}

TEST(Solver, FindsTheNoiseAndScalesItsPenaltyByTheStrength) {
  Rig rig = small_rig(20);
  rig.phantom.resize(1);
  std::vector<float> projections = rig.projections();
  const std::vector<float> noise = random_array({rig.columns, rig.rows, 20}, 1);
  for (std::size_t i = 0; i < noise.size(); ++i) projections[i] += 0.03F * noise[i];
  Request request = solving(rig, Method::iterative, 1);
  const Penalty usual = solve(request, projections).solution.penalty;
  EXPECT_NEAR(usual.sigma, 0.03, 0.004);
  EXPECT_NEAR(usual.delta, 0.02 * kWater, 0.005 * kWater);
  request.settings.strength = 3;
  EXPECT_DOUBLE_EQ(solve(request, projections).solution.penalty.beta, 3 * usual.beta);
}

TEST(Solver, EasesItsPenaltyForFineStructureAlone) {
  Rig rig = small_rig(120);
  rig.rows = 12;
  rig.grid.size[2] = 4;
  rig.phantom = {{Solid::cylinder, {}, {22, 22, 100}, {}, kWater}};
  const auto eased_by = [&](const std::vector<float>& views) {
    return solve(solving(rig), views).solution.penalty.beta /
           solve(solving(rig, Method::iterative, 1), views).solution.penalty.beta;
  };
  EXPECT_EQ(eased_by(with_noise(rig.projections(), 1000)), 1);

  // Thin walls, every six voxels.
  rig.phantom[0].per_mm = kWater / 5;
  for (const double place : {-17.5, -11.5, -5.5, 0.5, 6.5, 12.5, 18.5}) {
    const double half = std::sqrt(22 * 22 - place * place);
    rig.phantom.push_back({Solid::cylinder, {place, 0, 0}, {0.7, half, 100}, {}, kWater});
    rig.phantom.push_back({Solid::cylinder, {0, place, 0}, {half, 0.7, 100}, {}, kWater});
  }
  const std::vector<float> views = with_noise(rig.projections(), 1000);
  EXPECT_LT(eased_by(views), 0.7);
  const Volume volume{rig.grid, solve(solving(rig), views).voxels};
  const Volume truth{rig.grid, rig.truth()};
  const auto contrast = [](const Volume& of) {
    double sum = 0;
    for (Index i = 0; i < 16; ++i)
      sum += of.at(12 + i / 4 * 6, 15 + i % 4 * 6, 2) - of.at(15 + i / 4 * 6, 15 + i % 4 * 6, 2);
    return sum;
  };
  EXPECT_GT(contrast(volume), 0.6 * contrast(truth));
}

/// Its wanted voxels are a small part of a slice, beside a dense rod.
Rig rig_with_a_region(Index views) {
  Rig rig = small_rig(views);
  rig.geometry.source_to_axis_mm = 600;
  rig.geometry.source_to_detector_mm = 1200;
  rig.columns = 112;
  rig.rows = 10;
  rig.grid = {{24, 20, 2}, {1, 1, 1}, {10, -14, 0}};
  rig.phantom = {{Solid::cylinder, {}, {50, 44, 100}, {}, kWater},
                 {Solid::cylinder, {-20, 10, 0}, {7, 7, 100}, {}, 2 * kWater},
                 {Solid::cylinder, {12, -12, 0}, {5, 5, 100}, {}, kWater / 2}};
  return rig;
}

Grid solver_grid_of(const Request& request, const std::vector<float>& views) {
  const ArraySource source(views.data(), {request.scan.columns, request.scan.rows, request.scan.view_count()});
  const PreparedScan scan(source, request.scan, request.corrections);
  return make_reconstructor(request.grid, request.settings)->set_up(scan, {}).solver_grid.value();
}

TEST(Solver, SolvesARegionOnAGridOfItsOwnAndAsTheWholeWouldBe) {
  const Rig rig = rig_with_a_region(96);
  const std::vector<float> views = with_noise(rig.projections(), 20000);
  EXPECT_LE(solver_grid_of(solving(rig), views).slice_voxels(), 52 * 48);
  Rig all = rig;
  all.grid = {{112, 112, 2}, {1, 1, 1}, {}};
  const Volume whole{all.grid, solve(solving(all), views).voxels};
  std::vector<float> part;
  for (Index i = 0; i < rig.grid.voxels(); ++i) part.push_back(whole.at(54 + i % 24, 32 + i / 24 % 20, i / 24 / 20));
  Request request = solving(rig);
  EXPECT_LT(relative_rmse(solve(request, views).voxels, part), 0.05);
  // The weights are those of the measured rays, and not of what the region adds to them.
  request.settings.weights = Weights::counts;
  EXPECT_LT(relative_rmse(solve(request, views).voxels, part), 0.05);
}

TEST(Solver, KeepsTheSurroundingsFineWhereDirectionsAreFewOrMissing) {
  Rig limited = rig_with_a_region(200);
  limited.geometry.angles_deg = even_angles(200, 0, 0.6);
  for (const Rig& rig : {rig_with_a_region(30), limited})
    EXPECT_GE(solver_grid_of(solving(rig), rig.projections()).size[1], 110);
}

TEST(Solver, GivesTheSameVolumeInAnyUnit) {
  const Rig rig = small_rig(20);
  const Request request = solving(rig, Method::iterative, 4);
  const std::vector<float> projections = with_noise(rig.projections(), 2000);
  for (const float factor : {0x1p-40F, 0x1p40F}) {
    std::vector<float> scaled = projections;
    for (float& pixel : scaled) pixel *= factor;
    std::vector<float> voxels = solve(request, scaled).voxels;
    for (float& voxel : voxels) voxel /= factor;
    EXPECT_LT(relative_rmse(voxels, solve(request, projections).voxels), 1e-4) << factor;
  }
}

TEST(Solver, GainsByWeightsWhereSomeRaysAreStarved) {
  Rig rig = small_rig(90);
  rig.phantom = {{.solid = Solid::cylinder, .radii_mm = {22, 8, 100}, .per_mm = 0.17}};
  const std::vector<float> projections = with_noise(rig.projections(), 3000);
  Request request = solving(rig);
  const double equal = relative_rmse(solve(request, projections).voxels, rig.truth());
  request.settings.weights = Weights::counts;
  EXPECT_LT(relative_rmse(solve(request, projections).voxels, rig.truth()), equal);
}

TEST(Solver, KeepsNegativeVoxelsOnlyOnRequest) {
  Rig rig = small_rig(30);
  rig.phantom = {{.radii_mm = {8, 8, 8}, .per_mm = kWater},
                 {.center_mm = {14, 0, 0}, .radii_mm = {5, 5, 5}, .per_mm = -kWater}};
  Request request = solving(rig, Method::iterative, 10);
  EXPECT_THAT(solve(request, rig.projections()).voxels, testing::Each(testing::Ge(0)));
  request.settings.nonnegative = false;
  EXPECT_LT(relative_rmse(solve(request, rig.projections()).voxels, rig.truth()), 0.15);
}

TEST(Solver, RefusesMostlyNegativeViewsUnlessVoxelsMayBeNegative) {
  Rig rig = small_rig(30);
  rig.phantom = {{.radii_mm = {8, 8, 8}, .per_mm = -kWater},
                 {.center_mm = {14, 0, 0}, .radii_mm = {5, 5, 5}, .per_mm = kWater}};
  Request request = solving(rig, Method::iterative, 10);
  EXPECT_THAT(refusal([&] { solve(request, rig.projections()); }), HasSubstr("mostly negative"));
  request.settings.nonnegative = false;
  EXPECT_LT(relative_rmse(solve(request, rig.projections()).voxels, rig.truth()), 0.15);
}

TEST(Solver, HalvesItsSubsetsWhenTheCostRises) {
  const Rig rig = small_rig(60);
  const Solved solved = solve(solving(rig, Method::iterative, 60), rig.projections());
  const std::vector<Iteration>& history = solved.solution.history;
  EXPECT_EQ(history.front().subsets, 12);
  EXPECT_LT(history.back().subsets, 12);
  EXPECT_LT(history.back().cost, history[5].cost);
}

TEST(Solver, StopsWhenSettledOrWhenTold) {
  const Rig rig = small_rig(20);
  const Solution settled = solve(solving(rig), rig.projections()).solution;
  EXPECT_TRUE(settled.settled);
  EXPECT_LT(settled.history.back().change, 0.002);
  EXPECT_GE(settled.history[settled.history.size() - 2].change, 0.002);
  const Solved told = solve(solving(rig), rig.projections(),
                            [](const Iteration& done, const auto& /*write*/) { return done.pass < 2; });
  EXPECT_TRUE(told.voxels == solve(solving(rig, Method::iterative, 2), rig.projections()).voxels);
}

TEST(Solver, StopsSoonerWhereNoDirectionIsMissing) {
  const Rig rig = small_rig(120);
  const std::vector<float> views = with_noise(rig.projections(), 20000);
  const Solved solved = solve(solving(rig), views);
  EXPECT_THAT(solved.solution.history.back().change, testing::AllOf(testing::Gt(0.002), testing::Lt(0.008)));
  const std::vector<float> at_the_end = solve(solving(rig, Method::iterative, 20), views).voxels;
  EXPECT_LT(relative_rmse(solved.voxels, rig.truth()), 1.03 * relative_rmse(at_the_end, rig.truth()));
}

TEST(Solver, MakesZerosOfZeros) {
  const Rig rig = small_rig(20);
  for (const Method method : {Method::iterative, Method::cgls, Method::sirt})
    EXPECT_THAT(solve(solving(rig, method), std::vector<float>(rig.columns * rig.rows * 20)).voxels, testing::Each(0));
}

/// In memory.
class MockFolder : public WorkFolder {
 public:
  std::shared_ptr<Storage> open(const std::string& name, Index floats) override {
    if (!files_.contains(name)) files_[name] = new_host_storage(floats);
    return files_[name];
  }
  bool lasts() const override { return true; }
  void save_numbers(const std::vector<double>& numbers) override { numbers_ = numbers; }
  std::vector<double> saved_numbers() const override { return numbers_; }

 private:
  std::map<std::string, std::shared_ptr<Storage>> files_;
  std::vector<double> numbers_;
};

TEST(Solver, ResumesFromACheckpointToTheSameBytes) {
  const Rig rig = small_rig(30);
  const std::vector<float> projections = with_noise(rig.projections(), 2000);
  for (const Method method : {Method::iterative, Method::cgls, Method::sirt}) {
    MockFolder folder;
    const Request request = solving(rig, method, 50);
    const auto until_saved = [&](const Iteration& /*done*/, const auto& /*write*/) {
      return folder.saved_numbers().empty();
    };
    solve(request, projections, until_saved, &folder);
    const Solved resumed = solve(request, projections, nullptr, &folder);
    EXPECT_GT(resumed.solution.resumed_passes, 0);
    EXPECT_EQ(resumed.solution.history.size(), 50);
    EXPECT_TRUE(resumed.voxels == solve(request, projections).voxels) << name_of(method);
  }
}

TEST(Solver, NamesWhatIsWrong) {
  const Rig rig = small_rig(20);
  const auto with = [&](const auto& change) {
    Request request = solving(rig, Method::iterative, 2);
    change(request.settings);
    return refusal([&] { solve(request, rig.projections()); });
  };
  EXPECT_THAT(with([](Settings& settings) { settings.strength = NAN; }), HasSubstr("strength must be"));
  EXPECT_THAT(with([](Settings& settings) { settings.passes = 0; }), HasSubstr("passes must be"));
  EXPECT_THAT(with([](Settings& settings) { settings.host_memory = kMiB; }), HasSubstr("it needs at least"));

  Request request = solving(rig, Method::cgls, 5);
  request.corrections.beam_hardening = {0, 1e38};
  EXPECT_THAT(refusal([&] { solve(request, rig.projections()); }), HasSubstr("not finite"));
}

TEST(Solver, FindsTheNoiseBehindAScintillator) {
  // On fewer pixels, the sample's own curvature is as large as the blurred noise.
  Rig rig = small_rig(30);
  rig.geometry.pixel_width_mm = rig.geometry.pixel_height_mm = 0.5;
  rig.columns *= 4;
  rig.grid = {{200, 200, 4}, {0.25, 0.25, 0.25}, {}};
  const std::vector<float> sharp = with_noise(rig.projections(), 500);
  std::vector<float> blurred = sharp;
  // Twice [1, 2, 1] / 4 is a blur of one pixel.
  for (const Index step : {Index{1}, Index{1}, rig.columns, rig.columns}) {
    const std::vector<float> before = blurred;
    for (Index i = step; i + step < std::ssize(before); ++i)
      blurred[i] = (before[i - step] + 2 * before[i] + before[i + step]) / 4;
  }
  const auto sigma = [&](const std::vector<float>& views) {
    return solve(solving(rig, Method::iterative, 1), views).solution.penalty.sigma;
  };
  EXPECT_NEAR(sigma(blurred) / sigma(sharp), 1, 0.35);
}

TEST(Solver, StopsCglsBeforeItFitsTheNoise) {
  const Rig rig = small_rig(60);
  for (const double photons : {300, 3000}) {
    const std::vector<float> views = with_noise(rig.projections(), photons);
    const auto error = [&](std::optional<Index> passes) {
      return relative_rmse(solve(solving(rig, Method::cgls, passes), views).voxels, rig.truth());
    };
    EXPECT_LT(error(std::nullopt), 1.3 * std::min({error(3), error(4), error(6), error(9)})) << photons;
  }
}

TEST(Solver, PadsAGridThatIsSmallerThanTheObjectOnAnyPath) {
  Rig rig = small_rig(30);
  rig.rows = 40;
  rig.grid.size = {20, 20, 20};
  rig.phantom = {{Solid::ellipsoid, {}, {18, 18, 18}, {}, kWater}};
  Request request = solving(rig);
  request.scan.views.clear();
  for (const double tilt : {-25, 25}) {
    rig.geometry.tilt_deg = tilt;
    std::ranges::copy(rig.scan().views, std::back_inserter(request.scan.views));
  }
  EXPECT_LT(relative_rmse(solve(request, project_all(rig.phantom, request.scan)).voxels, rig.truth()), 0.05);
}

TEST(Solver, PadsForAnObjectTwiceAsWideAsTheField) {
  Rig rig = small_rig(90);
  rig.rows = 8;
  rig.grid.size = {20, 20, 2};
  rig.phantom = {{Solid::cylinder, {}, {56, 56, 1000}, {}, kWater}};
  EXPECT_LT(relative_rmse(solve(solving(rig), rig.projections()).voxels, rig.truth()), 0.1);
}

TEST(Solver, KeepsTheLongSideOfAHalfFanThatLacksSomeOfItsTurn) {
  Rig rig = small_rig(100, 300);
  rig.columns = 34;
  rig.geometry.axis_column = 6;
  EXPECT_LT(relative_rmse(solve(solving(rig), rig.projections()).voxels, rig.truth()), 0.15);
}

}  // namespace
}  // namespace tomonest::test
