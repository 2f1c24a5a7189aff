#include "reconstruction/estimation/motion/binned_view.hpp"

#include <algorithm>
#include <numeric>

#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest::motion {
namespace {

/// In samples. Under this Gaussian, what sampling folds back is negligible.
constexpr double kBinnedBlur = 0.8;
/// A narrower one, sampled, would not be centred where it is meant to be.
constexpr double kLeastBinnedBlur = 0.7;
/// So many boxes of pixels go to a sample. A box takes one logarithm.
constexpr double kBoxesInSample = 4;

/// Resamples the rows of `view.values`, which lie along `axis`, and transposes them. `blur` is what they have already.
void resample_axis(BinnedView& view, int axis, double pitch, double blur) {
  const cv::Mat1f& fine = view.values;
  const double step = pitch / view.pitch[axis];
  const double sigma =
      std::sqrt(std::max(std::pow(kBinnedBlur * step, 2) - blur * blur, std::pow(kLeastBinnedBlur, 2)));
  const int count = std::max(static_cast<int>(std::lround(fine.rows / step)), 1);
  const double start = 0.5 * (fine.rows - 1 - (count - 1) * step);
  cv::Mat1f coarse = cv::Mat1f::zeros(count, fine.cols);
  for (int row = 0; row < count; ++row) {
    const double centre = start + row * step;
    const int end = std::min(static_cast<int>(centre + 4 * sigma) + 1, fine.rows);
    float* sums = coarse[row];
    float total = 0;
    for (int from = std::max(static_cast<int>(std::ceil(centre - 4 * sigma)), 0); from < end; ++from) {
      const auto weight = static_cast<float>(std::exp(-0.5 * std::pow((from - centre) / sigma, 2)));
      const float* values = fine[from];
      for (int i = 0; i < fine.cols; ++i) sums[i] += weight * values[i];
      total += weight;
    }
    for (int i = 0; i < fine.cols; ++i) sums[i] /= total;
  }
  view.values = cv::Mat1f(coarse.t());
  view.first[axis] += start * view.pitch[axis];
  view.pitch[axis] = pitch;
}

/// The means of boxes of pixels, before the logarithm, with a row for each row.
cv::Mat1f boxes_of(const PreparedScan& scan, Index view, PixelRegion window, std::array<int, 2> box) {
  const PixelRules rules = scan.calibration().host_rules();
  cv::Mat1f boxes(static_cast<int>(window.rows.size()) / box[1], static_cast<int>(window.columns.size()) / box[0]);
  RawRows raw;
  raw.read(scan.source(), view, rules.raw_rows(window.rows));
  const CorrectedView image = raw.through(rules);
  std::vector<float> pixels(rules.columns);
  std::vector<float> sums(window.columns.size());
  const float share = 1 / static_cast<float>(box[0] * box[1]);
  int repairs = 0;
  for (int row = 0; row < boxes.rows; ++row) {
    std::ranges::fill(sums, 0.0F);
    for (int i = 0; i < box[1]; ++i) {
      image.binned_row(static_cast<int>(window.rows.begin) + row * box[1] + i, pixels.data(), repairs);
      std::transform(sums.begin(), sums.end(), pixels.begin() + window.columns.begin, sums.begin(), std::plus());
    }
    for (int column = 0; column < boxes.cols; ++column) {
      const auto first = sums.begin() + Index{column} * box[0];
      boxes(row, column) = share * std::accumulate(first, first + box[0], 0.0F);
    }
  }
  return boxes;
}

}  // namespace

BinnedView read_binned(const PreparedScan& scan, Index view, PixelRegion window, Pitch pitch) {
  const PixelRules rules = scan.calibration().host_rules();
  const std::array<Index, 2> corner{rules.first_column + window.columns.begin * rules.binning,
                                    rules.first_row + window.rows.begin * rules.binning};
  BinnedView binned{.view = view};
  std::array<int, 2> box{};
  for (int axis = 0; axis < 2; ++axis) {
    box[axis] = std::max(static_cast<int>(std::lround(pitch[axis] / rules.binning / kBoxesInSample)), 1);
    binned.pitch[axis] = box[axis] * rules.binning;
    binned.first[axis] = static_cast<double>(corner[axis]) + (binned.pitch[axis] - 1) / 2;
  }
  binned.values = boxes_of(scan, view, window, box);
  if (rules.logarithm) cv::log(binned.values, binned.values);
  const float sign = rules.logarithm ? -1 : 1;
  const float scale = 1 / scan.survey().usual_peak;
  for (float& value : std::span(binned.values[0], binned.values.total())) value = scale * rules.hardened(sign * value);
  resample_axis(binned, 1, pitch[1], 0);
  resample_axis(binned, 0, pitch[0], 0);
  binned.values = cv::Mat1f(binned.values.t());
  return binned;
}

BinnedView coarsened(const BinnedView& fine, Pitch pitch) {
  BinnedView coarse = fine;
  for (int axis = 0; axis < 2; ++axis) resample_axis(coarse, axis, pitch[axis], kBinnedBlur);
  return coarse;
}

}  // namespace tomonest::motion
