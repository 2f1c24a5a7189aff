#include "reconstruction/views/filtering/ramp.hpp"

#include <algorithm>
#include <opencv2/core.hpp>

#include "reconstruction/geometry/vec3.hpp"

namespace tomonest {
namespace {

/// Ramachandran and Lakshminarayanan's band-limited ramp, `lag` pixels from its centre.
double ram_lak(Index lag) {
  if (lag == 0) return 0.25;
  return lag % 2 == 0 ? 0 : -1 / std::pow(kPi * static_cast<double>(lag), 2);
}

/// `x` is the frequency as a share of the cutoff.
double window(Filter filter, double x) {
  if (x > 1) return 0;
  switch (filter) {
    case Filter::shepp_logan: return x == 0 ? 1 : std::sin(kPi / 2 * x) / (kPi / 2 * x);
    case Filter::cosine: return std::cos(kPi / 2 * x);
    case Filter::hamming: return 0.54 + 0.46 * std::cos(kPi * x);
    case Filter::hann: return 0.5 + 0.5 * std::cos(kPi * x);
    default: return 1;
  }
}

/// At a frequency in cycles per pixel.
double window(const RampWindow& shape, double cycles) {
  return window(shape.filter, 2 * cycles / shape.cutoff) * (sinc(shape.averaged * cycles) / sinc(cycles));
}

}  // namespace

std::vector<float> filter_response(const RampWindow& shape, Index length) {
  // The ramp is sampled in space, not in frequency: a sampled |f| has no DC term and would shift every grey value.
  std::vector<std::complex<double>> spectrum(length);
  for (Index i = 0; i < length; ++i) {
    const Index lag = std::min(i, length - i);
    spectrum[i] = ram_lak(lag);
  }
  cv::Mat row(1, static_cast<int>(length), CV_64FC2, spectrum.data());
  cv::dft(row, row);
  std::vector<float> response(length);
  for (Index i = 0; i < length; ++i) {
    const Index frequency = std::min(i, length - i);
    const double cycles = static_cast<double>(frequency) / static_cast<double>(length);
    response[i] = static_cast<float>(spectrum[frequency].real() * window(shape, cycles) / static_cast<double>(length));
  }
  return response;
}

std::vector<float> hilbert_response(const RampWindow& shape, Index length) {
  std::vector<std::complex<double>> spectrum(length);
  for (Index i = 0; i < length; ++i) {
    const Index lag = i <= length / 2 ? i : i - length;
    spectrum[i] = 1 / (kPi * (static_cast<double>(lag) - 0.5));
  }
  cv::Mat row(1, static_cast<int>(length), CV_64FC2, spectrum.data());
  cv::dft(row, row);

  std::vector<float> response;
  for (Index i = 0; i < length; ++i) {
    const double cycles = static_cast<double>(std::min(i, length - i)) / static_cast<double>(length);
    const std::complex<double> factor =
        spectrum[i] * window(shape, cycles) / sinc(cycles) / static_cast<double>(length);
    response.insert(response.end(), {static_cast<float>(factor.real()), static_cast<float>(factor.imag())});
  }
  return response;
}

}  // namespace tomonest
