#include "reconstruction/estimation/beam/evenness.hpp"

#include <algorithm>
#include <map>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/series.hpp"
#include "reconstruction/methods/metal/levels.hpp"

namespace tomonest::beam {
namespace {

using Products = cv::Matx<double, kPowers, kPowers>;

/// In voxels.
constexpr double kBlur = 1.2;
/// Of the level, in a voxel. Under that blur, it is the slope of a step of an eighth.
constexpr double kEdgeSlope = 0.04;
/// Times the median slope. Noise seldom passes it.
constexpr double kNoiseSlopes = 3.5;
constexpr int kEdgeMargin = 2;
constexpr int kSquare = 4;
constexpr int kRounds = 3;
/// Of the level. A region with less is air, or a hole.
constexpr double kLeastMatter = 0.5;

/// Sums over the voxels of one region, for each power's image.
struct Region {
  double count = 0;
  Curve sums;
  Products products;

  void add(double voxels, const Curve& their_sums) {
    count += voxels;
    sums += their_sums;
  }
  Curve mean() const { return sums / count; }
  Products scatter() const { return products - Products(sums * sums.t()) * (1 / count); }
};

struct Segmented {
  std::vector<Region> regions;
  /// All matter, with its edges.
  Region matter;
  Region holes;
};

cv::Mat1b disc(int side, double radius) {
  cv::Mat1b inside(side, side);
  for (int i = 0; i < side * side; ++i) {
    const auto [y, x] = std::div(i, side);
    inside(i) = std::hypot(y - 0.5 * (side - 1), x - 0.5 * (side - 1)) < radius ? 255 : 0;
  }
  return inside;
}

std::vector<float> values_in(const cv::Mat1f& image, const cv::Mat1b& mask) {
  std::vector<float> values;
  for (int i = 0; i < image.rows * image.cols; ++i) {
    if (mask(i) != 0) values.push_back(image(i));
  }
  return values;
}

cv::Mat1b edges_of(const cv::Mat1f& image, double level) {
  std::array<cv::Mat1f, 2> slopes;
  cv::Sobel(image, slopes[0], -1, 1, 0, 3, 1.0 / 8);
  cv::Sobel(image, slopes[1], -1, 0, 1, 3, 1.0 / 8);
  cv::Mat1f slope;
  cv::magnitude(slopes[0], slopes[1], slope);
  // In a foam most of the matter lies on edges, and the median is no measure of the noise.
  const double noisy = kNoiseSlopes * quantile(values_in(slope, image > kLeastMatter * level), 0.5);
  cv::Mat1b edges = slope > std::clamp(noisy, kEdgeSlope * level, 3 * kEdgeSlope * level);
  cv::dilate(edges, edges, disc(2 * kEdgeMargin + 1, kEdgeMargin + 0.5));
  return edges;
}

/// The insides of what is dark, and closed off from the edge of the `field`.
Region holes_in(const Powers& images, const cv::Mat1b& is_dark, const cv::Mat1b& field) {
  cv::Mat1b holes = is_dark | ~field;
  cv::floodFill(holes, {0, 0}, 0);
  cv::erode(holes, holes, disc(2 * kEdgeMargin + 1, kEdgeMargin + 0.5));
  Region found{.count = static_cast<double>(cv::countNonZero(holes))};
  for (int power = 0; power < kPowers; ++power) found.sums[power] = found.count * cv::mean(images[power], holes)[0];
  return found;
}

Segmented segment(const Powers& sharp, const Powers& smooth, const Curve& curve) {
  const cv::Mat1f image = mixed(smooth, curve);
  const double radius = image.rows / 2.0 - 3 * kBlur - 1;
  const cv::Mat1b field = disc(image.rows, radius);
  const double level = main_level(values_in(image, field));
  if (!(level > 0)) return {};
  cv::Mat1i labels;
  Segmented found{.regions = std::vector<Region>(cv::connectedComponents(field & ~edges_of(image, level), labels, 4)),
                  .holes = holes_in(sharp, image < kLeastMatter * level, field)};
  const auto values_at = [&](int i) {
    Curve values;
    for (int power = 0; power < kPowers; ++power) values[power] = smooth[power](i);
    return values;
  };
  // A region counts by its means in small squares, in which the noise is far weaker.
  std::map<int, Region> in_square;
  const auto squares = static_cast<int>(ceil_div(image.rows, kSquare));
  for (int square = 0; square < squares * squares; ++square) {
    for (int k = 0; k < kSquare * kSquare; ++k) {
      const cv::Point at(square % squares * kSquare + k % kSquare, square / squares * kSquare + k / kSquare);
      if (std::max(at.x, at.y) >= image.rows || field(at) == 0) continue;
      const Curve values = values_at(at.y * image.cols + at.x);
      if (image(at) > kLeastMatter * level) found.matter.add(1, values);
      if (labels(at) > 0) in_square[labels(at)].add(1, values);
    }
    for (const auto& [label, part] : std::exchange(in_square, {})) {
      found.regions[label].add(part.count, part.sums);
      found.regions[label].products += Products(part.sums * part.mean().t());
    }
  }
  found.regions.erase(found.regions.begin());
  return found;
}

/// Of all sections.
struct Sums {
  Products scatter;
  Region matter, holes;

  explicit Sums(const std::vector<Segmented>& sections) {
    for (const Segmented& section : sections) {
      matter.add(section.matter.count, section.matter.sums);
      holes.add(section.holes.count, section.holes.sums);
      for (const Region& region : section.regions) scatter += region.scatter();
    }
  }

  double level(const Curve& curve) const { return matter.mean().dot(curve); }
  double unevenness(const Curve& curve) const {
    return std::sqrt(curve.dot(scatter * curve) / matter.count) / level(curve);
  }

  /// The least scatter for a given level of the matter, with the first `terms` powers.
  Curve best(int terms) const {
    const cv::Range used(0, terms);
    cv::Mat1d solved;
    cv::solve(cv::Mat(scatter)(used, used), cv::Mat(matter.mean()).rowRange(used), solved, cv::DECOMP_SVD);
    Curve curve;
    for (int power = 0; power < terms; ++power) curve[power] = solved(power) / solved(0);
    return curve;
  }
};

double slope_at(const Curve& curve, double value) {
  double slope = 0;
  for (int power = kPowers; power > 0; --power) slope = slope * value + power * curve[power - 1];
  return slope;
}

/// Hardening's curve grows steeper, and ever more slowly. Beyond what it was `fitted` on, a polynomial may do neither.
bool is_plausible(const Curve& curve, double fitted, double peak) {
  constexpr int kSteps = 64;
  constexpr double kSlack = 0.8;
  const double last = slope_at(curve, fitted);
  double steepest = 1;
  for (int i = 1; i <= kSteps; ++i) {
    const double value = std::max(fitted, peak) * i / kSteps;
    const double slope = slope_at(curve, value);
    if (!(slope > kSlack * steepest) || (value > fitted && kSlack * (slope - 1) > (last - 1) * value / fitted))
      return false;
    steepest = std::max(steepest, slope);
  }
  return last > 1;
}

/// A further power must earn its place.
std::optional<Curve> best_curve(const Sums& sums, double fitted, double peak) {
  constexpr double kLeastGain = 0.95;
  std::optional<Curve> best;
  for (int terms = 2; terms <= kPowers; ++terms) {
    const Curve curve = sums.best(terms);
    if (is_plausible(curve, fitted, peak) && (!best || sums.unevenness(curve) < kLeastGain * sums.unevenness(*best)))
      best = curve;
  }
  return best;
}

}  // namespace

std::optional<EvenCurve> fit_even_curve(const std::vector<Section>& sections, double peak) {
  std::vector<Powers> smooth(sections.size());
  parallel_for(std::ssize(sections) * kPowers, [&](Index i) {
    cv::GaussianBlur(sections[i / kPowers].images[i % kPowers], smooth[i / kPowers][i % kPowers], {}, kBlur);
  });
  const double fitted = std::ranges::max(sections, {}, &Section::peak).peak;
  const Curve straight(1);
  EvenCurve found{.curve = straight};
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Segmented> segmented(sections.size());
    parallel_for(std::ssize(sections),
                 [&](Index i) { segmented[i] = segment(sections[i].images, smooth[i], found.curve); });
    const Sums sums(segmented);
    const std::optional<Curve> curve = best_curve(sums, fitted, peak);
    if (!curve) return std::nullopt;
    found = {.curve = *curve * (sums.level(straight) / sums.level(*curve)),
             .unevenness = {sums.unevenness(straight), sums.unevenness(*curve)}};
    const auto in_holes = [&](const Curve& under) { return sums.holes.mean().dot(under) / sums.level(under); };
    if (sums.holes.count > 0) found.holes = {in_holes(straight), in_holes(*curve)};
    found.emptying = found.curve;
    if (!found.empties_holes()) continue;
    Sums pinned = sums;
    pinned.scatter += Products(sums.holes.sums * sums.holes.mean().t());
    found.emptying = best_curve(pinned, fitted, peak).value_or(*curve);
    found.emptying *= sums.level(straight) / sums.level(found.emptying);
  }
  return found;
}

}  // namespace tomonest::beam
