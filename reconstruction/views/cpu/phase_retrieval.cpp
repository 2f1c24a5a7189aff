#include <algorithm>
#include <opencv2/core.hpp>

#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/views/stages.hpp"

namespace tomonest::cpu {
namespace {

/// About one core's time for a pixel of an image.
constexpr double kFftPixelSeconds = 3e-8;

/// OpenCV packs a real image's spectrum into the image's own size. Its columns hold real and imaginary parts in turn,
/// but for the first and the last, whose rows do.
void apply_filter(const PhaseRetrieval& step, cv::Mat1f& spectrum) {
  for (int y = 0; y < step.height; ++y) {
    float* row = spectrum[y];
    const int j = std::min(y, step.height - y);
    for (int x = 1; x + 1 < step.width; ++x) row[x] *= step.factor((x + 1) / 2, j);
    row[0] *= step.factor(0, (y + 1) / 2);
    row[step.width - 1] *= step.factor(step.width / 2, (y + 1) / 2);
  }
}

class CpuPhaseRetrieval : public StepStage<PhaseRetrieval> {
 public:
  using StepStage::StepStage;

  Memory memory(const Capacity& capacity) const override {
    return {.host = capacity.readers * image_floats() * kFloatBytes};
  }

  double seconds(const Capacity& capacity) const override {
    const Index images = ceil_div(capacity.views, capacity.readers) * (capacity.rows / step_.band + 1);
    return kFftPixelSeconds * static_cast<double>(images * image_floats());
  }

  void allocate(const Capacity& capacity, DeviceStream /*stream*/) override {
    lanes_ = capacity.readers;
    images_ = HostBuffer(memory(capacity).host);
  }

  void apply(const Slab& /*slab*/, const Views& in, const Views& out) override {
    parallel_lanes(out.windows.views.size(), lanes_, [&](Index i, int lane) {
      const Index view = out.windows.views.begin + i;
      cv::Mat1f image(step_.height, step_.width, images_.data<float>() + lane * image_floats());
      const Range bands = step_.bands_of(out.windows.of(view));
      for (Index band = bands.begin; band < bands.end; ++band)
        filter_band(in, out, view, static_cast<int>(band), image);
    });
  }

 private:
  Index image_floats() const { return Index{step_.width} * step_.height; }

  void filter_band(const Views& in, const Views& out, Index view, int band, cv::Mat1f& image) const {
    for (int y = 0; y < step_.height; ++y) {
      const float* row = in.start_of<float>(view) + (step_.row_at(band, y) - in.windows.of(view).begin) * in.row_step;
      for (int x = 0; x < step_.width; ++x) image(y, x) = PhaseRetrieval::transmission_of(row[step_.column_at(x)]);
    }
    cv::dft(image, image);
    apply_filter(step_, image);
    cv::dft(image, image, cv::DFT_INVERSE | cv::DFT_REAL_OUTPUT);
    const Range window = out.windows.of(view);
    const Range rows = Range{0, step_.band}.shifted(Index{band} * step_.band);
    for (Index row = (rows & window).begin; row < (rows & window).end; ++row) {
      const float* filtered = image[static_cast<int>(row - rows.begin) + step_.halo];
      std::transform(filtered, filtered + step_.detector_columns,
                     out.start_of<float>(view) + (row - window.begin) * out.row_step, PhaseRetrieval::line_integral_of);
    }
  }

  int lanes_ = 0;
  HostBuffer images_;
};

}  // namespace

std::unique_ptr<ViewStage> make_phase_retrieval(const PhaseRetrieval& step) {
  return std::make_unique<CpuPhaseRetrieval>(step);
}

}  // namespace tomonest::cpu
