// The stages of a Preparation that make each pixel on its own.
#include <optional>

#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/views/stages.hpp"

namespace tomonest::cuda {
namespace {

/// A thread block makes this many columns of this many rows.
constexpr int kStageThreads = 128;
constexpr int kRows = 16;
/// About an H100's time for a pixel.
constexpr double kPixelSeconds = 8e-12;

/// The views that a kernel makes.
struct Made {
  std::byte* pixels;
  Index view_bytes;
  Index first_view;
  int columns;
};

/// One view's rows: those to make, those of them that were made before, and the first that the input holds.
struct RowsToCorrect {
  Range rows;
  Range counted;
  Index first_raw_row;
};

/// Stores make(column, row) in this thread's pixels of the block's view, whose window is `rows`.
template <int kUnrolled, class Make>
__device__ void fill(const Made& out, Range rows, const Make& make) {
  const int column = blockIdx.x * kStageThreads + threadIdx.x;
  if (column >= out.columns) return;
  float* pixels = reinterpret_cast<float*>(out.pixels + blockIdx.z * out.view_bytes) + column;
  const int end = min(static_cast<int>(rows.size()), static_cast<int>(blockIdx.y + 1) * kRows);
#pragma unroll kUnrolled
  for (int k = blockIdx.y * kRows; k < end; ++k)
    pixels[Index{k} * out.columns] = make(column, static_cast<int>(rows.begin) + k);
}

__global__ void __launch_bounds__(kStageThreads)
    correct(const __grid_constant__ PixelRules rules, const std::byte* raw, PixelType type, Index raw_view_bytes,
            const RowsToCorrect* windows, Made out, bool to_fit, bool marks_unusable, unsigned long long* repaired) {
  const RowsToCorrect window = windows[blockIdx.z];
  const CorrectedView image(rules, {raw + blockIdx.z * raw_view_bytes, type}, window.first_raw_row,
                            out.first_view + blockIdx.z);
  int repairs = 0;
  fill<1>(out, window.rows, [&](int column, int row) {
    int found = 0;
    const float binned = image.binned(column, row, found);
    const float value =
        to_fit ? image.line_integral_of<double>(binned, column, row) : image.line_integral_of(binned, column, row);
    if (!window.counted.contains(row)) repairs += found;
    return marks_unusable && found == rules.binning * rules.binning ? NAN : value;
  });
  if (repairs > 0) atomicAdd(repaired, repairs);
}

template <class Rule>
__global__ void __launch_bounds__(kStageThreads)
    apply_rule(const __grid_constant__ Rule rule, FloatViews in, const Range* windows, Made out) {
  fill<4>(out, windows[blockIdx.z],
          [&](int column, int row) { return rule.at(in, out.first_view + blockIdx.z, column, row); });
}

Made made(const Views& out) {
  return {.pixels = out.pixels,
          .view_bytes = out.view_bytes,
          .first_view = out.windows.views.begin,
          .columns = static_cast<int>(out.row_step)};
}

dim3 blocks_for(const Views& out) {
  Index rows = 1;
  for (const Range window : out.windows.rows) rows = std::max(rows, window.size());
  return dim3(ceil_div(out.row_step, kStageThreads), ceil_div(rows, kRows), out.windows.views.size());
}

double seconds_for(const Capacity& capacity, Index columns, const DeviceInfo& device) {
  return device.scaled(kPixelSeconds * static_cast<double>(capacity.views * capacity.rows * columns));
}

class GpuCorrection : public CorrectionStage {
 public:
  GpuCorrection(const Calibration& calibration, const Preparation& steps, const DeviceInfo& device)
      : CorrectionStage(calibration, steps), device_(device), to_fit_(steps.to_fit) {}

  Memory memory(const Capacity& capacity) const override {
    Memory memory = StagedTable<RowsToCorrect>::memory(capacity.views);
    memory.gpu += calibration_.bytes();
    return memory;
  }

  double seconds(const Capacity& capacity) const override { return seconds_for(capacity, columns(), device_); }

  void allocate(const Capacity& capacity, DeviceStream stream) override {
    stream_ = stream;
    rules_ = rules([&](const auto& table) { return tables_.add(table, stream); });
    windows_.emplace(capacity.views);
    repaired_.emplace(stream);
  }

  void apply(const Slab& /*slab*/, const Views& in, const Views& out) override {
    const Range views = out.windows.views;
    const RowsToCorrect* windows = windows_->send(views.size(), stream_, [&](Index i) {
      const Range rows = out.windows.rows[i];
      return RowsToCorrect{.rows = rows,
                           .counted = counted_before(views.begin + i, rows),
                           .first_raw_row = in.windows.of(views.begin + i).begin};
    });
    correct<<<blocks_for(out), kStageThreads, 0, stream_>>>(rules_, in.start_of(views.begin), in.type, in.view_bytes,
                                                            windows, made(out), to_fit_, marks_unusable_,
                                                            repaired_->get());
    check(cudaGetLastError(), "launching the corrections");
  }

  void report(Tally& tally) override {
    tally.repaired_pixels += repaired_->take();
    counted_.clear();
  }

 private:
  DeviceInfo device_;
  bool to_fit_;
  cudaStream_t stream_ = nullptr;
  Tables tables_;
  PixelRules rules_;
  std::optional<StagedTable<RowsToCorrect>> windows_;
  std::optional<DeviceCount> repaired_;
};

template <class Step>
class GpuStep : public StepStage<Step> {
 public:
  GpuStep(const Step& step, const DeviceInfo& device) : StepStage<Step>(step), device_(device) {}

  Memory memory(const Capacity& capacity) const override {
    Memory memory = StagedTable<Range>::memory(table_size(capacity));
    memory.gpu += this->step_.bytes();
    return memory;
  }

  double seconds(const Capacity& capacity) const override { return seconds_for(capacity, this->columns(), device_); }

  void allocate(const Capacity& capacity, DeviceStream stream) override {
    stream_ = stream;
    rule_ = this->step_.rule([&](const auto& table) { return tables_.add(table, stream); });
    windows_.emplace(table_size(capacity));
  }

  void apply(const Slab& /*slab*/, const Views& in, const Views& out) override {
    const Index read = in.windows.views.size();
    const Range* windows = windows_->send(read + out.windows.views.size(), stream_, [&](Index i) {
      return i < read ? in.windows.rows[i] : out.windows.rows[i - read];
    });
    const FloatViews views{.pixels = in.pixels,
                           .view_bytes = in.view_bytes,
                           .first_view = in.windows.views.begin,
                           .windows = windows,
                           .columns = static_cast<int>(in.row_step)};
    apply_rule<<<blocks_for(out), kStageThreads, 0, stream_>>>(rule_, views, windows + read, made(out));
    check(cudaGetLastError(), "launching a stage");
  }

 private:
  /// The input's windows, and then the output's.
  Index table_size(const Capacity& capacity) const { return 2 * (capacity.views + this->neighbours()); }

  DeviceInfo device_;
  cudaStream_t stream_ = nullptr;
  Tables tables_;
  typename Step::Rule rule_{};
  std::optional<StagedTable<Range>> windows_;
};

template <class Step>
std::unique_ptr<ViewStage> make_stage(const Step& step, const DeviceInfo& device) {
  return std::make_unique<GpuStep<Step>>(step, device);
}

std::unique_ptr<ViewStage> make_stage(const PhaseRetrieval& step, const DeviceInfo& device) {
  return make_phase_retrieval(step, device);
}

}  // namespace

ViewStages make_stages(const Calibration& calibration, const Preparation& preparation, const DeviceInfo& device) {
  ViewStages stages;
  stages.push_back(std::make_unique<GpuCorrection>(calibration, preparation, device));
  preparation.for_each_step(calibration, [&](const auto& step) { stages.push_back(make_stage(step, device)); });
  return stages;
}

}  // namespace tomonest::cuda
