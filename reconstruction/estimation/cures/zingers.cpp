#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "reconstruction/core/series.hpp"
#include "reconstruction/core/text.hpp"
#include "reconstruction/estimation/cures/pixels.hpp"
#include "reconstruction/geometry/pixel_map.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// In standard deviations of the noise: the height from which a pixel is a spot, and from which a spot is a proof. A
/// feature of the sample that is as high as a proof still shows in the next view, though it may be split among four
/// pixels.
constexpr float kSpotSigmas = 8;
constexpr float kProofSigmas = 16;
/// The same as a share of the air's level, or of the largest line integral.
constexpr float kLeastSpot = 0.05F;
constexpr Index kFewestProofs = 3;
/// So many spots of a view are followed into its neighbours.
constexpr Index kMostFollowed = 256;

struct Spot {
  int column = 0, row = 0;
  float sign = 1;
  float height = 0;
  /// The views before and after have it too.
  bool lasts = true;
};

/// The noise of a pixel where that is greatest, from second differences in stretches of some rows.
float greatest_noise(const CorrectedView& image, const PixelRules& rules) {
  constexpr Index kStretch = 32;
  const Range columns{rules.first_column, rules.end_column};
  const Index stretches = std::max<Index>(columns.size() / kStretch, 1);
  std::vector<float> values(columns.size());
  std::vector<float> noises;
  for (const Index row : spread_views(rules.end_row - rules.first_row, 32)) {
    image.normalized_row(columns, rules.first_row + row, values.data());
    for (Index stretch = 0; stretch < stretches; ++stretch) {
      const Range part = share_of({1, columns.size() - 1}, stretch, stretches);
      Series bends = series_of(part, [&](Index c) { return values[c - 1] - 2 * values[c] + values[c + 1]; });
      std::erase_if(bends, [](double bend) { return !std::isfinite(bend); });
      noises.push_back(static_cast<float>(spread(bends) / std::sqrt(6)));
    }
  }
  return quantile(noises, 0.9);
}

std::vector<Spot> spots_in(const CorrectedView& image, const PixelRules& rules, float least) {
  const Range columns{rules.first_column, rules.end_column};
  std::vector<float> values(columns.size());
  std::vector<Spot> spots;
  for (int row = rules.first_row; row < rules.end_row; ++row) {
    image.normalized_row(columns, row, values.data());
    for (Index c = 1; c + 1 < columns.size(); ++c) {
      if (std::abs(values[c] - values[c - 1]) <= least && std::abs(values[c] - values[c + 1]) <= least) continue;
      const auto column = static_cast<int>(columns.begin + c);
      for (const float sign : {1.0F, -1.0F}) {
        const float height = image.is_sound(values[c]) ? image.spot_height(column, row, sign) : 0;
        if (height > least) spots.push_back({.column = column, .row = row, .sign = sign, .height = height});
      }
    }
  }
  std::vector<Spot> some;
  for (const Index i : spread_views(std::ssize(spots), kMostFollowed)) some.push_back(spots[i]);
  return some;
}

/// The columns and the rows by which a point of the sample can move from one view to another.
std::array<int, 2> reach_between(const Scan& scan, Index from, Index to) {
  const View& a = scan.views[from];
  const View& b = scan.views[to];
  const double turn = norm(unit(a.column_step) - unit(b.column_step));
  const double across = turn * static_cast<double>(scan.columns);
  const double height = norm(a.row_step);
  const Vec3 ray = unit(scan.beam == Beam::cone ? scan.pixel(a, 0, 0) - a.source : a.source);
  const Vec3 other =
      unit(scan.beam == Beam::cone ? scan.pixel(a, 0, static_cast<double>(scan.rows)) - a.source : a.source);
  const double magnified =
      scan.beam == Beam::cone ? norm(a.detector_center - a.source) / norm(horizontal(a.source)) : 1;
  const double down = across * std::max(std::abs(ray.z), std::abs(other.z)) * norm(a.column_step) / height +
                      magnified * std::abs(a.detector_center.z - b.detector_center.z) / height;
  constexpr double kFarthest = 64;
  return {static_cast<int>(std::fmin(across, kFarthest)) + 2, static_cast<int>(std::fmin(down, kFarthest)) + 2};
}

/// The columns by which the whole picture is shifted from one view to another.
int shift_between(const Scan& scan, Index from, Index to) {
  const auto axis_in = [&](Index view) {
    return PixelMap(scan, scan.views[view]).pixel_of({0, 0, scan.views[from].detector_center.z})[0];
  };
  return static_cast<int>(std::lround(std::fmin(std::fmax(axis_in(to) - axis_in(from), -kMaxSide), kMaxSide)));
}

bool shows_near(const CorrectedView& image, const PixelRules& rules, const Spot& spot, std::array<int, 2> reach,
                float least) {
  for (int row = std::max(spot.row - reach[1], rules.first_row); row < std::min(spot.row + reach[1] + 1, rules.end_row);
       ++row) {
    for (int column = std::max(spot.column - reach[0], rules.first_column);
         column < std::min(spot.column + reach[0] + 1, rules.end_column); ++column) {
      if (image.is_sound(image.normalized(column, row)) && image.spot_height(column, row, spot.sign) > least)
        return true;
    }
  }
  return false;
}

}  // namespace

std::optional<Cure> find_zingers(const PreparedScan& scan) {
  const PixelRules rules = scan.calibration().host_rules();
  const Range rows{rules.first_row, rules.end_row};
  const std::vector<Index> order = views_along_path(scan.full());
  const std::vector<Index> places = spread_views(std::max<Index>(std::ssize(order) - 2, 0), views_to_search(scan));
  std::vector<Index> views;
  for (const Index place : places) views.push_back(order[place + 1]);
  const float least = kLeastSpot * (rules.logarithm ? 1 : scan.survey().usual_peak);

  std::vector<std::vector<Spot>> spots(views.size());
  std::vector<float> noises(views.size());
  for_each_view(scan.source(), views, rows, [&](Index i, const RawRows& raw) {
    noises[i] = std::max(greatest_noise(raw.through(rules), rules), least / kSpotSigmas);
    spots[i] = spots_in(raw.through(rules), rules, kSpotSigmas * noises[i]);
    RawRows beside;
    for (const Index other : {order[places[i]], order[places[i] + 2]}) {
      if (spots[i].empty()) return;
      beside.read(scan.source(), other, rows);
      const int shift = shift_between(scan.full(), views[i], other);
      for (Spot& spot : spots[i]) {
        const Spot there{.column = spot.column + shift, .row = spot.row, .sign = spot.sign};
        spot.lasts =
            spot.lasts && shows_near(beside.through(rules), rules, there, reach_between(scan.full(), views[i], other),
                                     std::max(spot.height / 5, kSpotSigmas / 2 * noises[i]));
      }
    }
  });

  // For each sign: the heights of the spots that come and go, if most of those that are high enough do.
  const float noise = quantile(noises, 0.9);
  std::array<std::vector<float>, 2> fleeting;
  for (int side = 0; side < 2; ++side) {
    std::array<Index, 2> proofs{};
    for (const std::vector<Spot>& of_view : spots) {
      for (const Spot& spot : of_view) {
        if ((spot.sign > 0) != (side == 0)) continue;
        if (!spot.lasts) fleeting[side].push_back(spot.height);
        if (spot.height > kProofSigmas * noise) ++proofs[spot.lasts ? 1 : 0];
      }
    }
    if (proofs[0] < kFewestProofs || proofs[0] < proofs[1]) fleeting[side].clear();
  }
  if (fleeting[0].empty() && fleeting[1].empty()) return std::nullopt;
  const Spots kind = fleeting[0].empty() ? Spots::low : fleeting[1].empty() ? Spots::high : Spots::both;
  fleeting[0].insert(fleeting[0].end(), fleeting[1].begin(), fleeting[1].end());
  const float threshold = std::max(kSpotSigmas * noise, quantile(fleeting[0], 0.05) / 2);
  return Cure{
      .kind = Fault::zingers,
      .keys = {{"corrections.outliers", fmt::format("{{threshold: {:.3g}, spots: {}}}", threshold, name_of(kind))}},
      .message = "single views have spots that the views beside them lack. Those take their neighbours' median"};
}

}  // namespace tomonest
