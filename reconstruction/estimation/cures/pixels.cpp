#include "reconstruction/estimation/cures/pixels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/estimation/cures/steps.hpp"
#include "reconstruction/views/correction/detector_response.hpp"

namespace tomonest {
namespace {

void cure_stuck_pixels(Trial& trial) {
  if (!trial.is_open("corrections.bad_pixels")) return;
  const PreparedScan& scan = trial.prepared();
  const std::size_t count =
      find_stuck_pixels(scan.source(), scan.calibration().host_rules(), axis_line_of(scan.full()), trial.observer())
          .size();
  if (count == 0) return;
  trial.take({.kind = Fault::stuck_pixels,
              .keys = {{"corrections.bad_pixels", "stuck"}},
              .message = fmt::format("{} wrong in every view, and repaired from {} neighbours",
                                     count == 1 ? "one pixel is" : fmt::format("{} pixels are", count),
                                     count == 1 ? "its" : "their")});
}

}  // namespace

Index views_to_search(const PreparedScan& scan) {
  constexpr Index kPixels = 4 * kMiB;
  const PixelRegion crop = scan.calibration().crop();
  return std::clamp<Index>(kPixels / (crop.columns.size() * crop.rows.size()), 8, 64);
}

void cure_pixels(Trial& trial) {
  cure_stuck_pixels(trial);
  if (trial.is_open("corrections.least_counts")) {
    const std::optional<Cure> starved = find_starved_rays(trial.prepared());
    // Dead pixels must now be told from starved ones.
    if (starved && trial.take(*starved)) cure_stuck_pixels(trial);
  }
  if (!trial.is_open("corrections.outliers")) return;
  if (const std::optional<Cure> zingers = find_zingers(trial.prepared())) trial.take(*zingers);
}

}  // namespace tomonest
