#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "io/image/image.hpp"
#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/statistics.hpp"
#include "volume/greys.hpp"

// How the values of a region are spread. It is read a part at a time, and values that are not finite are only counted.
namespace tomonest {

struct Summary {
  Index count = 0;
  Index not_finite = 0;
  double mean = 0;
  /// The sum of the squared distances from the mean.
  double squares = 0;
  VoxelRange range;

  /// The standard deviation, over `count` and not one less.
  double deviation() const { return std::sqrt(squares / static_cast<double>(count)); }
  void merge(const Summary& other);
};

Summary summary_of(const std::vector<float>& values);
Summary summary_of(const io::Image& image, const Box& region, const Observer& observer = {});

/// Bins of one width. The last includes its upper end.
struct Histogram {
  GreyRange span;
  std::vector<Index> counts;

  /// Values outside the span are left out.
  void add(const std::vector<float>& values);
  double edge(Index bin) const;
};

struct Distribution {
  Summary summary;
  /// Empty if no value is finite.
  std::vector<double> percentiles;
  Histogram histogram;
};

/// The percentiles are exact, and linear between two values. The histogram's span is by default that of the values.
Distribution distribution_of(const io::Image& image, const Box& region, const std::vector<double>& percents, Index bins,
                             std::optional<GreyRange> span, const Observer& observer = {});

/// For a volume whose file names no unit. Its least value is that of air, or of a scanner's padding below air.
inline bool looks_like_hounsfield(const Summary& values) { return values.range.low < -500 && values.range.low > -4100; }

}  // namespace tomonest
