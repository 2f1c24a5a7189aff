#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <opencv2/core.hpp>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/views/stages.hpp"

namespace tomonest::cpu {
namespace {

/// One core's time for one sample of the FFT's row, from its correction to its place in the filtered view.
constexpr double kSampleSeconds = 1.8e-8;

/// Rows that one call of the FFT filters.
constexpr int kFilterRows = 32;

void convolve(cv::Mat2f& pairs, const std::vector<float>& response) {
  cv::dft(pairs, pairs, cv::DFT_ROWS);
  for (int pair = 0; pair < pairs.rows; ++pair) {
    cv::Vec2f* spectrum = pairs[pair];
    if (std::ssize(response) == pairs.cols) {
      for (int i = 0; i < pairs.cols; ++i) spectrum[i] *= response[i];
      continue;
    }
    for (Index i = 0; i < pairs.cols; ++i) {
      const cv::Vec2f value = spectrum[i];
      spectrum[i] = response[2 * i] * value + response[2 * i + 1] * cv::Vec2f(-value[1], value[0]);
    }
  }
  cv::dft(pairs, pairs, cv::DFT_ROWS | cv::DFT_INVERSE);
}

bool all_finite(const float* values, Index count) {
  int others = 0;
  for (Index i = 0; i < count; ++i) others += std::abs(values[i]) <= std::numeric_limits<float>::max() ? 0 : 1;
  return others == 0;
}

Index filter_scratch_floats(const RowRules& rules) { return Index{kFilterRows} * rules.length; }

/// From the FFT's pairs to `target`, in the order in which `out` lies in memory.
void store_rows(const RowRules& rules, const float* pairs, Index rows, float* target, const Views& out) {
  const auto store = [&](Index pair, int column) {
    const float* both = pairs + 2 * (pair * rules.length + rules.output_position(column));
    float* first = target + column * out.column_step + 2 * pair * out.row_step;
    first[0] = both[0];
    first[out.row_step] = both[1];
  };
  if (out.column_step == 1) {
    for (Index pair = 0; pair < rows / 2; ++pair) {
      for (int column = 0; column < rules.filtered_columns; ++column) store(pair, column);
    }
    return;
  }
  for (int column = 0; column < rules.filtered_columns; ++column) {
    for (Index pair = 0; pair < rows / 2; ++pair) store(pair, column);
  }
}

/// Corrects, weights and filters one view into its window of `out`. Returns the pixels repaired in the rows `counted`.
Index filter_window(const RowRules& rules, const std::vector<float>& response, const CorrectedView& image, Index view,
                    Range counted, const Views& out, float* scratch) {
  const Range window = out.windows.of(view);
  Index repaired = 0;
  std::vector<float> values(rules.length);
  for (Index first = 0; first < window.size(); first += kFilterRows) {
    // Two rows travel as the real and the imaginary part of one.
    const auto rows = static_cast<int>(std::min<Index>(kFilterRows, window.size() - first));
    cv::Mat2f pairs(rows / 2, rules.length, reinterpret_cast<cv::Vec2f*>(scratch));
    for (int r = 0; r < rows; ++r) {
      const auto row = static_cast<int>(window.begin + first + r);
      cv::Vec2f* pair = pairs[r / 2];
      int repairs = 0;
      rules.input_row(image, view, row, values.data(), repairs);
      for (int i = 0; i < rules.length; ++i) pair[i][r % 2] = values[i];
      if (counted.contains(row)) repaired += repairs;
    }
    if (!response.empty()) convolve(pairs, response);
    if (!all_finite(scratch, Index{rows} * rules.length)) {
      throw InputError(fmt::format("view {} holds values too large to filter; check it for corrupt pixels", view));
    }
    store_rows(rules, scratch, rows, out.start_of<float>(view) + first * out.row_step, out);
  }
  return repaired;
}

class CpuRowFilter : public RowFilterStage {
 public:
  using RowFilterStage::RowFilterStage;

  Memory memory(const Capacity& capacity) const override {
    return {.host = capacity.readers * filter_scratch_floats(filter_.sizes) * kFloatBytes};
  }

  double seconds(const Capacity& capacity) const override {
    const Index samples = ceil_div(capacity.views, capacity.readers) * capacity.rows * filter_.sizes.length;
    return kSampleSeconds * static_cast<double>(samples);
  }

  void allocate(const Capacity& capacity, DeviceStream /*stream*/) override {
    lanes_ = capacity.readers;
    scratch_ = HostBuffer(lanes_ * filter_scratch_floats(filter_.sizes) * kFloatBytes);
  }

  void apply(const Slab& slab, const Views& in, const Views& out) override {
    const RowRules rules = filter_.rules(*calibration_, HostAddress{});
    parallel_lanes(out.windows.views.size(), lanes_, [&](Index i, int lane) {
      const Index view = out.windows.views.begin + i;
      const CorrectedView image(rules.pixels, {in.start_of(view), in.type}, in.windows.of(view).begin, view);
      float* scratch = scratch_.data<float>() + lane * filter_scratch_floats(rules);
      repaired_ += filter_window(rules, filter_.response, image, view, slab.counted_rows[view], out, scratch);
    });
  }

  void report(Tally& tally) override { tally.repaired_pixels += repaired_.exchange(0); }

 private:
  int lanes_ = 0;
  HostBuffer scratch_;
  std::atomic<Index> repaired_ = 0;
};

}  // namespace

std::unique_ptr<RowFilterStage> make_row_filter(const Calibration& calibration, const RowFilter& filter) {
  return std::make_unique<CpuRowFilter>(calibration, filter);
}

}  // namespace tomonest::cpu
