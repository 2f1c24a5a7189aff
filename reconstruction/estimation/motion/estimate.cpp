#include "reconstruction/estimation/motion/estimate.hpp"

#include <algorithm>
#include <utility>

#include "reconstruction/estimation/motion/refinement.hpp"
#include "reconstruction/estimation/motion/search.hpp"
#include "reconstruction/geometry/shift_rows.hpp"

namespace tomonest::motion {
namespace {

/// What only finer views show counts from so many of its errors.
constexpr double kErrorsToProve = 2.5;

/// In pixels. A fault of the model may be the same in all views, so their count makes it no smaller.
double error_of_shared(const Proof& proof, Freedom freedom) {
  if (proof.proven[freedom]) return proof.fit.size_of(freedom) / std::sqrt(proof.strengths[freedom]);
  double stiffness = 0;
  for (const Reprojection& view : proof.fit.reprojections())
    stiffness += Remainder(view, {}).stiffness(view.effects[freedom]);
  return std::sqrt(chance_gain(proof.fit.reprojections(), proof.free) *
                   static_cast<double>(proof.fit.reprojections().size()) / stiffness);
}

/// Puts a move of the central row that has no proof of its own into the shifts, as far as it can be their mean.
void keep_central_row(Estimate& found, double stated, double size_of_shifts) {
  const double mean =
      std::clamp(std::exchange(found.geometry.central_row, stated).value() - stated, -size_of_shifts, size_of_shifts);
  for (auto& [across, up] : found.geometry.shifts) up += mean;
}

/// To decimals that move no pixel by a thousandth, so that a config holds them exactly.
ShiftRows rounded(ShiftRows rows, const Setup& setup) {
  const double pixel_mm = setup.stated().pixel_at_axis_mm();
  const ShiftRow pixel{1, 1, setup.unit_of(kTurn), setup.unit_of(kTip), pixel_mm, pixel_mm, pixel_mm};
  for (ShiftRow& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const double scale = std::pow(10, 3 - std::floor(std::log10(pixel[column])));
      row[column] = std::round(row[column] * scale) / scale + 0.0;  // no -0
    }
  }
  return rows;
}

/// Where an edge cuts the sample, only rays that have an opposite can disagree. So an axis near the edge, or a steep
/// roll, lowers the misfit whether it is true or not.
bool has_strayed(const BinnedScan& scan, const Proof& proof) {
  constexpr double kLeastOverlapKept = 0.8;
  const Setup& setup = scan.setup();
  return scan.is_cut() && setup.overlap(proof.fit.departures().shared) < kLeastOverlapKept * setup.overlap({});
}

}  // namespace

Estimate estimate(const PreparedScan& prepared, const CircularGeometry& geometry, const Question& question,
                  const Observer& observer) {
  const std::optional<BinnedScan> scan =
      question.sought.any() ? BinnedScan::of(prepared, geometry, observer) : std::nullopt;
  Estimate found{.geometry = geometry, .possible = scan ? scan->possible() & question.sought : Freedoms()};
  std::optional<Proof> proof = scan ? search(*scan, question) : std::nullopt;
  if (!proof) return found;
  const Setup& setup = scan->setup();
  if (has_strayed(*scan, *proof)) {
    const CircularGeometry reached = setup.applied(geometry, proof->fit.departures());
    if ((proof->proven & kOfViews).any())
      found.lead = {reached.axis_column.value(), question.keeps_roll ? geometry.roll_deg : reached.roll_deg};
    return found;
  }
  found.proven = proof->proven;
  found.misfit_left = proof->misfit_left;
  found.unexplained = proof->fit.misfit() / proof->fit.signal();
  found.ends_jumps = proof->ends_jumps;
  for (const Freedom freedom : {kAxis, kRoll, kCentralRow, kSlant}) {
    if (found.possible[freedom] || found.proven[freedom])
      found.errors[freedom] = error_of_shared(*proof, freedom) * setup.unit_of(freedom);
  }

  // A rod may show its height only by details that binning hides.
  const bool may_rise = found.moves() && found.possible[kUp] && !found.proven[kUp];
  Freedoms free = proof->free | (may_rise ? set_of({kUp}) : Freedoms());
  // A drift has a mean, which looks like another central row.
  const bool has_mean = found.proven[kUp] && found.possible[kCentralRow] && !free[kCentralRow];
  if (has_mean) free.set(kCentralRow);
  Refined refined = refine(*scan, std::move(proof->fit), free);
  Departures& departures = refined.departures;
  const std::vector<Index> all = scan->some_views(kMaxViews);
  if (found.moves()) refine_in_regions(*scan, free, refined);
  if (may_rise) {
    const double least = std::max(kErrorsToProve * refined.errors.size_of(kUp, all), scan->least_departure());
    free[kUp] = found.proven[kUp] = departures.size_of(kUp, all) > least;
    if (!free[kUp]) departures.clear(kUp);
  }
  for (const Freedom freedom : {kAcross, kUp, kTurn, kTip, kZoom}) {
    if (!free[freedom]) continue;
    smooth_over_time(freedom, refined);
    found.errors[freedom] = refined.errors.size_of(freedom, all) * setup.unit_of(freedom);
  }
  setup.centre(departures, all, free);

  for (int freedom = 0; freedom < kFreedoms; ++freedom)
    found.sizes[freedom] = departures.size_of(static_cast<Freedom>(freedom), all) / scan->pixel();
  // With a turn in each view, their mean is the roll.
  if (free[kTurn] && departures.size_of(kRoll, all) > scan->least_departure()) found.proven.set(kRoll);
  if (found.moves() && found.proven[kRoll] && question.keeps_roll) {
    for (const Index view : all) departures.of(kTurn, view) += departures.of(kRoll, view);
    departures.clear(kRoll);
    found.proven.reset(kRoll);
  }
  found.geometry = setup.applied(geometry, departures);
  if (has_mean) keep_central_row(found, geometry.central_row_in(prepared.full().rows), departures.size_of(kUp, all));
  set_shift_rows(found.geometry,
                 found.moves() ? rounded(shift_rows_of(found.geometry), setup) : shift_rows_of(geometry));
  return found;
}

}  // namespace tomonest::motion
