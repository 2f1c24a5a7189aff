#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "reconstruction/core/index.hpp"

// Figures of a series of numbers that a few wild values do not move. Each is 0 for an empty series.
namespace tomonest {

using Series = std::vector<double>;

/// The value that `share` of `values` lie below.
template <class T = double>
T quantile(std::vector<T> values, double share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}
inline double median(Series values) { return quantile(std::move(values), 0.5); }

/// The plain mean, which wild values do move.
double average(const Series& values);

/// The standard deviation, from the median distance to the median.
double spread(const Series& values);

/// The standard deviation of the noise on a smooth series, from its second differences.
double scatter(const Series& values);

/// The same from their largest tenth. It is as large for normal noise, and larger where wild values are common.
double wide_scatter(const Series& values);

/// value(i) for each i of `range`.
template <class Value>
Series series_of(Range range, const Value& value) {
  Series values;
  values.reserve(std::max<Index>(range.size(), 0));
  for (Index i = range.begin; i < range.end; ++i) values.push_back(value(i));
  return values;
}

/// The stretches of [0, count) in which `holds` is true.
template <class Holds>
std::vector<Range> runs_where(Index count, const Holds& holds) {
  std::vector<Range> runs;
  for (Index i = 0; i < count; ++i) {
    if (!holds(i)) continue;
    if (runs.empty() || runs.back().end != i) runs.push_back({i, i});
    ++runs.back().end;
  }
  return runs;
}

}  // namespace tomonest
