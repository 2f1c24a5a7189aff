#include <fmt/format.h>

#include <complex>
#include <opencv2/core.hpp>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/numerics.hpp"
#include "reconstruction/views/correction/phase_retrieval.hpp"

namespace tomonest {

void add_fringes(float* view, Index columns, Index rows, const NearField& field, double delta_beta) {
  cv::Mat1f lines(static_cast<int>(rows), static_cast<int>(columns), view);
  const auto width = static_cast<int>(fft_length(2 * columns));
  const auto height = static_cast<int>(fft_length(2 * rows));
  const cv::Rect inner((width - lines.cols) / 2, (height - lines.rows) / 2, lines.cols, lines.rows);
  cv::Mat1f padded;
  cv::copyMakeBorder(lines, padded, inner.y, height - inner.br().y, inner.x, width - inner.br().x,
                     cv::BORDER_REPLICATE);

  const double steepest = std::max(cv::norm(padded.rowRange(1, height), padded.rowRange(0, height - 1), cv::NORM_INF),
                                   cv::norm(padded.colRange(1, width), padded.colRange(0, width - 1), cv::NORM_INF));
  if (delta_beta * steepest / 2 > kPi) {
    throw InputError(
        fmt::format("the phase changes by over half a wave from one pixel to the next; take smaller pixels, or a "
                    "delta_beta under {:.3g}",
                    2 * kPi / steepest));
  }

  cv::Mat_<std::complex<double>> wave(height, width);
  std::transform(padded.begin(), padded.end(), wave.begin(),
                 [&](double line) { return std::polar(std::exp(-line / 2), -delta_beta * line / 2); });
  cv::dft(wave, wave);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const double across = std::min(x, width - x) / (width * field.pixel_width_mm);
      const double down = std::min(y, height - y) / (height * field.pixel_height_mm);
      wave(y, x) *= std::polar(1.0, -kPi * field.wavelength_mm * field.distance_mm * (across * across + down * down));
    }
  }
  cv::dft(wave, wave, cv::DFT_INVERSE | cv::DFT_SCALE);
  const cv::Mat_<std::complex<double>> kept = wave(inner);
  std::transform(kept.begin(), kept.end(), view,
                 [](std::complex<double> value) { return static_cast<float>(-std::log(std::norm(value))); });
}

}  // namespace tomonest
