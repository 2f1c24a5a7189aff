#include <optional>

#include "reconstruction/device/cuda/fft.hpp"
#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/views/stages.hpp"

namespace tomonest::cuda {
namespace {

/// A thread block takes one row of one image.
constexpr int kThreads = 256;
/// About an H100's time for a pixel of an image.
constexpr double kPhasePixelSeconds = 3e-11;
/// One FFT call's images and their spectra stay in the L2 cache from one kernel to the next. cuFFT repeats bit for bit
/// only with one count of images, so that follows from the scan alone.
constexpr Index kCallBytes = 12 * kMiB;
constexpr Index kMostImages = 64;

struct Image {
  int band;
  /// Where row 0 of its view would lie in the input and in the output, in floats from their starts.
  Index in, out;
  /// The band's rows that are wanted.
  Range rows;
};

__global__ void __launch_bounds__(kThreads)
    fill_images(PhaseRetrieval step, const Image* images, const float* in, float* pixels) {
  const Image image = images[blockIdx.y];
  const float* row = in + (image.in + Index{step.row_at(image.band, blockIdx.x)} * step.detector_columns);
  pixels += (Index{blockIdx.y} * step.height + blockIdx.x) * step.width;
  for (int x = threadIdx.x; x < step.width; x += kThreads)
    pixels[x] = PhaseRetrieval::transmission_of(row[step.column_at(x)]);
}

__global__ void __launch_bounds__(kThreads) apply_filter(PhaseRetrieval step, float2* spectra) {
  const int count = step.width / 2 + 1;
  const int j = min(blockIdx.x, step.height - blockIdx.x);
  spectra += (Index{blockIdx.y} * step.height + blockIdx.x) * count;
  for (int i = threadIdx.x; i < count; i += kThreads) {
    const float factor = step.factor(i, j);
    spectra[i] = {spectra[i].x * factor, spectra[i].y * factor};
  }
}

__global__ void __launch_bounds__(kThreads)
    keep_bands(PhaseRetrieval step, const Image* images, const float* pixels, float* out) {
  const Image image = images[blockIdx.y];
  const Index row = Index{image.band} * step.band + blockIdx.x;
  if (!image.rows.contains(row)) return;
  pixels += (Index{blockIdx.y} * step.height + step.halo + blockIdx.x) * step.width;
  out += image.out + row * step.detector_columns;
  for (int x = threadIdx.x; x < step.detector_columns; x += kThreads)
    out[x] = PhaseRetrieval::line_integral_of(pixels[x]);
}

class GpuPhaseRetrieval : public StepStage<PhaseRetrieval> {
 public:
  GpuPhaseRetrieval(const PhaseRetrieval& step, const DeviceInfo& device)
      : StepStage(step),
        device_(device),
        at_once_(std::clamp<Index>(kCallBytes / (image_floats() * kFloatBytes), 1, kMostImages)) {}

  Memory memory(const Capacity& capacity) const override {
    Memory memory = StagedTable<Image>::memory(most_images(capacity));
    // Each of cuFFT's two plans may take a work area as large as its data.
    memory.gpu += at_once_ * (image_floats() * kFloatBytes + 3 * spectrum_size() * Index{sizeof(float2)});
    return memory;
  }

  double seconds(const Capacity& capacity) const override {
    const Index images = round_up(capacity.views * (capacity.rows / step_.band + 1), at_once_);
    return device_.scaled(kPhasePixelSeconds * static_cast<double>(images * image_floats()));
  }

  void allocate(const Capacity& capacity, DeviceStream stream) override {
    stream_ = stream;
    pixels_ = device_array<float>(at_once_ * image_floats());
    spectra_ = device_array<float2>(at_once_ * spectrum_size());
    clear_async(pixels_.get(), at_once_ * image_floats() * kFloatBytes, stream);
    images_.emplace(most_images(capacity));
    forward_.emplace(std::vector{step_.height, step_.width}, at_once_, CUFFT_R2C, stream);
    inverse_.emplace(std::vector{step_.height, step_.width}, at_once_, CUFFT_C2R, stream);
  }

  void apply(const Slab& /*slab*/, const Views& in, const Views& out) override {
    std::vector<Image> images;
    for (Index view = out.windows.views.begin; view < out.windows.views.end; ++view) {
      const auto row_0 = [&](const Views& views) {
        return (views.start_of(view) - views.pixels) / kFloatBytes - views.windows.of(view).begin * views.row_step;
      };
      const Range rows = out.windows.of(view);
      for (Index band = step_.bands_of(rows).begin; band < step_.bands_of(rows).end; ++band)
        images.push_back({.band = static_cast<int>(band), .in = row_0(in), .out = row_0(out), .rows = rows});
    }
    const Image* sent = images_->send(std::ssize(images), stream_, [&](Index i) { return images[i]; });
    for (Index first = 0; first < std::ssize(images); first += at_once_) {
      const auto count = static_cast<unsigned>(std::min(at_once_, std::ssize(images) - first));
      fill_images<<<dim3(step_.height, count), kThreads, 0, stream_>>>(
          step_, sent + first, reinterpret_cast<const float*>(in.pixels), pixels_.get());
      // A plan always takes all of its images. Those past `count` hold leftovers, and are not read.
      forward_->transform(pixels_.get(), spectra_.get(), CUFFT_FORWARD);
      apply_filter<<<dim3(step_.height, at_once_), kThreads, 0, stream_>>>(step_, spectra_.get());
      inverse_->transform(spectra_.get(), pixels_.get(), CUFFT_INVERSE);
      keep_bands<<<dim3(step_.band, count), kThreads, 0, stream_>>>(step_, sent + first, pixels_.get(),
                                                                    reinterpret_cast<float*>(out.pixels));
      check(cudaGetLastError(), "launching the phase retrieval");
    }
  }

 private:
  Index image_floats() const { return Index{step_.width} * step_.height; }
  Index spectrum_size() const { return Index{step_.width / 2 + 1} * step_.height; }
  Index most_images(const Capacity& capacity) const { return capacity.views * (capacity.rows / step_.band + 2); }

  DeviceInfo device_;
  Index at_once_;
  cudaStream_t stream_ = nullptr;
  DeviceArray<float> pixels_;
  DeviceArray<float2> spectra_;
  std::optional<StagedTable<Image>> images_;
  std::optional<FftPlan> forward_, inverse_;
};

}  // namespace

std::unique_ptr<ViewStage> make_phase_retrieval(const PhaseRetrieval& step, const DeviceInfo& device) {
  return std::make_unique<GpuPhaseRetrieval>(step, device);
}

}  // namespace tomonest::cuda
