// Tries many seeded scans, for the rates that docs/performance.md gives.
//
// usage: tomonest-sweep sound|materials|axis|jitter FIRST_SEED COUNT
//
// `sound` tells each sound scan that gets a cure or a finding. `materials` does the same for samples of several
// materials at one energy. `axis` moves each sound scan's axis, and tells each that `align` is sure and wrong about,
// and each that is withheld, or gets a wrong axis or a false cure, if the config has no axis. `jitter` shakes those
// same scans, and tells each whose shifts across are not found well.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <string>

#include "job/run/align.hpp"
#include "tests/support/moved_rigs.hpp"

namespace tomonest::test {
namespace {

using Counts = std::map<std::string, int>;

std::string describe(const LabScan& scan) {
  const CircularGeometry& geometry = scan.rig.geometry;
  return fmt::format("{}{} {} x {} x {}, {:.0f} degrees, axis {:.2f}, roll {:.2f}, {} shapes", name_of(geometry.beam),
                     geometry.rises() ? " helix" : "", scan.rig.columns, scan.rig.rows, scan.views(),
                     std::ranges::max(geometry.angles_deg) - std::ranges::min(geometry.angles_deg),
                     geometry.axis_column_in(scan.rig.columns), geometry.roll_deg, scan.rig.phantom.size());
}

void tell(unsigned seed, const LabScan& scan, const std::string& what, const Cured& cured) {
  fmt::print("{}: {}; {}\n", seed, what, describe(scan));
  for (const Shape& shape : scan.rig.phantom | std::views::reverse | std::views::take(2)) {
    const auto [at, radii] = std::pair{shape.center_mm, shape.radii_mm};
    fmt::print("    shape: at {:.1f} {:.1f} {:.1f}, radii {:.1f} {:.1f} {:.1f}, {:.3g}/mm\n", at.x, at.y, at.z, radii.x,
               radii.y, radii.z, shape.per_mm);
  }
  fmt::print("    counts: {} to {}, with {} flats\n", std::ranges::min(scan.counts), std::ranges::max(scan.counts),
             std::ssize(scan.flats) / scan.pixels());
  for (const Cure& cure : cured.diagnosis.cures) fmt::print("    cure: {}\n", cure.message);
  for (const Finding& finding : cured.findings()) fmt::print("    {}: {}\n", name_of(finding.kind), finding.message);
}

void try_unspoilt(const LabScan& scan, unsigned seed, Counts& counts) {
  const LabFiles files(scan);
  const Cured cured = files.cured();
  if (!cured.diagnosis.advice.empty()) ++counts["with advice"];
  if (cured.kinds().empty()) return;
  const double change =
      cured.diagnosis.cures.empty() ? 0 : relative_rmse(cured.volume().voxels, files.as_given().volume().voxels);
  counts["withheld"] += cured.is_withheld() ? 1 : 0;
  counts["changed by over 0.5%"] += change <= 0.005 ? 0 : 1;
  ++counts["with a cure or a finding"];
  tell(seed, scan, fmt::format("changed by {:.2f}%", 100 * change), cured);
}

void try_sound(unsigned seed, Counts& counts) { try_unspoilt(random_sound_scan(seed), seed, counts); }

void try_materials(unsigned seed, Counts& counts) { try_unspoilt(random_scan_of_materials(seed), seed, counts); }

void try_axis(unsigned seed, Counts& counts) {
  const LabScan scan = random_sound_scan(seed, true);
  const LabFiles files(scan);
  const double truth = *scan.rig.geometry.axis_column;
  const std::vector<std::string> unknown{"geometry.axis_column=", "geometry.roll_deg="};
  const Cured given = files.as_given(unknown);
  const Alignment found = align_job(given.job, {}).axis;
  if (found.axis_confidence >= kSureConfidence) {
    const bool is_wrong = std::abs(found.axis_column - truth) > 0.5;
    ++counts["align is sure"];
    counts["align is sure, and over 0.5 pixel off"] += is_wrong ? 1 : 0;
    if (is_wrong)
      tell(seed, scan, fmt::format("align is sure of {:.2f} +- {:.2f}", found.axis_column, found.axis_error), given);
  }
  const Cured cured = files.cured(unknown);
  const double off = std::abs(cured.job.circular->axis_column_in(scan.rig.columns) - truth);
  const bool was_found = cured.job.circular->axis_column.has_value();
  const std::string outcome = cured.is_withheld()
                                  ? "withheld"
                                  : fmt::format("published with {}, {} a pixel off",
                                                was_found ? "a found axis" : "the middle", off > 1 ? "over" : "under");
  ++counts[outcome];
  const bool is_miscured = std::ranges::any_of(cured.diagnosis.cures, [](const Cure& cure) {
    return cure.kind == Fault::motion || cure.kind == Fault::central_row || cure.kind == Fault::slant;
  });
  counts["with a cure of motion, the central row or the slant"] += is_miscured ? 1 : 0;
  if (cured.is_withheld() || off > 1 || is_miscured)
    tell(seed, scan,
         fmt::format("{}; align has {:.2f} +- {:.2f}, {}", outcome, found.axis_column, found.axis_error, found.doubt),
         cured);
}

void try_jitter(unsigned seed, Counts& counts) {
  const LabScan still = random_sound_scan(seed, true);
  const LabScan scan(moved(still.rig, jitter(1.5, 1.5)), still.exposure);
  const LabFiles files(scan);
  const Cured cured = files.cured({"geometry.axis_column=", "geometry.roll_deg="});
  if (std::ssize(cured.job.circular->angles_deg) != scan.views()) {
    ++counts["with views left out"];
    return;
  }
  const bool is_cured = !cured.job.circular->shifts.empty();
  const double error = is_cured ? shift_errors(scan.rig, cured)[0] : INFINITY;
  const std::string outcome =
      cured.is_withheld() ? "withheld"
      : is_cured          ? fmt::format("published with shifts {} 0.5 pixel off", error > 0.5 ? "over" : "under")
                          : "published with no shifts";
  ++counts[outcome];
  if (cured.is_withheld() || error > 0.5) tell(seed, scan, fmt::format("{} ({:.2f})", outcome, error), cured);
}

}  // namespace
}  // namespace tomonest::test

int main(int count, char** words) {
  using namespace tomonest::test;
  const std::map<std::string, void (*)(unsigned, Counts&)> sweeps{
      {"sound", try_sound}, {"materials", try_materials}, {"axis", try_axis}, {"jitter", try_jitter}};
  if (count != 4 || !sweeps.contains(words[1])) {
    fmt::print(stderr, "usage: tomonest-sweep sound|materials|axis|jitter FIRST_SEED COUNT\n");
    return 2;
  }
  const auto first = static_cast<unsigned>(std::stoul(words[2]));
  Counts counts;
  for (unsigned seed = first; seed < first + std::stoul(words[3]); ++seed) {
    try {
      sweeps.at(words[1])(seed, counts);
    } catch (const tomonest::InputError& error) {
      fmt::print("{}: {}\n", seed, error.what());
      ++counts["refused"];
    }
  }
  for (const auto& [what, times] : counts) fmt::print("{:5} {}\n", times, what);
}
