#include "reconstruction/core/series.hpp"

#include <cmath>
#include <numeric>

namespace tomonest {
namespace {

// Half of normal noise, and nine tenths of it, lie within this many standard deviations.
constexpr double kQuartile = 0.6745;
constexpr double kNineTenths = 1.645;

/// The sizes of the second differences, scaled so that noise keeps its standard deviation.
Series bends_of(const Series& values) {
  return series_of({1, std::ssize(values) - 1}, [&](Index i) {
    return std::abs(values[i - 1] - 2 * values[i] + values[i + 1]) / std::sqrt(1 + 4 + 1);
  });
}

}  // namespace

double average(const Series& values) {
  return values.empty() ? 0 : std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double spread(const Series& values) {
  const double middle = median(values);
  return median(series_of({0, std::ssize(values)}, [&](Index i) { return std::abs(values[i] - middle); })) / kQuartile;
}

double scatter(const Series& values) { return median(bends_of(values)) / kQuartile; }

double wide_scatter(const Series& values) { return quantile(bends_of(values), 0.9) / kNineTenths; }

}  // namespace tomonest
