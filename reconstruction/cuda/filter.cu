#include <algorithm>

#include "reconstruction/cuda/filter.hpp"
#include "reconstruction/cuda/sizes.hpp"

namespace tomonest::cuda {
namespace {

constexpr int kThreads = 256;

/// The row pairs of one FFT call. Two rows travel as the real and the imaginary part of one.
struct Chunk {
  float2* rows;
  /// Counted through the whole batch.
  Index first_pair;
  int pairs_per_view;
};

/// A thread block fills one pair.
template <class Raw>
__global__ void __launch_bounds__(kThreads)
    correct_and_weight(const __grid_constant__ RowRules rules, RawViews raw, const ViewWindow* windows,
                       Index first_view, Chunk chunk, unsigned long long* repaired) {
  const Index pair = chunk.first_pair + blockIdx.x;
  const Index slot = pair / chunk.pairs_per_view;
  const ViewWindow window = windows[slot];
  const auto row = static_cast<int>(window.rows.begin + 2 * (pair % chunk.pairs_per_view));
  const CorrectedView<Raw> image(rules.pixels, reinterpret_cast<const Raw*>(raw.pixels + slot * raw.view_bytes),
                                 raw.whole ? 0 : rules.pixels.raw_rows(window.rows).begin, first_view + slot);
  float2* out = chunk.rows + Index{blockIdx.x} * rules.length;
  int repairs = 0;
  for (int position = threadIdx.x; position < rules.length; position += kThreads) {
    out[position] = {rules.input(image, first_view + slot, position, row, repairs),
                     rules.input(image, first_view + slot, position, row + 1, repairs)};
  }
  if (repairs > 0 && window.counted.contains(row)) atomicAdd(repaired, repairs);
}

__global__ void __launch_bounds__(kThreads) multiply(float2* rows, const float* response, int length) {
  float2* row = rows + Index{blockIdx.x} * length;
  for (int i = threadIdx.x; i < length; i += kThreads) row[i] = {row[i].x * response[i], row[i].y * response[i]};
}

__global__ void __launch_bounds__(kThreads) unpair(const __grid_constant__ RowRules rules, Chunk chunk, float* out) {
  const float2* row = chunk.rows + Index{blockIdx.x} * rules.length;
  out += (chunk.first_pair + blockIdx.x) * 2 * rules.filtered_columns;
  for (int column = threadIdx.x; column < rules.filtered_columns; column += kThreads) {
    const float2 both = row[rules.output_position(column)];
    out[column] = both.x;
    out[rules.filtered_columns + column] = both.y;
  }
}

}  // namespace

ViewFilter::ViewFilter(const Problem& problem, Index batch, cudaStream_t stream)
    : stream_(stream),
      rules_(problem.rules([&](const auto& table) { return tables_.add(table, stream); })),
      response_(tables_.add(problem.response, stream)),
      pairs_(fft_pairs(problem)),
      rows_(device_array<float2>(pairs_ * rules_.length)),
      windows_(batch) {
  if (response_ != nullptr) plan_.emplace(rules_.length, pairs_, stream);
  clear_async(rows_.get(), fft_bytes(problem), stream);
  clear_async(repaired_.get(), sizeof(unsigned long long), stream);
}

void ViewFilter::apply(const RawViews& raw, const Slab& slab, Range views, float* out) {
  const ViewWindow* windows = windows_.send(views.size(), stream_, [&](Index i) {
    return ViewWindow{slab.footprint.window(views.begin + i), slab.counted_rows[views.begin + i]};
  });
  const auto pairs_per_view = static_cast<int>(slab.footprint.rows / 2);
  const Index pairs = views.size() * pairs_per_view;
  for (Index first = 0; first < pairs; first += pairs_) {
    const Chunk chunk{rows_.get(), first, pairs_per_view};
    const auto count = static_cast<unsigned>(std::min(pairs_, pairs - first));
    visit_type(raw.type, [&](auto zero) {
      correct_and_weight<decltype(zero)>
          <<<count, kThreads, 0, stream_>>>(rules_, raw, windows, views.begin, chunk, repaired_.get());
    });
    if (plan_) {
      // The plan always takes all of its rows. Those past `count` hold leftovers, and are not read.
      plan_->transform(rows_.get(), CUFFT_FORWARD);
      multiply<<<count, kThreads, 0, stream_>>>(rows_.get(), response_, rules_.length);
      plan_->transform(rows_.get(), CUFFT_INVERSE);
    }
    unpair<<<count, kThreads, 0, stream_>>>(rules_, chunk, out);
    check(cudaGetLastError(), "launching the filter");
  }
}

Index ViewFilter::repaired_pixels() const {
  unsigned long long count = 0;
  copy_async(&count, repaired_.get(), sizeof(count), stream_);
  wait(stream_);
  return static_cast<Index>(count);
}

}  // namespace tomonest::cuda
