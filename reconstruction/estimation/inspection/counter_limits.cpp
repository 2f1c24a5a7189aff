// Counts that have met the limits of the detector, or of their type.
#include <fmt/format.h>

#include <bit>

#include "reconstruction/estimation/inspection/detectors.hpp"

namespace tomonest {
namespace {

/// A share of the pixels that is more than a detector's defects, and more than noise puts on its highest value.
constexpr double kMany = 0.03;

bool are_many(Index some, Index all) { return static_cast<double>(some) > kMany * static_cast<double>(all); }

/// As 4095 and 65535 are.
bool fills_its_bits(float value) {
  return value >= 255 && value < 0x1p33F && std::has_single_bit(static_cast<std::uint64_t>(value + 1));
}

/// Whether pixels under the view's highest value differ from their neighbours by chance. Computed data have an even
/// air without being clipped. Differences of a higher order shrink on a smooth profile, and grow on noise.
bool is_grainy(const Evidence& evidence, Index view) {
  const PixelRegion crop = evidence.calibration.crop();
  const StackShape shape = evidence.source.shape();
  const float highest = evidence.thumbnails.counts_of(view).range.high;
  Series second;
  Series fourth;
  Series down;
  double unit = highest;
  RawRows raw;
  std::vector<float> pixels(shape.columns);
  std::vector<float> below(shape.columns);
  for (const Range band : evidence.thumbnails.bands) {
    const Range rows = Range{band.begin, band.begin + 2} & crop.rows;
    raw.read(evidence.source, view, rows);
    raw.through(evidence.calibration.layout).stored_row({0, shape.columns}, rows.begin, pixels.data());
    raw.through(evidence.calibration.layout).stored_row({0, shape.columns}, rows.end - 1, below.data());
    for (Index c = crop.columns.begin; c + 5 <= crop.columns.end; ++c) {
      const float* p = &pixels[c];
      if (!std::all_of(p, p + 5, [&](float value) { return value < highest && std::isfinite(value); })) continue;
      if (p[1] != p[0]) unit = std::min<double>(unit, std::abs(p[1] - p[0]));
      if (rows.size() > 1 && std::isfinite(below[c + 2])) down.push_back(std::abs(p[2] - below[c + 2]));
      second.push_back(std::abs(p[1] - 2.0 * p[2] + p[3]));
      fourth.push_back(std::abs(p[0] - 4.0 * p[1] + 6.0 * p[2] - 4.0 * p[3] + p[4]));
    }
  }
  // White noise grows by sqrt(70 / 6) = 3.4. The lower quartile keeps a sample's edges out. Rounding alone gives up to
  // 8 units.
  unit = is_integer(shape.type) ? 1 : std::max<double>(unit, highest * std::numeric_limits<float>::epsilon());
  const double grain = quantile(fourth, 0.25);
  const auto grows = [&](double share) { return quantile(fourth, share) > 2 * quantile(second, share); };
  // Many fine walls are grainy too, but alike from row to row. There, noise has a sixth of its grain.
  const bool is_grainy_down = down.empty() || 24 * quantile(down, 0.25) > grain;
  // Of noise, the median size is 2.1 times the lower quartile. Edges have a longer tail.
  const bool is_even = fills_its_bits(highest) || quantile(fourth, 0.5) < 2.7 * grain;
  return std::ssize(fourth) >= 4 * kFewestCells && is_even && grain > 8 * unit && grows(0.1) && grows(0.25) &&
         is_grainy_down;
}

CountRange counts_of_flat(const Evidence& evidence) {
  const PixelRegion crop = evidence.calibration.crop();
  const std::vector<float>& flat = evidence.corrections.flat;
  CountRange found;
  if (flat.empty()) return found;
  for (const Range band : evidence.thumbnails.bands) {
    for (Index c = crop.columns.begin; c < crop.columns.end; ++c) {
      const Index i = band.begin * evidence.calibration.layout.pitch + c;
      if (!std::isnan(evidence.calibration.gain[i])) found.add(flat[i]);
    }
  }
  return found;
}

}  // namespace

bool find_wrapped_counts(const Evidence& evidence, Findings& findings) {
  const PixelType type = evidence.source.shape().type;
  if (!evidence.counts()) return false;
  std::vector<Index> views;
  for (const Index view : evidence.sound) {
    const CountRange raw = evidence.thumbnails.counts_of(view);
    if (are_many(raw.wrapped, raw.pixels)) views.push_back(view);
  }
  if (views.empty()) return false;
  findings.push_back(evidence.about(Fault::wrapped_counts, views, wrapped_counts_advice(type)));
  return true;
}

void find_saturation(const Evidence& evidence, Findings& findings) {
  if (!evidence.counts() || evidence.sound.empty()) return;
  std::vector<Index> clipped;
  float highest = 0;
  Index mildest = evidence.sound[0];
  for (const Index view : evidence.sound) {
    const CountRange raw = evidence.thumbnails.counts_of(view);
    highest = std::max(highest, raw.range.high);
    if (raw.at_highest < evidence.thumbnails.counts_of(mildest).at_highest) mildest = view;
  }
  for (const Index view : evidence.sound) {
    const CountRange raw = evidence.thumbnails.counts_of(view);
    const bool beyond_columns = raw.at_highest * evidence.calibration.crop().columns.size() > kAbrupt * raw.pixels;
    if (raw.range.high == highest && beyond_columns && are_many(raw.at_highest, raw.pixels)) clipped.push_back(view);
  }
  const CountRange flat = counts_of_flat(evidence);
  const bool flat_clipped = are_many(flat.at_highest, flat.pixels) && flat.range.high >= highest &&
                            (fills_its_bits(flat.range.high) || (flat.range.high == highest && !clipped.empty()));
  if ((clipped.empty() && !flat_clipped) || !is_grainy(evidence, mildest)) return;

  if (flat_clipped) {
    findings.push_back(
        {.kind = Fault::saturated_flats,
         .message = fmt::format("the flats are saturated: {:.0f}% of their pixels are {}, so attenuation comes out too "
                                "low. Take flats with a shorter exposure, and give white_level a region of air",
                                100.0 * flat.at_highest / flat.pixels, flat.range.high)});
  }
  if (!clipped.empty()) {
    const CountRange raw = evidence.thumbnails.counts_of(clipped[0]);
    findings.push_back(evidence.about_needless(
        Fault::saturated_views, clipped,
        fmt::format("saturated, with {:.0f}% of the pixels at {}, so thin parts of the sample are lost",
                    100.0 * raw.at_highest / raw.pixels, highest),
        "Scan with a shorter exposure; if only a few views are, leave them out with projections.views.skip",
        kFewViewsShare));
  }
}

}  // namespace tomonest
