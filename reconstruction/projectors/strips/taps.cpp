#include "reconstruction/projectors/strips/taps.hpp"

#include <cmath>
#include <complex>
#include <vector>

#include "reconstruction/core/index.hpp"
#include "reconstruction/geometry/vec3.hpp"

namespace tomonest::strips {
namespace {

/// Newton's method doubles its digits in each round, and starts with one.
constexpr int kRounds = 5;
/// The change of an amount of sharpening from which a derivative is taken.
constexpr double kNudge = 1e-3;

Taps lanczos() {
  Taps taps{};
  for (int phase = 0; phase < kPhases; ++phase) {
    float sum = 0;
    for (int i = 1; i + 1 < kTaps; ++i) {
      const double distance = i - kTapsBefore - static_cast<double>(phase) / kPhases;
      taps[phase][i] = static_cast<float>(sinc(distance) * sinc(distance / 3));
      sum += taps[phase][i];
    }
    for (float& tap : taps[phase]) tap /= sum;
  }
  return taps;
}

/// Subtracts the share `amount` of the second difference.
Taps::value_type sharpened(const Taps::value_type& plain, double amount) {
  const auto at = [&](int i) { return i < 0 || i >= kTaps ? 0 : plain[i]; };
  Taps::value_type taps{};
  for (int i = 0; i < kTaps; ++i) taps[i] = static_cast<float>(at(i) + amount * (2 * at(i) - at(i - 1) - at(i + 1)));
  return taps;
}

/// By `on` for a texel on a pixel, and by `between` halfway to the next.
Taps sharpened(Taps taps, double on, double between) {
  for (int phase = 0; phase < kPhases; ++phase)
    taps[phase] = sharpened(taps[phase], std::lerp(on, between, std::pow(std::sin(kPi * phase / kPhases), 2)));
  return taps;
}

/// The amount of sharpening at which `fault` is 0.
template <class Fault>
double amount_without(const Fault& fault) {
  double amount = 0;
  for (int round = 0; round < kRounds; ++round) {
    const double here = fault(amount);
    amount -= here * kNudge / (fault(amount + kNudge) - here);
  }
  return amount;
}

/// Of the texels at two places, in pixels, where two pixels k apart have the covariance `of_pixels(k)`.
template <class OfPixels>
double covariance(const Taps& taps, double first, double second, const OfPixels& of_pixels) {
  const auto phases = [](double place) { return std::lround(place * kPhases); };
  const auto phase = [&](double place) { return phases(place) & (kPhases - 1); };
  const auto apart = static_cast<int>((phases(second) - phase(second) - phases(first) + phase(first)) / kPhases);
  double sum = 0;
  for (int i = 0; i < kTaps; ++i) {
    for (int j = 0; j < kTaps; ++j) sum += taps[phase(first)][i] * taps[phase(second)][j] * of_pixels(apart + j - i);
  }
  return sum;
}

/// The variance of a voxel at `place` that interpolates between two texels `apart`, wherever those lie.
template <class OfPixels>
double variance(const Taps& taps, double place, double apart, const OfPixels& of_pixels) {
  constexpr int kSteps = 16;
  double sum = 0;
  for (int step = 0; step < kSteps; ++step) {
    const double share = (step + 0.5) / kSteps;
    const double before = place - share * apart;
    const double after = before + apart;
    sum += (1 - share) * (1 - share) * covariance(taps, before, before, of_pixels) +
           2 * (1 - share) * share * covariance(taps, before, after, of_pixels) +
           share * share * covariance(taps, after, after, of_pixels);
  }
  return sum / kSteps;
}

auto by_distance(const Covariance& table) {
  return [&table](int apart) { return std::abs(apart) < std::ssize(table) ? table[std::abs(apart)] : 0; };
}

/// For a voxel that takes one texel, each phase can be made right by itself.
Taps with_noise(Taps taps, double noise, const Covariance& table) {
  for (auto& plain : taps) {
    const auto fault = [&](double amount) {
      const auto sharp = sharpened(plain, amount);
      double sum = 0;
      for (int i = 0; i < kTaps * kTaps; ++i)
        sum += sharp[i / kTaps] * sharp[i % kTaps] * table[std::abs(i / kTaps - i % kTaps)];
      return sum - noise;
    };
    plain = sharpened(plain, amount_without(fault));
  }
  return taps;
}

}  // namespace

double mean_response(double pixels, double frequency) { return sinc(pixels * frequency) / sinc(frequency); }

Covariance averaged_noise(double pixels, bool filtered) {
  // It is the Fourier transform of the noise's power.
  constexpr int kFrequencies = 64;
  Covariance table{};
  for (int step = 0; step < kFrequencies; ++step) {
    const double frequency = (step + 0.5) / (2 * kFrequencies);
    const double power = std::pow(mean_response(pixels, frequency) * (filtered ? frequency : 1), 2);
    for (int i = 0; i < std::ssize(table); ++i) table[i] += power * std::cos(2 * kPi * frequency * i);
  }
  const double variance = table[0];
  for (double& entry : table) entry /= variance;
  return table;
}

Taps row_taps(double rows_apart, double noise, const Covariance& covariance) {
  const Taps plain = lanczos();
  if (rows_apart == 0) return with_noise(plain, noise, covariance);
  // The mean of the two amounts sets the noise's level, and their difference its ripple between the rows.
  const auto faults = [&](double mean, double difference) {
    const Taps taps = sharpened(plain, mean - difference, mean + difference);
    const double on = variance(taps, 0, rows_apart, by_distance(covariance));
    const double between = variance(taps, 0.5, rows_apart, by_distance(covariance));
    return std::array{(on + between) / 2 - noise, between - on};
  };
  // Texels that lie far apart leave little ripple and no way to change it. This keeps the step small there.
  constexpr double kDamping = 0.05;
  double mean = 0;
  double difference = 0;
  for (int round = 0; round < kRounds; ++round) {
    const auto here = faults(mean, difference);
    const auto by_mean = faults(mean + kNudge, difference);
    const auto by_difference = faults(mean, difference + kNudge);
    const double level_by_mean = (by_mean[0] - here[0]) / kNudge;
    const double level_by_difference = (by_difference[0] - here[0]) / kNudge;
    const double ripple_by_level = (by_mean[1] - here[1]) / kNudge / level_by_mean;
    const double slope = (by_difference[1] - here[1]) / kNudge - ripple_by_level * level_by_difference;
    const double step = (here[1] - ripple_by_level * here[0]) * slope / (slope * slope + kDamping * kDamping);
    difference -= step;
    mean -= (here[0] - level_by_difference * step) / level_by_mean;
  }
  return sharpened(plain, mean - difference, mean + difference);
}

Taps column_taps(double noise, const Covariance& covariance) {
  const Taps plain = lanczos();
  const double wanted = noise * (2 + covariance[1]) / 3;
  const auto fault = [&](double amount) {
    const Taps taps = sharpened(plain, amount, amount);
    return (variance(taps, 0, 1, by_distance(covariance)) + variance(taps, 0.5, 1, by_distance(covariance))) / 2 -
           wanted;
  };
  const double amount = amount_without(fault);
  return sharpened(plain, amount, amount);
}

double response(const Taps& taps, double frequency) {
  // The taps of all phases are samples of one even function. A quarter of them resolve it.
  constexpr int kStride = 4;
  const std::complex<double> turn = std::polar(1.0, -2 * kPi * frequency * kStride / kPhases);
  std::complex<double> wave = std::polar(1.0, 2 * kPi * frequency * (kTaps - 1 - kTapsBefore));
  double sum = 0;
  for (int i = kTaps - 1; i >= 0; --i) {
    for (int phase = 0; phase < kPhases; phase += kStride) {
      sum += taps[phase][i] * wave.real();
      wave *= turn;
    }
  }
  return sum * kStride / kPhases;
}

double power(const Taps& taps, double place, double apart, double frequency) {
  std::vector<double> waves(kTaps + static_cast<Index>(apart) + 2);
  for (int i = 0; i < std::ssize(waves); ++i) waves[i] = std::cos(2 * kPi * frequency * i);
  const auto wave = [&](int pixels) { return waves[std::abs(pixels)]; };
  return variance(taps, place, apart, wave);
}

}  // namespace tomonest::strips
