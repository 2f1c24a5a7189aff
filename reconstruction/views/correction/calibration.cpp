#include "reconstruction/views/correction/calibration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "reconstruction/core/series.hpp"
#include "reconstruction/views/correction/detector_response.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

void require(const std::string& key, bool holds, const std::string& message) {
  if (!holds) throw InputError(key, message);
}

void require_inside(const PixelRegion& region, const StackShape& shape, const std::string& key) {
  const auto inside = [](Range range, Index size) { return !range.empty() && range.begin >= 0 && range.end <= size; };
  require("projections." + key, inside(region.columns, shape.columns) && inside(region.rows, shape.rows),
          fmt::format("{}: columns {} to {} and rows {} to {} are not inside the images of {} x {} pixels", key,
                      region.columns.begin, region.columns.end - 1, region.rows.begin, region.rows.end - 1,
                      shape.columns, shape.rows));
}

void validate(const Corrections& c, const StackShape& shape) {
  const bool has_level = c.white_level || c.estimate_white_level;
  if (c.values == Values::intensity) {
    require("projections.white_level", !c.flat.empty() || has_level || c.air,
            "intensity images need flats or a white_level; if they hold line integrals, set values: line_integrals");
    require("projections.white_level", c.flat.empty() || !has_level,
            "give flats or a white_level, not both (a region of air may go with flats)");
    require("projections.white_level", c.white_level.value_or(1) > 0 && std::isfinite(c.white_level.value_or(1)),
            "white_level must be positive");
    require("projections.offset", c.offset == 0, "offset applies to line integrals; for counts, give darks");
  } else {
    require("projections.values", c.flat.empty() && c.dark.empty() && !has_level && c.least_counts == 0,
            "flats, darks, white_level and least_counts apply to intensity, but values is line_integrals");
  }
  for (const auto* image : {&c.flat, &c.dark}) {
    require(image == &c.flat ? "projections.flats" : "projections.darks",
            image->empty() || std::ssize(*image) == shape.columns * shape.rows,
            "flats and darks must have the projections' size");
  }

  if (c.air) require_inside(*c.air, shape, has_level || c.values != Values::intensity ? "air" : "white_level");
  require(
      "corrections.outliers",
      c.outlier_threshold >= 0 && c.outlier_size >= 3 && c.outlier_size <= kMaxOutlierSize && c.outlier_size % 2 == 1,
      "outliers need a positive threshold and a size of 3, 5 or 7");
  require("corrections.metal", c.metal_per_mm >= 0, "metal must not be negative");
  require("corrections.sample_diameter_mm", c.sample_diameter_mm >= 0, "sample_diameter_mm must not be negative");
  require("corrections.sample_diameter_mm", c.sample_diameter_mm == 0 || c.truncation != Truncation::none,
          "sample_diameter_mm continues the rows, and truncation: none forbids that; remove one of them");
  require("corrections.rings", c.rings >= 0, "rings must not be negative");
  require("corrections.beam_hardening", c.beam_hardening.size() >= 2 && c.beam_hardening.size() <= kMaxPolynomialTerms,
          fmt::format("beam_hardening takes 2 to {} coefficients, constant first", kMaxPolynomialTerms));
}

/// `white` is the flat's value at a pixel.
template <class White>
void set_gain(Calibration& calibration, std::size_t pixels, const White& white) {
  calibration.gain.resize(pixels);
  std::size_t usable = 0;
  for (std::size_t i = 0; i < pixels; ++i) {
    const float span = white(i) - (calibration.dark.empty() ? 0 : calibration.dark[i]);
    calibration.gain[i] = span > 0 ? 1 / span : std::numeric_limits<float>::quiet_NaN();
    usable += span > 0 ? 1 : 0;
  }
  require(calibration.white_level ? "projections.white_level" : "projections.flats", 2 * usable > pixels,
          "the flats or the white_level are not above the darks in most pixels; are they swapped?");
}

/// Views before the first group or after the last take that group.
void set_drift(Calibration& calibration, const std::vector<FlatGroup>& groups, Index views) {
  const std::size_t pixels = calibration.gain.size();
  const char* key = "projections.flats_over_time";
  require(key, groups.size() >= 2 && pixels > 0, "flats can be interpolated only between two groups or more");
  calibration.layout.drift_pitch = static_cast<Index>(pixels);
  calibration.drift.reserve(groups.size() * pixels);
  for (std::size_t number = 0; number < groups.size(); ++number) {
    const FlatGroup& group = groups[number];
    require(key, group.mean.size() == pixels && (number == 0 || group.view >= groups[number - 1].view),
            "the groups of flats must have the projections' size, and be in the order of time");
    std::size_t usable = 0;
    for (std::size_t i = 0; i < pixels; ++i) {
      const float share = (group.mean[i] - (calibration.dark.empty() ? 0 : calibration.dark[i])) * calibration.gain[i];
      calibration.drift.push_back(share > 0 ? share : std::numeric_limits<float>::quiet_NaN());
      usable += share > 0 ? 1 : 0;
    }
    require(key, 2 * usable > pixels,
            fmt::format("group {} of the flats, counted from 0, is not above the darks in most pixels", number));
  }
  std::size_t group = 0;
  for (Index view = 0; view < views; ++view) {
    const auto time = static_cast<double>(view);
    while (group + 2 < groups.size() && groups[group + 1].view <= time) ++group;
    const double since = time - groups[group].view;
    const double share = since <= 0 ? 0 : std::min(since / (groups[group + 1].view - groups[group].view), 1.0);
    calibration.drift_places.push_back(static_cast<float>(static_cast<double>(group) + share));
  }
}

void set_white_level(Calibration& calibration, double level) {
  calibration.white_level = level;
  if (calibration.dark.empty()) {
    calibration.layout.uniform_gain = static_cast<float>(1 / level);
  } else {
    set_gain(calibration, calibration.dark.size(), [&](std::size_t) { return static_cast<float>(level); });
  }
}

}  // namespace

std::string wrapped_counts_advice(PixelType type) {
  return fmt::format(
      "many counts are far below zero, so they have wrapped around in the signed type {0}. Save the images as u{0}, or "
      "for raw files set that in projections.raw.type",
      name_of(type));
}

PixelRegion crop_of(const Corrections& corrections, const StackShape& shape) {
  const PixelRegion crop = corrections.crop.value_or(PixelRegion{{0, shape.columns}, {0, shape.rows}});
  require_inside(crop, shape, "crop");
  require("projections.binning",
          corrections.binning >= 1 && corrections.binning <= std::min(crop.columns.size(), crop.rows.size()),
          fmt::format("binning must lie between 1 and the image's shorter side, {}",
                      std::min(crop.columns.size(), crop.rows.size())));
  return crop;
}

Calibration lay_out(const Corrections& corrections, const StackShape& shape, Index spare_rows) {
  validate(corrections, shape);
  const auto wrapped = [limit = wrapped_below(shape.type)](float count) { return count < limit; };
  require("projections.flats",
          2 * std::count_if(corrections.flat.begin(), corrections.flat.end(), wrapped) <= std::ssize(corrections.flat),
          "in the flats, " + wrapped_counts_advice(shape.type));
  PixelRegion crop = crop_of(corrections, shape);
  crop.rows.begin -= std::min(spare_rows, crop.rows.begin / corrections.binning) * corrections.binning;
  crop.rows.end = std::min(crop.rows.end + spare_rows * corrections.binning, shape.rows);
  Calibration calibration;
  PixelRules& rules = calibration.layout;
  rules.pitch = static_cast<int>(shape.columns);
  rules.first_column = static_cast<int>(crop.columns.begin);
  rules.end_column = static_cast<int>(crop.columns.end);
  rules.first_row = static_cast<int>(crop.rows.begin);
  rules.end_row = static_cast<int>(crop.rows.end);
  rules.binning = static_cast<int>(corrections.binning);
  rules.columns = static_cast<int>(crop.columns.size() / corrections.binning);
  rules.rows = static_cast<int>(crop.rows.size() / corrections.binning);
  rules.logarithm = corrections.values == Values::intensity;
  rules.outlier_threshold = static_cast<float>(corrections.outlier_threshold);
  rules.outlier_reach = corrections.outlier_threshold > 0 ? corrections.outlier_size / 2 : 0;
  rules.spots = corrections.spots;
  rules.least_counts = static_cast<float>(corrections.least_counts);
  if (corrections.offset != 0) calibration.view_offset.assign(shape.views, static_cast<float>(corrections.offset));
  if (corrections.beam_hardening != std::vector<double>{0, 1}) {
    rules.terms = static_cast<int>(corrections.beam_hardening.size());
    std::copy(corrections.beam_hardening.begin(), corrections.beam_hardening.end(), rules.polynomial.begin());
  }
  calibration.dark = corrections.dark;
  if (!corrections.flat.empty()) {
    set_gain(calibration, corrections.flat.size(), [&](std::size_t i) { return corrections.flat[i]; });
  }
  if (corrections.white_level) set_white_level(calibration, *corrections.white_level);
  if (!corrections.flat_groups.empty()) set_drift(calibration, corrections.flat_groups, shape.views);
  return calibration;
}

void measure(Calibration& calibration, const Corrections& corrections, const ProjectionSource& source, AxisLine axis,
             const Observer& observer) {
  if (corrections.estimate_white_level) set_white_level(calibration, estimate_white_level(source, calibration.crop()));
  if (corrections.air) {
    calibration.view_offset.clear();
    const Series levels = air_levels(source, calibration.host_rules(), *corrections.air, observer);
    if (corrections.values == Values::intensity) {
      for (const double level : levels)
        calibration.view_gain.push_back(static_cast<float>(corrections.air_level / level));
    } else {
      calibration.view_offset.assign(levels.begin(), levels.end());
    }
  }
  if (corrections.bad_pixels || corrections.stuck_pixels) {
    const std::vector<Index> bad = corrections.bad_pixels
                                       ? find_bad_pixels(source, calibration.host_rules(), observer)
                                       : find_stuck_pixels(source, calibration.host_rules(), axis, observer);
    if (!bad.empty()) calibration.gain.resize(source.shape().columns * source.shape().rows, 1);
    for (const Index pixel : bad) calibration.gain[pixel] = std::numeric_limits<float>::quiet_NaN();
    calibration.bad_pixels = std::ssize(bad);
  }
}

double Calibration::one_count() const {
  constexpr double kFewestCounts = 50;
  std::vector<float> gains;
  for (const Index i : spread_views(std::ssize(gain), 101)) gains.push_back(std::fmax(gain[i], 0.0F));
  const double share = layout.uniform_gain * (gains.empty() ? 1 : quantile(gains, 0.5));
  return layout.logarithm && share * kFewestCounts < 1 ? share : 0;
}

}  // namespace tomonest
