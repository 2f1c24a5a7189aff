#include <algorithm>

#include "reconstruction/views/correction/detector_response.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// Mirrored at the ends, so that a stripe in the first column is not its own majority.
std::vector<float> running_median(const std::vector<float>& values, Index reach) {
  const Index last = std::ssize(values) - 1;
  reach = std::min(reach, last);
  std::vector<float> medians(values.size());
  const auto at = [&](Index i) { return values[last - std::abs(last - std::abs(i))]; };
  std::vector<float> window;
  for (Index k = -reach; k <= reach; ++k) window.push_back(at(k));
  std::sort(window.begin(), window.end());
  // Counting has no branch to mispredict, unlike a search.
  const auto place_of = [&](float value) {
    int below = 0;
    for (const float other : window) below += other < value ? 1 : 0;
    return window.begin() + below;
  };
  medians[0] = window[reach];
  for (Index i = 1; i <= last; ++i) {
    window.erase(std::min(place_of(at(i - 1 - reach)), window.end() - 1));
    window.insert(place_of(at(i + reach)), at(i + reach));
    medians[i] = window[reach];
  }
  return medians;
}

/// Which products move into their sums.
enum class Settle { none, extreme, all };

/// Adds one row of one view. A sum of logarithms is the logarithm of a product, which is far cheaper to keep.
void add_row(const CorrectedView& view, const PixelRules& rules, int row, Settle settle, double* sums,
             double* products) {
  const int columns = rules.columns;
  std::vector<float> values(columns);
  int repairs = 0;
  view.binned_row(row, values.data(), repairs);
  if (!rules.logarithm) {
    for (int column = 0; column < columns; ++column) sums[column] += values[column];
    return;
  }
  for (int column = 0; column < columns; ++column) products[column] *= values[column];
  for (int column = 0; column < columns && settle != Settle::none; ++column) {
    // Within these bounds, eight more sound transmissions cannot leave a double's range.
    if (settle == Settle::extreme && products[column] > 1e-60 && products[column] < 1e60) continue;
    sums[column] -= std::log(products[column]);
    products[column] = 1;
  }
}

}  // namespace

std::vector<float> stripes_of(const std::vector<float>& profile, Index width) {
  std::vector<float> stripes(profile.size());
  if (profile.size() < 3) return stripes;
  // On a slope, a median passes any stripe that is smaller than the slope's step. So the slope goes first.
  std::vector<float> steps(profile.size() - 1);
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] = profile[i + 1] - profile[i];
  const std::vector<float> slope = running_median(steps, width + 1);
  std::vector<float> level(profile.size());
  for (std::size_t i = 0; i < steps.size(); ++i) level[i + 1] = level[i] + (steps[i] - slope[i]);
  const std::vector<float> smooth = running_median(level, width);
  for (std::size_t i = 0; i < stripes.size(); ++i) stripes[i] = level[i] - smooth[i];
  return stripes;
}

std::vector<float> find_stripes(const ProjectionSource& source, PixelRules rules, Range rows, Index width,
                                const Observer& observer) {
  rules.outlier_reach = 0;  // a spot in one view hardly moves the mean
  const Index views = source.shape().views;
  const Index columns = rules.columns;
  std::vector<double> sums(rows.size() * columns);
  std::vector<double> products(sums.size(), 1);
  const auto add = [&](Index view, const RawRows& raw, Index row) {
    const Settle settle = view == views - 1 ? Settle::all : view % 8 == 7 ? Settle::extreme : Settle::none;
    const Index at = (row - rows.begin) * columns;
    add_row(raw.through(rules), rules, static_cast<int>(row), settle, &sums[at], &products[at]);
  };
  accumulate_views(
      source, spread_views(views, views), rows, [&](Range band) { return rules.raw_rows(band); }, add, observer);

  std::vector<float> stripes(rules.rows * columns);
  parallel_for(rows.size(), [&](Index row) {
    std::vector<float> profile(columns);
    for (Index c = 0; c < columns; ++c) {
      profile[c] = static_cast<float>(sums[row * columns + c] / static_cast<double>(views));
    }
    const std::vector<float> found = stripes_of(profile, ceil_div(width, rules.binning));
    std::copy(found.begin(), found.end(), stripes.begin() + (rows.begin + row) * columns);
  });
  return stripes;
}

}  // namespace tomonest
