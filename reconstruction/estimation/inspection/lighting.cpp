#include <fmt/format.h>

#include "reconstruction/estimation/inspection/air.hpp"
#include "reconstruction/estimation/inspection/detectors.hpp"
#include "reconstruction/views/correction/detector_response.hpp"

namespace tomonest {
namespace {

/// An offset of the line integrals changes the volume by about its share of their peak. Smaller ones than this are in
/// every measured scan.
constexpr double kShareOfPeak = 0.05;
/// For a dense sample too, since its thin parts suffer as much as a faint sample would.
constexpr double kMostOffset = 0.03;
/// No source is steadier than this, however faint the sample.
constexpr double kLeastOffset = 0.01;

double tolerance_of(const Evidence& evidence) {
  const double share = kShareOfPeak * evidence.survey.peak;
  return evidence.counts() ? std::clamp(share, kLeastOffset, kMostOffset) : share;
}

std::string advice_for_air(const Evidence& evidence, const std::optional<Air>& air) {
  if (!evidence.counts()) return "Subtract it with projections.offset, or give the counts and their flats";
  if (!air) return "Check the flats or the white_level";
  return fmt::format("Scale each view by its own air, with projections.white_level: {{columns: [{}, {}]}}",
                     air->region.columns.begin, air->region.columns.end - 1);
}

/// Whether edges at this level can only be air. The edges of a sample that is far wider than the detector are level
/// too.
bool is_surely_air(const Evidence& evidence, const Air& air, double level) {
  // No X-rays get through so thick a sample, so these values are in some other unit.
  constexpr double kThickest = 20;
  constexpr double kLevelShare = 0.01;
  if (level <= tolerance_of(evidence)) return air.level_beside_sample;
  const bool could_be_sample = level > air.sample && (evidence.counts() || level < kThickest);
  return air.certain && air.rise < kLevelShare * air.sample && !could_be_sample;
}

Cure by_own_air(Fault kind, const Air& air, const std::string& seen, std::optional<double> level = {}) {
  const auto [columns, rows] = air.region;
  return {.kind = kind,
          .keys = {{"projections.air",
                    fmt::format("{{columns: [{}, {}], rows: [{}, {}]{}}}", columns.begin, columns.end - 1, rows.begin,
                                rows.end - 1, level ? fmt::format(", level: {:.4g}", *level) : "")}},
          .message = seen + ". Each view is set right by its own air"};
}

/// A transmission for counts.
double as_shown(const Evidence& evidence, double level) { return evidence.counts() ? std::exp(-level) : level; }

/// Counts fall from a level air, and line integrals rise from an air of zero.
bool find_wrong_values(const Evidence& evidence, const Series& mean, Findings& findings) {
  if (!evidence.corrections.flat.empty()) return false;
  const double sign = evidence.counts() ? 1 : -1;
  const Profile other(evidence.thumbnails, mean, [sign](double value) { return sign * value; });
  const std::optional<Air> air = find_air(evidence, other);
  const double height = other.high - other.low;
  if (!air || !(height > 2 * kSigmas * other.noise)) return false;
  const double level = sign * median(air->levels);
  // In a half fan, a dense sample leaves one edge near 0 too.
  if (evidence.counts() && evidence.turning.is_centred() && std::abs(level) < kShareOfPeak * height) {
    findings.push_back({.kind = Fault::wrong_values,
                        .message = "the images are near 0 at their edges and higher in the sample, as line integrals "
                                   "are. Set projections.values: line_integrals, and remove white_level"});
    return true;
  }
  if (!evidence.counts() && air->level_beside_sample && level > (1 - kShareOfPeak) * height) {
    findings.push_back(
        {.kind = Fault::wrong_values,
         .message = fmt::format("the images are highest at their edges, at {:.4g}, as counts are and line integrals "
                                "are not. Set projections.values: intensity, with flats or a white_level",
                                level)});
    return true;
  }
  return false;
}

/// Nothing makes a place brighter than air in all views but a shadow that lay on the flats.
bool find_sample_in_flats(const Evidence& evidence, const Profile& profile, double air, Findings& findings) {
  // Refraction puts a bright fringe beside a dark one, and a wider window cancels them.
  const Index window = std::max<Index>(profile.cells / 32, 4);
  double limit = air - std::max(kMostOffset, kSigmas * profile.noise / std::sqrt(window));
  std::optional<Range> brightest;
  for (Index band = 0; band < evidence.thumbnails.band_count(); ++band) {
    for (Index first = 0; first + window <= profile.cells; ++first) {
      const auto start = profile.values.begin() + band * profile.cells + first;
      const Series cells(start, start + window);
      // The median is not moved by a hot column.
      const double level = std::max(average(cells), median(cells));
      if (level >= limit) continue;
      limit = level;
      brightest = evidence.thumbnails.columns_of({first, first + window});
    }
  }
  if (!brightest) return false;
  findings.push_back(
      {.kind = Fault::sample_in_flats,
       .message = fmt::format("near column {}, the views are {:.0f}% brighter than the flats allow, as when the sample "
                              "or its holder is in the flats. Take new flats, or use a white_level in their place",
                              (brightest->begin + brightest->end) / 2, 100 * std::expm1(air - limit)),
       .spoils = air - limit > 2 * kShareOfPeak * (profile.high - air)});
  return true;
}

/// Two more levels for each sound view. The source changes them as it changes the edges. A holder that sweeps over the
/// edges, or a wide sample that turns its long side to them, does not.
struct Witnesses {
  explicit Witnesses(const Evidence& evidence) : whole(evidence.sound.size()), thinnest(whole.size()) {
    constexpr Index kParts = 16;
    const Thumbnails& thumbnails = evidence.thumbnails;
    std::array<Range, kParts> parts;
    for (Index part = 0; part < kParts; ++part) parts[part] = share_of({0, thumbnails.cells}, part, kParts);
    parallel_for(std::ssize(whole), [&](Index i) {
      const Series levels = series_of({0, thumbnails.band_count() * kParts}, [&](Index part) {
        return evidence.attenuation(thumbnails.mean(evidence.sound[i], part / kParts, parts[part % kParts]));
      });
      whole[i] = average(levels);
      thinnest[i] = std::ranges::min(levels);
    });
  }

  Series whole, thinnest;
};

double median_in(const Series& values, Range part) {
  return median({values.begin() + part.begin, values.begin() + part.end});
}

/// Returns the level of the stretch of views whose air is most nearly right.
double find_drift(const Evidence& evidence, const Air& air, const Witnesses& witnesses, Findings& findings) {
  const double tolerance = tolerance_of(evidence);
  const auto stretch = [&](Index i) { return share_of({0, std::ssize(air.levels)}, i, kFewestViews); };
  const Series usual = series_of({0, kFewestViews}, [&](Index i) { return median_in(air.levels, stretch(i)); });
  const auto nearest = std::min_element(usual.begin(), usual.end(), [](double a, double b) { return a * a < b * b; });
  const double best = *nearest;
  if (!air.certain && quantile(usual, 0) > tolerance) return best;
  const double best_whole = median_in(witnesses.whole, stretch(nearest - usual.begin()));
  const double best_thinnest = median_in(witnesses.thinnest, stretch(nearest - usual.begin()));

  std::vector<Index> views;
  Index confirmed = 0;
  double worst = 0;
  const auto consider = [&](Range places) {
    const double change = median_in(air.levels, places) - best;
    if (std::abs(change) <= tolerance + kSigmas * air.noise / std::sqrt(places.size())) return false;
    const auto agrees = [&](const Series& witness, double start) {
      return std::abs(median_in(witness, places) - start - change) < std::abs(change) / 3;
    };
    if (agrees(witnesses.whole, best_whole) && agrees(witnesses.thinnest, best_thinnest)) confirmed += places.size();
    views.insert(views.end(), evidence.sound.begin() + places.begin, evidence.sound.begin() + places.end);
    if (std::abs(change) > std::abs(worst)) worst = change;
    return true;
  };
  for (Index i = 0; i < kFewestViews; ++i) {
    if (consider(stretch(i))) continue;
    for (Index place = stretch(i).begin; place < stretch(i).end; ++place) consider({place, place + 1});
  }
  if (3 * confirmed > 2 * std::ssize(views)) {
    const std::string seen = fmt::format("the air drifts from {:.3g} to {:.3g}, as when the source fades or flickers",
                                         as_shown(evidence, best), as_shown(evidence, best + worst));
    findings.push_back(evidence.about(Fault::air_drift, views, seen + ". " + advice_for_air(evidence, air)));
    // In a half fan, the sample enters and leaves the picture, and so moves the witnesses too.
    findings.back().spoils = air.level_beside_sample || evidence.turning.is_centred();
    const bool is_dim_at_edges = evidence.counts() && best > tolerance && best_thinnest < best - tolerance;
    if (is_surely_air(evidence, air, best) && !is_dim_at_edges) {
      findings.back().cure = by_own_air(Fault::air_drift, air, seen);
    } else if (evidence.counts() && air.level_beside_sample && !evidence.corrections.air) {
      // The edges still show the source's drift, so they are held at their best level.
      const Series levels = air_levels(evidence.source, evidence.calibration.host_rules(), air.region, {});
      const Series at_best =
          series_of(stretch(nearest - usual.begin()), [&](Index i) { return levels[evidence.sound[i]]; });
      findings.back().cure = by_own_air(Fault::air_drift, air, seen, median(at_best));
    }
  }
  return best;
}

/// With no air to go by, only a sudden change of the whole picture can be the source's.
void find_sudden_changes(const Evidence& evidence, const Witnesses& witnesses, Findings& findings) {
  const Series& angles = evidence.turning.angles;
  const double usual_turn = std::abs(angles.back() - angles.front()) / static_cast<double>(angles.size());
  const auto changes = [](const Series& levels) {
    return series_of({1, std::ssize(levels)}, [&](Index i) { return levels[i] - levels[i - 1]; });
  };
  const Series whole = changes(witnesses.whole);
  const Series thinnest = changes(witnesses.thinnest);
  const double usual = quantile(series_of({0, std::ssize(whole)}, [&](Index i) { return std::abs(whole[i]); }), 0.9);
  std::vector<Index> views;
  for (Index i = 0; i < std::ssize(whole); ++i) {
    const bool next = std::abs(angles[evidence.sound[i + 1]] - angles[evidence.sound[i]]) < 2 * usual_turn;
    const bool all_alike = std::abs(thinnest[i] - whole[i]) < std::abs(whole[i]) / 3;
    if (next && all_alike && std::abs(whole[i]) > kMostOffset + kSigmas * usual) views.push_back(evidence.sound[i + 1]);
  }
  if (views.empty()) return;
  findings.push_back(
      evidence.about(Fault::air_drift, views,
                     "the brightness changes at once, as when the source flickers. No air shows to scale "
                     "by; leave the odd views out with projections.views.skip"));
}

void find_air_level(const Evidence& evidence, const Profile& profile, const std::optional<Air>& air, double level,
                    Findings& findings) {
  const Thumbnails& thumbnails = evidence.thumbnails;
  // Dividing by a noisy flat raises the mean by that noise's variance.
  const double bias = evidence.counts() ? profile.noise * profile.noise *
                                              static_cast<double>(thumbnails.cell_width * thumbnails.bands[0].size())
                                        : 0;
  const double noise = air ? std::hypot(air->shared_noise, air->noise / std::sqrt(air->levels.size())) : profile.noise;
  if (std::abs(level) <= tolerance_of(evidence) + bias + kSigmas * noise) return;
  const bool too_bright = evidence.counts() && level < 0;
  const bool air_is_meant = evidence.corrections.truncation != Truncation::extend;
  if (!too_bright && !(air && air->certain && air_is_meant)) return;
  if (evidence.corrections.estimate_white_level && !too_bright) return;
  const std::string seen =
      fmt::format("the air is at {:.3g}, not at {}", as_shown(evidence, level), as_shown(evidence, 0));
  findings.push_back({.kind = Fault::air_level,
                      .message = fmt::format("{}{}. {}", seen,
                                             too_bright  ? ": the views are brighter than the flats or the white_level"
                                             : level > 0 ? ", unless the sample is far wider than the detector"
                                                         : "",
                                             advice_for_air(evidence, air))});
  if (!air || !is_surely_air(evidence, *air, level)) return;
  findings.back().cure = evidence.counts() ? by_own_air(Fault::air_level, *air, seen) : by_offset(median(air->levels));
}

}  // namespace

Cure by_offset(double level) {
  return {.kind = Fault::offset,
          .keys = {{"projections.offset", fmt::format("{:.7g}", level)}},
          .message = fmt::format("the images hold {:.5g} where the beam passes no sample. That is subtracted", level)};
}

bool find_faults_of_lighting(const Evidence& evidence, Findings& findings) {
  const Series mean = mean_thumbnail(evidence);
  const Profile profile(evidence.thumbnails, mean, [&](double value) { return evidence.attenuation(value); });
  const std::optional<Finding> slits = evidence.counts() ? find_slits(evidence, profile) : std::nullopt;
  if (slits) {
    findings.push_back(*slits);
    return false;
  }
  const std::optional<Air> air = find_air(evidence, profile);
  if (!air && find_wrong_values(evidence, mean, findings)) return true;

  const double thinnest = std::min(quantile(profile.values, 0.25), 0.0);
  const double usual = air ? std::min(average(air->levels), 0.0) : thinnest;
  if (!evidence.corrections.flat.empty() && find_sample_in_flats(evidence, profile, usual, findings)) return true;
  double level = thinnest;
  const Witnesses witnesses(evidence);
  if (air) {
    level = find_drift(evidence, *air, witnesses, findings);
    // Without flats, a beam may be dim at its edges and right elsewhere.
    if (level > 0) level = std::clamp(quantile(witnesses.thinnest, 0.1), 0.0, level);
  }
  const auto is_drift = [](const Finding& finding) { return finding.kind == Fault::air_drift; };
  if (evidence.counts() && std::none_of(findings.begin(), findings.end(), is_drift))
    find_sudden_changes(evidence, witnesses, findings);
  Findings of_level;
  find_air_level(evidence, profile, air, level, of_level);
  // Edges that are dark and still slope are the sample's.
  const bool may_be_sample = of_level.empty() || (!of_level[0].cure && level > 0 && air && air->rise > 0);
  Findings of_width;
  if (may_be_sample) find_wide_object(evidence, profile, of_width);
  for (const Finding& finding : of_width.empty() ? of_level : of_width) findings.push_back(finding);
  return false;
}

}  // namespace tomonest
