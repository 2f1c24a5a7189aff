#include <algorithm>
#include <optional>

#include "reconstruction/core/series.hpp"
#include "reconstruction/views/correction/detector_response.hpp"
#include "reconstruction/views/correction/row_stripes.hpp"

namespace tomonest {
namespace {

// The shares below are empirical. tests/reconstruction/stripes_test.cpp tries them on scans with and without stripes.

/// A stripe counts from this many standard deviations.
constexpr float kSigmas = 5;
/// The steps beside a sharp stripe, and the difference of its two own, are under this share of its height.
constexpr float kSharpShare = 0.35F;
/// A mirror image matches if it leaves under this share of a feature's energy beyond the fine stripes', with the axis
/// up to half a pixel off.
constexpr double kMirrorShare = 0.25;
/// A stripe lasts if this share of the periods has this share of its height.
constexpr double kLastingPeriods = 0.7;
constexpr float kLastingHeight = 0.4F;
/// The columns of a stripe too narrow to have a slope of its own.
constexpr int kNarrow = 2;

struct Hump {
  /// With one column more on each side.
  Range columns;
  Index peak;
};

std::vector<float> stripes_in_profile(const cv::Mat1f& sinogram, int width) {
  const cv::Mat1f profile = lasting_profile(sinogram);
  return stripes_of({profile.begin(), profile.end()}, width);
}

/// The stretches of one sign that rise past `least`.
std::vector<Hump> humps_of(const std::vector<float>& stripes, float least) {
  std::vector<Hump> humps;
  for (const float sign : {1.0F, -1.0F}) {
    for (const Range run : runs_where(std::ssize(stripes), [&](Index c) { return sign * stripes[c] > least / 2; })) {
      const auto is_lower = [&](float a, float b) { return sign * a < sign * b; };
      const Index peak =
          std::max_element(stripes.begin() + run.begin, stripes.begin() + run.end, is_lower) - stripes.begin();
      if (sign * stripes[peak] > least)
        humps.push_back({Range{run.begin - 1, run.end + 1} & Range{0, std::ssize(stripes)}, peak});
    }
  }
  return humps;
}

bool has_mirror_image(const std::vector<float>& stripes, Range columns, double axis, float fine) {
  const auto at = [&](double column) {
    if (!(column >= 0 && column <= static_cast<double>(stripes.size() - 1))) return 0.0;
    return std::lerp(stripes[static_cast<Index>(column)], stripes[static_cast<Index>(std::ceil(column))],
                     column - std::floor(column));
  };
  for (int quarter = -4; quarter <= 4; ++quarter) {
    double energy = 0;
    double left = 0;
    for (Index c = columns.begin - 1; c <= columns.end; ++c) {
      const auto column = static_cast<double>(c);
      energy += std::pow(at(column), 2);
      left += std::pow(at(column) - at(2 * axis + quarter / 4.0 - column), 2);
    }
    if (left < kMirrorShare * energy + 2 * fine * fine * static_cast<double>(columns.size() + 2)) return true;
  }
  return false;
}

bool any_of(const cv::Mat1b& marks, Range columns) {
  return std::any_of(marks[0] + columns.begin, marks[0] + columns.end, [](auto mark) { return mark != 0; });
}

/// The steps of one period, and by how much they stand out from their neighbours there and in the periods around.
struct Steps {
  const float* steps;
  const float* jumps;
  int count;

  /// The step that closes the stripe which step `first` opens.
  std::optional<int> closing(int first, const StripeScales& scales) const {
    const float least = scales.least_step();
    const float slack = kSharpShare * std::abs(jumps[first]);
    const auto is_calm = [&](int from, int to) {
      return std::abs(jumps[from - 1]) + std::abs(jumps[to + 1]) < slack + least / 3;
    };
    // Beside the edge of a round feature, the slope changes.
    const auto is_sharp = [&](int at) {
      return is_calm(at, at) && std::abs(steps[at - 1] - steps[at + 1]) < slack + least / 2;
    };
    for (int last = first + 1; last <= first + scales.widest && last + 1 < count; ++last) {
      if (!(std::abs(jumps[last] + jumps[first]) < slack)) continue;
      if (last - first <= kNarrow ? is_calm(first, last) : is_sharp(first) && is_sharp(last)) return last;
      break;
    }
    return std::nullopt;
  }
};

/// Of the columns after step `first`, up to step `last`.
float height_between(const float* row, int first, int last) {
  const auto step = [&](int at) { return row[at + 1] - row[at]; };
  const bool narrow = last - first <= kNarrow;
  const float up = step(first) - (step(first - 1) + step(narrow ? last + 1 : first + 1)) / 2;
  const float down = step(last) - (step(narrow ? first - 1 : last - 1) + step(last + 1)) / 2;
  return (up - down) / 2;
}

}  // namespace

float StripeScales::least_step() const { return kSigmas * std::sqrt(noise * noise / 2 + 2 * fine * fine); }

cv::Mat1b centred_features(const cv::Mat1f& sinogram, const StripeScales& scales, double axis) {
  cv::Mat1b marks = cv::Mat1b::zeros(1, sinogram.cols);
  const std::vector<float> stripes = stripes_in_profile(sinogram, scales.widest);
  for (const Hump& hump : humps_of(stripes, kSigmas * scales.fine)) {
    const Range columns = hump.columns;
    if (has_mirror_image(stripes, columns, axis, scales.fine))
      std::fill(marks[0] + columns.begin, marks[0] + columns.end, 1);
  }
  return marks;
}

void remove_sharp_stripes(cv::Mat1f& sinogram, const StripeScales& scales, const cv::Mat1b& kept) {
  const cv::Mat1f steps = steps_of(sinogram);
  // A feature of the sample seldom stays in a column for four periods of seven.
  const cv::Mat1f jumps = median_down_columns(jumps_of(sinogram), 3);
  const float least = scales.least_step();
  for (int period = 0; period < sinogram.rows; ++period) {
    const Steps own{.steps = steps[period], .jumps = jumps[period], .count = steps.cols};
    for (int first = 1; first < steps.cols; ++first) {
      const float jump = own.jumps[first];
      const std::optional<int> last = std::abs(jump) > least ? own.closing(first, scales) : std::nullopt;
      if (!last || any_of(kept, {first + 1, *last + 1})) continue;
      // The periods before and after may hold the stripe's start or its end.
      for (int near = std::max(period - 1, 0); near < std::min(period + 2, sinogram.rows); ++near) {
        float* row = sinogram[near];
        const float height =
            std::clamp(height_between(row, first, *last), std::min(2 * jump, 0.0F), std::max(2 * jump, 0.0F));
        for (int c = first + 1; c <= *last; ++c) row[c] -= height;
      }
      first = *last;
    }
  }
}

void remove_lasting_stripes(cv::Mat1f& sinogram, const StripeScales& scales, const cv::Mat1b& kept,
                            const cv::Mat1b& lingering) {
  for (const int width : {kNarrow, scales.widest}) {
    const std::vector<float> stripes = stripes_in_profile(sinogram, width);
    for (const auto [columns, peak] : humps_of(stripes, kSigmas * scales.fine)) {
      const Index last = columns.end - 1;
      const float toward_last =
          peak == columns.begin ? 1
          : peak == last        ? 0
                                : static_cast<float>(peak - columns.begin) / static_cast<float>(last - columns.begin);
      int showing = 0;
      for (int period = 0; period < sinogram.rows; ++period) {
        const float* row = sinogram[period];
        showing += (row[peak] - std::lerp(row[columns.begin], row[last], toward_last)) / stripes[peak] > kLastingHeight
                       ? 1
                       : 0;
      }
      const int lingers = *std::max_element(lingering[0] + columns.begin, lingering[0] + columns.end);
      const bool is_clear = 4 * lingers <= sinogram.rows
                                ? showing > kLastingPeriods * sinogram.rows
                                : 2 * lingers <= sinogram.rows && showing == sinogram.rows && width == kNarrow;
      if (!is_clear || any_of(kept, columns)) continue;
      for (int period = 0; period < sinogram.rows; ++period) {
        for (Index c = columns.begin; c < columns.end; ++c) sinogram[period][c] -= stripes[c];
      }
    }
  }
}

}  // namespace tomonest
