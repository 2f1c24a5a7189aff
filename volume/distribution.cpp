#include "volume/distribution.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <mutex>

#include "volume/region.hpp"

namespace tomonest {
namespace {

// A percentile is found in two passes. The first counts the values by the upper half of their keys, which tells the
// upper half of the wanted one. The second counts those that share it by their lower half.
constexpr unsigned kHalfBits = 16;
constexpr std::uint32_t kHalves = 1U << kHalfBits;
constexpr std::uint32_t kSign = 1U << 31U;

/// Keys are in the order of their values.
std::uint32_t key_of(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits & kSign) != 0 ? ~bits : bits | kSign;
}

float value_of(std::uint32_t key) { return std::bit_cast<float>((key & kSign) != 0 ? key & ~kSign : ~key); }

using Counts = std::vector<Index>;

/// The bin that holds the value of this rank, and its rank within that bin.
std::pair<std::uint32_t, Index> locate(const Counts& counts, Index rank) {
  std::uint32_t bin = 0;
  for (; bin + 1 < counts.size() && rank >= counts[bin]; ++bin) rank -= counts[bin];
  return {bin, rank};
}

void add_counts(Counts& total, const Counts& part) {
  std::transform(total.begin(), total.end(), part.begin(), total.begin(), std::plus());
}

/// `also` sees each part's values, on any thread.
Summary summarize(const io::Image& image, const Box& region, const Observer& observer,
                  const std::function<void(const std::vector<float>&)>& also) {
  const Tiling parts = parts_of(region, image, image);
  std::vector<Summary> found(parts.count());
  for_each_part(parts, [&](Index part) {
    observer.check_stop();
    const std::vector<float> values = image.values(parts[part]);
    found[part] = summary_of(values);
    if (also) also(values);
  });
  Summary total;
  for (const Summary& part : found) total.merge(part);
  return total;
}

}  // namespace

void Summary::merge(const Summary& other) {
  not_finite += other.not_finite;
  if (other.count == 0) return;
  const double share = static_cast<double>(other.count) / static_cast<double>(count + other.count);
  const double apart = other.mean - mean;
  squares += other.squares + apart * apart * static_cast<double>(count) * share;
  mean += apart * share;
  count += other.count;
  range.merge(other.range);
}

Summary summary_of(const std::vector<float>& values) {
  Summary summary;
  double sum = 0;
  for (const float value : values) {
    if (!std::isfinite(value)) continue;
    ++summary.count;
    sum += value;
    summary.range.add(value);
  }
  summary.not_finite = std::ssize(values) - summary.count;
  if (summary.count == 0) return summary;
  summary.mean = sum / static_cast<double>(summary.count);
  for (const float value : values) {
    if (std::isfinite(value)) summary.squares += (value - summary.mean) * (value - summary.mean);
  }
  return summary;
}

Summary summary_of(const io::Image& image, const Box& region, const Observer& observer) {
  return summarize(image, region, observer, nullptr);
}

void Histogram::add(const std::vector<float>& values) {
  const Index bins = std::ssize(counts);
  if (bins == 0) return;
  const double bins_per_unit = static_cast<double>(bins) / (span.high - span.low);
  for (const float value : values) {
    if (value >= span.low && value <= span.high)
      ++counts[std::min(static_cast<Index>((value - span.low) * bins_per_unit), bins - 1)];
  }
}

double Histogram::edge(Index bin) const {
  return std::lerp(span.low, span.high, static_cast<double>(bin) / static_cast<double>(counts.size()));
}

Distribution distribution_of(const io::Image& image, const Box& region, const std::vector<double>& percents, Index bins,
                             std::optional<GreyRange> span, const Observer& observer) {
  std::mutex mutex;
  Counts upper(kHalves);
  Distribution found{.summary = summarize(image, region, observer, [&](const std::vector<float>& values) {
                       Counts own(kHalves);
                       for (const float value : values) own[key_of(value) >> kHalfBits] += std::isfinite(value) ? 1 : 0;
                       const std::scoped_lock lock(mutex);
                       add_counts(upper, own);
                     })};
  const Summary& summary = found.summary;
  found.histogram = {.span = span.value_or(spanning(summary.range.low, summary.range.high)), .counts = Counts(bins)};
  if (summary.count == 0) return found;

  const auto place_of = [&](double percent) { return percent / 100 * static_cast<double>(summary.count - 1); };
  std::map<std::uint32_t, Counts> lower;
  std::vector<bool> is_wanted(kHalves);
  for (const double percent : percents) {
    for (const double rank : {std::floor(place_of(percent)), std::ceil(place_of(percent))}) {
      const std::uint32_t half = locate(upper, static_cast<Index>(rank)).first;
      lower.try_emplace(half, kHalves);
      is_wanted[half] = true;
    }
  }
  const Tiling parts = parts_of(region, image, image);
  for_each_part(parts, [&](Index part) {
    observer.check_stop();
    std::vector<float> values = image.values(parts[part]);
    Histogram own{.span = found.histogram.span, .counts = Counts(bins)};
    own.add(values);
    std::erase_if(values, [&](float value) { return !is_wanted[key_of(value) >> kHalfBits]; });
    const std::scoped_lock lock(mutex);
    add_counts(found.histogram.counts, own.counts);
    for (const float value : values) ++lower.at(key_of(value) >> kHalfBits)[key_of(value) % kHalves];
  });

  const auto ranked = [&](double rank) {
    const auto [half, within] = locate(upper, static_cast<Index>(rank));
    return double{value_of(half << kHalfBits | locate(lower.at(half), within).first)};
  };
  for (const double percent : percents) {
    const double place = place_of(percent);
    found.percentiles.push_back(
        std::lerp(ranked(std::floor(place)), ranked(std::ceil(place)), place - std::floor(place)));
  }
  return found;
}

}  // namespace tomonest
