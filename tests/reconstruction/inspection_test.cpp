#include "reconstruction/estimation/inspection/inspection.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reconstruction/estimation/inspected.hpp"
#include "tests/support/lab_scan.hpp"

namespace tomonest::test {
namespace {

using testing::HasSubstr;

Findings findings_of(const LabScan& scan) {
  return inspect({scan.source(), scan.rig.scan(), scan.corrections()}).findings;
}

std::string text_of(const Findings& findings) {
  std::string text;
  for (const Finding& finding : findings) text += fmt::format("{}: {}\n", name_of(finding.kind), finding.message);
  return text;
}

TEST(SoundScans, AHundredRandomOnesGetAtMostOneFinding) {
  std::size_t count = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    const Findings findings = findings_of(random_lab_scan(seed));
    if (!findings.empty()) fmt::print("scan {}: {}", seed, text_of(findings));
    count += findings.size();
  }
  EXPECT_LE(count, 1);
}

enum class Kind { cone, half_turn, wide, noisy };

/// Each fault is tried on several kinds of scan, none of which has a finding before it is spoilt.
class Spoilt : public testing::TestWithParam<Kind> {
 protected:
  static Rig rig() {
    Rig rig;
    rig.rows = 32;
    if (GetParam() == Kind::half_turn) {
      rig.geometry = {
          .beam = Beam::parallel, .pixel_width_mm = 0.5, .pixel_height_mm = 0.5, .angles_deg = even_angles(180, 0, 1)};
    }
    if (GetParam() == Kind::wide) {
      rig.columns = 600;
      rig.geometry.pixel_width_mm = 0.2;
      rig.geometry.angles_deg = even_angles(180, 30, -2);
    }
    return rig;
  }
  static Exposure exposure() {
    return {.photons = GetParam() == Kind::noisy ? 5000.0 : 20000.0, .stripes = GetParam() == Kind::noisy ? 0.005 : 0};
  }

  /// The only finding, which must be of this kind.
  Finding only(Fault kind) const {
    const Findings findings = findings_of(scan);
    EXPECT_TRUE(findings.size() == 1 && findings[0].kind == kind) << name_of(kind) << " is wanted:\n"
                                                                  << text_of(findings);
    return findings.empty() ? Finding() : findings[0];
  }

  /// Takes `views` from a scan of `other`.
  void splice(const Rig& other, Range views) {
    LabScan donor(other, exposure());
    for (Index i = views.begin; i < views.end; ++i) std::ranges::copy(donor.view(i), scan.view(i).begin());
  }
  Rig moved(Vec3 by) const {
    Rig other = scan.rig;
    for (Shape& shape : other.phantom) shape.center_mm = shape.center_mm + by;
    return other;
  }
  static void light(std::span<float> frame, double factor) {
    for (float& count : frame) count = std::round(static_cast<float>((count - kDarkCounts) * factor)) + kDarkCounts;
  }
  static std::vector<Index> numbers(Range range) {
    std::vector<Index> all(range.size());
    std::iota(all.begin(), all.end(), range.begin);
    return all;
  }

  LabScan scan{rig(), exposure()};
};

INSTANTIATE_TEST_SUITE_P(Scans, Spoilt, testing::Values(Kind::cone, Kind::half_turn, Kind::wide, Kind::noisy));

TEST_P(Spoilt, NotAtAll) { EXPECT_EQ(text_of(findings_of(scan)), ""); }

TEST_P(Spoilt, ByLostFrames) {
  for (const Index view : {0, 57, 58, 59}) std::ranges::fill(scan.view(view), 0);
  EXPECT_THAT(only(Fault::dark_views).message, HasSubstr("views 0, 57 to 59: dark"));
}

TEST_P(Spoilt, ByABeamThatGoesOut) {
  for (Index view = 120; view < 180; ++view) light(scan.view(view), 0.01);
  EXPECT_EQ(only(Fault::dark_views).views, numbers({120, 180}));
}

TEST_P(Spoilt, ByFlatsAmongTheViews) {
  for (const Index view : {90, 91}) std::copy_n(scan.flats.begin(), scan.pixels(), scan.view(view).begin());
  EXPECT_EQ(only(Fault::blank_views).views, numbers({90, 92}));
}

TEST_P(Spoilt, ByAFrameOfOneValue) {
  std::ranges::fill(scan.view(179), 65535);
  EXPECT_EQ(only(Fault::blank_views).views, numbers({179, 180}));
}

TEST_P(Spoilt, BySaturation) {
  const auto ceiling = static_cast<float>(0.8 * exposure().photons);
  for (auto* frames : {&scan.counts, &scan.flats}) {
    for (float& count : *frames) count = std::min(count, ceiling);
  }
  EXPECT_THAT(text_of(findings_of(scan)),
              testing::AllOf(HasSubstr("saturated_flats"), HasSubstr("views 0 to 179: saturated")));
}

TEST_P(Spoilt, ByARepeatedFrame) {
  std::ranges::copy(scan.view(40), scan.view(41).begin());
  EXPECT_EQ(only(Fault::repeated_views).views, numbers({41, 42}));
}

TEST_P(Spoilt, ByAStageThatSticksWhileTheCameraGoesOn) {
  Rig stuck = scan.rig;
  std::fill(stuck.geometry.angles_deg.begin() + 100, stuck.geometry.angles_deg.end(), stuck.geometry.angles_deg[100]);
  splice(stuck, {0, 180});
  const std::vector<Index> views = only(Fault::repeated_views).views;
  EXPECT_NEAR(std::ssize(views), 79, 5);
}

TEST_P(Spoilt, ByAStageThatSticksForAWhileInADimBeam) {
  Rig stuck = rig();
  std::fill_n(stuck.geometry.angles_deg.begin() + 60, 50, stuck.geometry.angles_deg[60]);
  scan = {stuck, {.photons = 6000}};
  scan.rig = rig();
  // Where the stage catches up, the picture also jumps.
  const Finding first = findings_of(scan).at(0);
  EXPECT_EQ(first.kind, Fault::repeated_views);
  EXPECT_THAT(first.views, testing::IsSupersetOf(numbers({70, 100})));
}

TEST_P(Spoilt, ByADimViewOfASampleThatHidesAllAir) {
  Rig wide = rig();
  wide.phantom = rod_with_beads(45);
  scan = {wide, exposure()};
  light(scan.view(33), 0.7);
  EXPECT_THAT(only(Fault::air_drift).views, testing::Contains(33));
}

TEST_P(Spoilt, ByAStageThatNeverTurns) {
  Rig stuck = scan.rig;
  std::ranges::fill(stuck.geometry.angles_deg, 20);
  splice(stuck, {0, 180});
  EXPECT_EQ(only(Fault::repeated_views).views, numbers({1, 180}));
}

TEST_P(Spoilt, ByASampleInTheFlats) {
  scan.flats.assign(scan.view(20).begin(), scan.view(20).end());
  only(Fault::sample_in_flats);
}

TEST_P(Spoilt, ByAFlatWithTheSampleAmongSoundOnes) {
  Rig bead = scan.rig;
  bead.phantom = {{Solid::ellipsoid, {}, {5, 5, 5}, {}, 0.05}};
  std::ranges::copy(LabScan(bead, exposure()).view(0), scan.flats.begin() + 2 * scan.pixels());
  EXPECT_THAT(text_of(findings_of(scan)), HasSubstr("odd_flats: flat 2 of 4"));
}

TEST_P(Spoilt, ByADarkWithTheShutterAjar) {
  for (Index i = 0; i < scan.pixels(); ++i) scan.darks[i] += static_cast<float>(0.05 * exposure().photons);
  EXPECT_THAT(only(Fault::odd_darks).message, HasSubstr("dark 0 of 4"));
}

TEST_P(Spoilt, ByAnotherExposureThanTheFlatsHad) {
  for (const double factor : {1.1, 0.8}) {
    scan = {rig(), exposure()};
    light(scan.counts, factor);
    EXPECT_THAT(only(Fault::air_level).message, HasSubstr("white_level: {columns: [0, "));
    scan.settings.air = {{0, 5}, {0, scan.rig.rows}};
    EXPECT_EQ(text_of(findings_of(scan)), "");
  }
}

TEST_P(Spoilt, ByAFadingSource) {
  for (Index view = 0; view < 180; ++view) light(scan.view(view), 1 - 0.1 * static_cast<double>(view) / 180);
  EXPECT_THAT(only(Fault::air_drift).views,
              testing::AllOf(testing::Contains(179), testing::Not(testing::Contains(20))));
}

TEST_P(Spoilt, ByOneDimView) {
  light(scan.view(33), 0.7);
  EXPECT_EQ(only(Fault::air_drift).views, numbers({33, 34}));
}

TEST_P(Spoilt, ByASampleThatJumps) {
  const double angle = radians(scan.rig.geometry.angles_deg[70]);
  for (const Vec3 by : {Vec3{std::cos(angle), std::sin(angle), 0}, Vec3{0, 0, 1.5}}) {
    splice(moved(by), {70, 180});
    EXPECT_EQ(only(Fault::jump).views, numbers({70, 71})) << by.z;
  }
}

TEST_P(Spoilt, ByAnAbortedScanWhoseAnglesAreStretched) {
  Rig shorter = scan.rig;
  for (double& angle : shorter.geometry.angles_deg) angle *= 0.85;
  splice(shorter, {0, 180});
  EXPECT_EQ(only(Fault::not_closed).views, (std::vector<Index>{0, 179}));
}

TEST_P(Spoilt, ByASampleThatCreepsFromTurnToTurn) {
  Rig twice = rig();
  twice.geometry.angles_deg = even_angles(180, 0, 4);
  scan = {twice, exposure()};
  EXPECT_EQ(text_of(findings_of(scan)), "");
  splice(moved({0, 0, 1.5}), {90, 180});
  EXPECT_THAT(text_of(findings_of(scan)), HasSubstr("turns_differ"));
}

TEST_P(Spoilt, BySlits) {
  const Index shaded = scan.rig.columns / 20;
  for (auto* frames : {&scan.counts, &scan.flats}) {
    for (auto row = frames->begin(); row != frames->end(); row += scan.rig.columns) light({row, row + shaded}, 0.05);
  }
  EXPECT_THAT(only(Fault::dark_edges).message, HasSubstr("projections.crop"));
  scan.flats.clear();
  scan.settings.estimate_white_level = true;
  only(Fault::dark_edges);
  scan.settings.crop = {{shaded, scan.rig.columns}, {0, scan.rig.rows}};
  EXPECT_EQ(text_of(findings_of(scan)), "");
}

TEST_P(Spoilt, ByTheWrongKindOfValues) {
  scan.flats.clear();
  scan.darks.clear();
  scan.settings = {};
  EXPECT_THAT(only(Fault::wrong_values).message, HasSubstr("values: intensity"));
  scan.counts = scan.rig.projections(1);
  scan.settings = {.values = Values::intensity, .estimate_white_level = true};
  EXPECT_THAT(only(Fault::wrong_values).message, HasSubstr("values: line_integrals"));
}

TEST_P(Spoilt, ByASignedType) {
  light(scan.counts, 40000 / exposure().photons);
  std::vector<std::int16_t> wrapped;
  for (const float count : scan.counts) wrapped.push_back(static_cast<std::int16_t>(static_cast<std::uint16_t>(count)));
  const ArraySource source(wrapped.data(), {scan.rig.columns, scan.rig.rows, 180, PixelType::int16});
  EXPECT_THAT(text_of(inspect({source, scan.rig.scan(), {.values = Values::intensity, .white_level = 40000}}).findings),
              HasSubstr("wrapped around in the signed type int16"));
}

/// Line integrals with two axes swapped: 0 is the columns', 1 the rows' and 2 the views'.
Findings findings_with_swapped(const LabScan& scan, int a, int b) {
  const Box from{{0, scan.rig.columns}, {0, scan.rig.rows}, {0, scan.views()}};
  Box to = from;
  std::swap(to[a], to[b]);
  const std::vector<float> flat = scan.corrections().flat;
  std::vector<float> swapped(scan.counts.size());
  for (Index i = 0; i < from.count(); ++i) {
    std::array at{i % from.x.end, i / from.x.end % from.y.end, i / scan.pixels()};
    std::swap(at[a], at[b]);
    swapped[to.offset(at[0], at[1], at[2])] =
        std::log((flat[i % scan.pixels()] - kDarkCounts) / (scan.counts[i] - kDarkCounts));
  }
  CircularGeometry geometry = scan.rig.geometry;
  geometry.angles_deg = even_angles(to.z.end, 0, 360.0 / static_cast<double>(to.z.end));
  return inspect(
             {ArraySource(swapped.data(), {to.x.end, to.y.end, to.z.end}), make_scan(geometry, to.x.end, to.y.end), {}})
      .findings;
}

TEST_P(Spoilt, ByAnAxisAcrossTheImages) {
  EXPECT_THAT(text_of(findings_with_swapped(scan, 0, 1)), testing::StartsWith("transposed"));
}

TEST_P(Spoilt, BySinogramsForViews) {
  EXPECT_THAT(text_of(findings_with_swapped(scan, 1, 2)), testing::StartsWith("sinograms"));
}

TEST(Inspector, ReadsNothingThatTheSweepHasRead) {
  struct Counting : ArraySource {
    using ArraySource::ArraySource;
    void read(Index view, Range rows, void* out) const override {
      ++reads;
      ArraySource::read(view, rows, out);
    }
    bool in_host_memory() const override { return false; }
    mutable std::atomic<Index> reads = 0;
  };
  const Rig rig;
  std::vector<float> projections = rig.projections();
  std::fill_n(projections.begin() + 7 * rig.columns * rig.rows, rig.columns * rig.rows, 0);
  const Counting source(projections.data(), {rig.columns, rig.rows, 180});
  const Request request = rig.request();
  const PreparedScan scan(source, request.scan, request.corrections);
  const std::unique_ptr<Reconstructor> method = make_reconstructor(request.grid, request.settings);
  method->set_up(scan, {});
  std::vector<float> voxels(rig.grid.voxels());
  ArraySink sink(voxels.data(), rig.grid);
  for (const Index depth : {24, 5}) {
    const Plan plan = method->plan(sink, {.depth = depth}, one_process());
    source.reads = 0;
    EXPECT_THAT(text_of(reconstruct_inspected(scan, *method, sink, {.plan = &plan}).findings),
                HasSubstr("view 7: blank"));
    EXPECT_EQ(source.reads, 180 * std::ssize(plan.slabs));
  }
}

}  // namespace
}  // namespace tomonest::test
