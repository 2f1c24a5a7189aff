#include "reconstruction/estimation/axis/mismatch.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reconstruction/core/parallel.hpp"

namespace tomonest {
namespace {

/// Parts along each of direction, height and offset.
constexpr int kSplit = 4;
/// The samples that hold one independent number of noise: the sum of its squared autocorrelation, after `smooth` and
/// the taking of slopes.
constexpr double kSamplesAcross = 3.5;
constexpr double kSamplesDown = 2.4;
/// Data without noise leave no residual to weigh by.
constexpr double kLeastWeight = 1e-4;
/// A component that agrees by fewer standard deviations may be only noise.
constexpr double kTellingSigmas = 4;
/// A component with under this share of the energy holds only what rounding and interpolation leave of the others.
constexpr double kRoundingShare = 1e-5;

/// Both rays' slopes.
struct Both {
  double there = 0, back = 0;

  Both operator+(Both other) const { return {there + other.there, back + other.back}; }
  Both operator-(Both other) const { return {there - other.there, back - other.back}; }
  Both operator*(double factor) const { return {there * factor, back * factor}; }
  double residual() const { return (there - back) * (there - back); }
  double energy() const { return there * there + back * back; }
};

struct Mean {
  Both value;
  double count = 0;
};

/// Over the directions, for each line and offset.
std::vector<Mean> pixel_means(const SlopePairs& pairs) {
  const Index lines = std::ssize(pairs.line_gains);
  std::vector<Mean> means(lines * pairs.width);
  parallel_for(lines, [&](Index line) {
    Mean* row = &means[line * pairs.width];
    for (Index direction = 0; direction < pairs.directions; ++direction) {
      const auto* slopes = &pairs.slopes[(direction * lines + line) * pairs.width];
      for (Index i = 0; i < pairs.width; ++i) {
        if (!std::isnan(slopes[i][0])) row[i] = {row[i].value + Both{slopes[i][0], slopes[i][1]}, row[i].count + 1};
      }
    }
    for (Index i = 0; i < pairs.width; ++i) row[i].value = row[i].value * (1 / std::max(row[i].count, 1.0));
  });
  return means;
}

/// For each offset, the amount of the lines' gains that fits the pixels' means best.
std::vector<Both> column_means(const SlopePairs& pairs, const std::vector<Mean>& pixels) {
  const std::vector<double>& gains = pairs.line_gains;
  const double norm = std::inner_product(gains.begin(), gains.end(), gains.begin(), 0.0);
  std::vector<Both> means(pairs.width);
  for (Index i = 0; i < std::ssize(pixels); ++i)
    means[i % pairs.width] = means[i % pairs.width] + pixels[i].value * (gains[i / pairs.width] / norm);
  return means;
}

}  // namespace

double Agreement::sigmas() const {
  const double r = std::clamp(correlation(), -1 + 1e-9, 1 - 1e-9);
  // Of n independent pairs, the correlation has the density (1 - r^2)^((n - 3) / 2).
  return std::copysign(std::sqrt(-std::max(freedom - 1, 0.0) * std::log1p(-r * r)), r);
}

double Mismatch::total() const { return std::accumulate(parts.begin(), parts.end(), 0.0); }

Agreement Mismatch::up_to(Component last) const {
  Agreement all;
  double variance = 0;
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    all.residual += components[i].residual;
    all.energy += components[i].energy;
    variance += std::pow(components[i].energy, 2) / std::max(components[i].freedom, 1.0);
  }
  // Satterthwaite's rule for a sum of unequal variances.
  all.freedom = variance > 0 ? all.energy * all.energy / variance : 0;
  return all;
}

ComponentWeights Mismatch::weights() const {
  ComponentWeights weights{1, 1, 1};
  double least = INFINITY;
  for (int i = 0; i < kComponents; ++i) {
    if (components[i].freedom < 1) continue;
    const double noise = components[i].residual / components[i].freedom;
    if (noise > least) weights[i] = std::max(least / noise, kLeastWeight);
    if (components[i].sigmas() > kTellingSigmas) least = std::min(least, noise);
  }
  return weights;
}

Mismatch mismatch_of(const SlopePairs& pairs, const ComponentWeights& weights) {
  const Index lines = std::ssize(pairs.line_gains);
  const std::vector<Mean> pixels = pixel_means(pairs);
  const std::vector<Both> columns = column_means(pairs, pixels);
  Mismatch total{.parts = std::vector<double>(Index{kSplit} * kSplit * kSplit)};
  std::vector<Mismatch> each(pairs.directions, total);
  const ComponentWeights roots{std::sqrt(weights[0]), std::sqrt(weights[1]), std::sqrt(weights[2])};
  parallel_for(pairs.directions, [&](Index direction) {
    Mismatch& found = each[direction];
    for (Index line = 0; line < lines; ++line) {
      const Index group = (direction * kSplit / pairs.directions * kSplit + line * kSplit / lines) * kSplit;
      for (Index i = 0; i < pairs.width; ++i) {
        const auto [there, back] = pairs.slopes[(direction * lines + line) * pairs.width + i];
        if (std::isnan(there)) continue;
        const Both own{there, back};
        const Both fixed = pairs.turns ? pixels[line * pairs.width + i].value : own;
        const Both column = columns[i] * pairs.line_gains[line];
        const std::array split{own - fixed, fixed - column, column};
        Both weighted;
        for (int c = 0; c < kComponents; ++c) {
          found.components[c].residual += split[c].residual();
          found.components[c].energy += split[c].energy();
          weighted = weighted + split[c] * roots[c];
        }
        found.parts[group + i * kSplit / pairs.width] += weighted.residual();
        found.energy += weighted.energy();
        ++found.samples;
      }
    }
  });
  for (const Mismatch& one : each) {
    for (std::size_t part = 0; part < total.parts.size(); ++part) total.parts[part] += one.parts[part];
    total.energy += one.energy;
    total.samples += one.samples;
    for (int c = 0; c < kComponents; ++c) {
      total.components[c].residual += one.components[c].residual;
      total.components[c].energy += one.components[c].energy;
    }
  }

  const auto measured = [](const Mean& mean) { return mean.count > 0; };
  const auto across = static_cast<double>(std::count_if(pixels.begin(), pixels.begin() + pairs.width, measured));
  const double down = std::max(static_cast<double>(lines) / kSamplesDown, 1.0);
  const double repeats = across > 0 ? total.samples / (across * static_cast<double>(lines)) : 0;
  // What is fixed is compared twice, once on each side of the axis.
  const double fixed_across = across / kSamplesAcross / 2;
  total.components[0].freedom = pairs.turns ? std::max(repeats - 1, 0.0) * down * across / kSamplesAcross : 0;
  total.components[1].freedom = (down - 1) * fixed_across;
  total.components[2].freedom = fixed_across;
  const double rounding = kRoundingShare * total.up_to(Component::fixed_columns).energy;
  for (Agreement& component : total.components) {
    if (component.energy < rounding) component = {};
  }
  return total;
}

}  // namespace tomonest
