#include <algorithm>
#include <optional>

#include "reconstruction/device/cuda/fft.hpp"
#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/views/stages.hpp"

namespace tomonest::cuda {
namespace {

constexpr int kRowThreads = 256;
/// Thread blocks on a multiprocessor. Without this bound, the rare repairs would take the registers.
constexpr int kResident = 4;
/// For one sample of the FFT's row, through all five kernels: 1200 views of 1024 rows of 2048 take 0.05 s.
constexpr double kSampleSeconds = 2e-11;
/// Launching those five.
constexpr double kCallSeconds = 2e-5;

/// The row pairs in one FFT call. cuFFT repeats bit for bit only with one batch size, so it follows from the scan
/// alone.
Index fft_pairs(Index views, Index rows, Index length) {
  // A call's rows stay in the L2 cache from one kernel to the next.
  constexpr Index kMostBytes = 16 * kMiB;
  // A call always takes all of its rows, so a small scan is cut into this many calls to waste little on the last.
  constexpr Index kFewestCalls = 16;
  const Index most = std::max<Index>(kMostBytes / (2 * kFloatBytes * length), 1);
  return std::clamp<Index>(views * ceil_div(rows, 2) / kFewestCalls, 1, most);
}

/// The FFT calls that share one launch of each other kernel. Launches take most of a small scan's time.
Index calls_at_once(Index call_bytes) { return std::clamp<Index>(2 * kMiB / call_bytes, 1, 8); }

/// A batch's raw pixels.
struct RawBatch {
  const std::byte* pixels;
  Index view_bytes;
  PixelType type;
};

/// The rows to make of one view, those whose repairs count, and the row at which its raw pixels start.
struct RowsOfView {
  Range rows;
  Range counted;
  Index first_raw_row;
};

/// The row pairs of one launch. Two rows travel as the real and the imaginary part of one.
struct Chunk {
  float2* rows;
  /// Counted through the whole batch.
  Index first_pair;
  int pairs_per_view;
};

/// A thread block fills one pair.
__global__ void __launch_bounds__(kRowThreads, kResident)
    correct_and_weight(const __grid_constant__ RowRules rules, RawBatch raw, const RowsOfView* windows,
                       Index first_view, Chunk chunk, unsigned long long* repaired) {
  const Index pair = chunk.first_pair + blockIdx.x;
  const Index slot = pair / chunk.pairs_per_view;
  const RowsOfView window = windows[slot];
  const auto row = static_cast<int>(window.rows.begin + 2 * (pair % chunk.pairs_per_view));
  const CorrectedView image(rules.pixels, {raw.pixels + slot * raw.view_bytes, raw.type}, window.first_raw_row,
                            first_view + slot);
  float2* out = chunk.rows + Index{blockIdx.x} * rules.length;
  int repairs = 0;
  for (int position = threadIdx.x; position < rules.length; position += kRowThreads) {
    out[position] = {rules.input(image, first_view + slot, position, row, repairs),
                     rules.input(image, first_view + slot, position, row + 1, repairs)};
  }
  if (repairs > 0 && window.counted.contains(row)) atomicAdd(repaired, repairs);
}

__device__ float2 times(float2 value, float factor) { return {value.x * factor, value.y * factor}; }

__device__ float2 times(float2 value, float2 factor) {
  return {value.x * factor.x - value.y * factor.y, value.x * factor.y + value.y * factor.x};
}

template <class Factor>
__global__ void __launch_bounds__(kRowThreads) multiply(float2* rows, const Factor* response, int length) {
  float2* row = rows + Index{blockIdx.x} * length;
  for (int i = threadIdx.x; i < length; i += kRowThreads) row[i] = times(row[i], response[i]);
}

__global__ void __launch_bounds__(kRowThreads) unpair(const __grid_constant__ RowRules rules, Chunk chunk, float* out) {
  const float2* row = chunk.rows + Index{blockIdx.x} * rules.length;
  out += (chunk.first_pair + blockIdx.x) * 2 * rules.filtered_columns;
  for (int column = threadIdx.x; column < rules.filtered_columns; column += kRowThreads) {
    const float2 both = row[rules.output_position(column)];
    out[column] = both.x;
    out[rules.filtered_columns + column] = both.y;
  }
}

class GpuRowFilter : public RowFilterStage {
 public:
  GpuRowFilter(const Calibration& calibration, const RowFilter& filter, Index views, const DeviceInfo& device)
      : RowFilterStage(calibration, filter),
        device_(device),
        pairs_(fft_pairs(views, calibration.layout.rows, filter.sizes.length)),
        chunk_pairs_(pairs_ * calls_at_once(pairs_ * filter.sizes.length * Index{sizeof(float2)})) {}

  Memory memory(const Capacity& capacity) const override {
    Memory memory = StagedTable<RowsOfView>::memory(capacity.views);
    // cuFFT may take a work area as large as its data.
    memory.gpu += calibration_->bytes() + filter_.bytes() + 2 * chunk_bytes();
    return memory;
  }

  double seconds(const Capacity& capacity) const override {
    const auto calls = static_cast<double>(ceil_div(capacity.views * capacity.rows / 2, pairs_));
    const auto samples = static_cast<double>(2 * pairs_ * filter_.sizes.length);
    return calls * std::max(kCallSeconds, device_.scaled(kSampleSeconds * samples));
  }

  void allocate(const Capacity& capacity, DeviceStream stream) override {
    stream_ = stream;
    GpuRowFilter::reload(*calibration_);
    response_ = fixed_.add(filter_.response, stream);
    rows_ = device_array<float2>(chunk_pairs_ * rules_.length);
    windows_.emplace(capacity.views);
    repaired_.emplace(stream);
    if (response_ != nullptr) plan_.emplace(std::vector<int>{rules_.length}, pairs_, CUFFT_C2C, stream);
    clear_async(rows_.get(), chunk_bytes(), stream);
  }

  void reload(const Calibration& calibration) override {
    RowFilterStage::reload(calibration);
    tables_.rewind();
    rules_ = filter_.rules(calibration, [&](const auto& table) { return tables_.add(table, stream_); });
  }

  void apply(const Slab& slab, const Views& in, const Views& out) override {
    const Range views = out.windows.views;
    const RowsOfView* windows = windows_->send(views.size(), stream_, [&](Index i) {
      const Index view = views.begin + i;
      return RowsOfView{
          .rows = out.windows.of(view), .counted = slab.counted_rows[view], .first_raw_row = in.windows.of(view).begin};
    });
    const RawBatch raw{.pixels = in.start_of(views.begin), .view_bytes = in.view_bytes, .type = in.type};
    const auto pairs_per_view = static_cast<int>(out.windows.rows[0].size() / 2);
    const Index pairs = views.size() * pairs_per_view;
    for (Index first = 0; first < pairs; first += chunk_pairs_) {
      const Chunk chunk{.rows = rows_.get(), .first_pair = first, .pairs_per_view = pairs_per_view};
      const auto count = static_cast<unsigned>(std::min(chunk_pairs_, pairs - first));
      correct_and_weight<<<count, kRowThreads, 0, stream_>>>(rules_, raw, windows, views.begin, chunk,
                                                             repaired_->get());
      if (plan_) {
        transform(count, CUFFT_FORWARD);
        if (std::ssize(filter_.response) == rules_.length) {
          multiply<<<count, kRowThreads, 0, stream_>>>(rows_.get(), response_, rules_.length);
        } else {
          multiply<<<count, kRowThreads, 0, stream_>>>(rows_.get(), reinterpret_cast<const float2*>(response_),
                                                       rules_.length);
        }
        transform(count, CUFFT_INVERSE);
      }
      unpair<<<count, kRowThreads, 0, stream_>>>(rules_, chunk, out.start_of<float>(views.begin));
      check(cudaGetLastError(), "launching the filter");
    }
  }

  void report(Tally& tally) override { tally.repaired_pixels += repaired_->take(); }

 private:
  /// The plan always takes all of its rows. Those past `count` hold leftovers, and are not read.
  void transform(Index count, int direction) const {
    for (Index first = 0; first < count; first += pairs_) {
      float2* rows = rows_.get() + first * rules_.length;
      plan_->transform(rows, rows, direction);
    }
  }

  Index chunk_bytes() const { return chunk_pairs_ * filter_.sizes.length * Index{sizeof(float2)}; }

  DeviceInfo device_;
  /// In one FFT call, and in one launch.
  Index pairs_, chunk_pairs_;
  cudaStream_t stream_ = nullptr;
  Tables tables_, fixed_;
  RowRules rules_;
  const float* response_ = nullptr;
  DeviceArray<float2> rows_;
  std::optional<FftPlan> plan_;
  std::optional<StagedTable<RowsOfView>> windows_;
  std::optional<DeviceCount> repaired_;
};

}  // namespace

std::unique_ptr<RowFilterStage> make_row_filter(const Calibration& calibration, const RowFilter& filter, Index views,
                                                const DeviceInfo& device) {
  return std::make_unique<GpuRowFilter>(calibration, filter, views, device);
}

}  // namespace tomonest::cuda
