#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/core/views.hpp"
#include "reconstruction/geometry/scan.hpp"
#include "reconstruction/views/correction/pixel.hpp"

namespace tomonest {

struct RowStripes;

/// The step of a Preparation that removes stripes. The scan is cut into periods of neighbouring views. Each binned
/// pixel has an offset in each period, and a slope in its own line integral for all of them.
class Stripes {
 public:
  /// In place of an offset: the pixel is of no use in that period, and is interpolated along its row.
  static constexpr std::int16_t kUseless = std::numeric_limits<std::int16_t>::min();

  struct Rule {
    /// By row, period and column, in each row's own unit.
    const std::int16_t* offsets;
    const float* units;
    const float* slopes;
    const std::uint8_t* period_of_view;
    Index first_row, periods;

    TOMONEST_HOST_DEVICE float at(const FloatViews& in, Index view, int column, int row) const {
      const Index line = row - first_row;
      const std::int16_t* own = offsets + (line * periods + period_of_view[view]) * in.columns;
      const float* values = in.row(view, row);
      const auto mended = [&](int c) {
        return values[c] - slopes[line * in.columns + c] * values[c] - units[line] * static_cast<float>(own[c]);
      };
      if (own[column] != kUseless) return mended(column);
      int left = column;
      int right = column;
      while (left >= 0 && own[left] == kUseless) --left;
      while (right < in.columns && own[right] == kUseless) ++right;
      if (left < 0) return right < in.columns ? mended(right) : values[column];
      if (right == in.columns) return mended(left);
      return mended(left) +
             (mended(right) - mended(left)) * static_cast<float>(column - left) / static_cast<float>(right - left);
    }
  };

  /// `scan` is binned. The tables are empty until `find`.
  explicit Stripes(const Scan& scan);

  /// Reads `rows` of all views. Rows are independent, and only those can be mended afterwards.
  void find(const ProjectionSource& source, const PixelRules& rules, Range rows, const Observer& observer);

  Index columns() const { return columns_; }
  static Range rows_needed(Range rows) { return rows; }
  static Index neighbours() { return 0; }
  Index bytes() const {
    return rows_.size() * (columns_ * (periods_ * Index{sizeof(std::int16_t)} + kFloatBytes) + kFloatBytes) + views_;
  }

  template <class Place>
  Rule rule(const Place& place) const {
    return {.offsets = place(offsets_),
            .units = place(units_),
            .slopes = place(slopes_),
            .period_of_view = place(period_of_view_),
            .first_row = rows_.begin,
            .periods = periods_};
  }

 private:
  void keep(Index row, const RowStripes& found);

  Index columns_, views_, periods_;
  Range rows_;
  AxisLine axis_;
  std::vector<std::uint8_t> period_of_view_;
  std::vector<std::int16_t> offsets_;
  std::vector<float> units_, slopes_;
};

}  // namespace tomonest
