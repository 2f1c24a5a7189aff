#include "reconstruction/estimation/axis/opposite_rays.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "reconstruction/core/series.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// Samples lie this far apart. It is not a whole number, so that they fall at all places between pixels.
constexpr double kSpacing = 0.9273;
/// Slopes are taken over this many samples. They ignore uneven lighting, which levels would not.
constexpr int kLag = 3;
/// In steps: views farther apart than this have a hole between them. It lets one view be missing.
constexpr double kWidestGap = 2.51;
/// In radians. It keeps the count of directions finite when many views share an angle.
constexpr double kLeastStep = 1e-4;
/// A direction is probed at this many places on each side of the axis, and used if more than two have both rays.
constexpr int kProbes = 8;
/// However small the budget.
constexpr Index kFewestDirections = 8;
/// A fit tries rolls this far from its window's, and they too must stay on the detector.
constexpr double kRollSlackDeg = 0.2;
/// The blur's width over its height: 1.5 times the slope of the outermost ray, up to a limit that leaves some detail.
constexpr double kBlurPerSlope = 1.5;
constexpr double kWidestBlur = 0.4;
/// In samples. A narrower Gaussian would fall between them.
constexpr double kNarrowestSigma = 0.3;

double last_row(const Sinogram& sinogram) { return sinogram.first_row + (sinogram.bands - 1) * sinogram.row_step; }

/// Rows of weights that blur `heights`, each as wide as `spread` times its distance from the central plane.
std::vector<std::vector<float>> blur_weights(const std::vector<double>& heights, double spacing, double spread) {
  std::vector<std::vector<float>> lines;
  for (double at = heights.front(); at <= heights.back() + 1e-6;) {
    const double sigma = std::max(spread * std::abs(at), kNarrowestSigma * spacing);
    std::vector<float>& line = lines.emplace_back();
    double sum = 0;
    for (const double height : heights) {
      const double distance = std::abs(height - at) / sigma;
      sum += line.emplace_back(distance < 3 ? static_cast<float>(std::exp(-distance * distance / 2)) : 0.0F);
    }
    const double stride = std::max(spacing, sigma);
    for (float& weight : line) weight *= static_cast<float>(std::sqrt(stride / spacing) / sum);
    at += stride;
  }
  return lines;
}

}  // namespace

double overlap_of(const Sinogram& sinogram, const CircularGeometry& geometry, double central_row, AxisGuess guess) {
  const double lean = std::tan(radians(guess.roll_deg)) * geometry.pixel_height_mm / geometry.pixel_width_mm;
  double overlap = sinogram.columns * sinogram.column_step;
  for (const double row : {sinogram.first_row, last_row(sinogram)}) {
    const double at = guess.column + lean * (row - central_row) - sinogram.first_column;
    overlap = std::min({overlap, at, (sinogram.columns - 1) * sinogram.column_step - at});
  }
  return overlap - 2 * sinogram.column_step;
}

OppositeRays::OppositeRays(const Sinogram& sinogram, const CircularGeometry& geometry, double central_row, int sense,
                           double half_width, double budget)
    : sinogram_(sinogram), geometry_(geometry), central_row_(central_row), sense_(sense) {
  const std::vector<double>& angles = sinogram.angles;
  const auto half = static_cast<int>(half_width / (kSpacing * sinogram.column_step));
  if (angles.size() < 2 || half < kLag) return;
  std::vector<double> gaps(angles.size() - 1);
  for (std::size_t i = 0; i < gaps.size(); ++i) gaps[i] = angles[i + 1] - angles[i];
  step_ = std::max(quantile(gaps, 0.75), kLeastStep);
  for (int i = -half; i <= half; ++i) offsets_.push_back(i * kSpacing * sinogram.column_step);

  // A half turn has opposite rays only where its two ends meet, so views are extrapolated as little as gives any.
  for (const double reach : {0.51, 1.01, 2.0}) {
    const double stride = reach < 1 ? step_ : step_ / 4;
    std::vector<double> usable;
    for (Index i = 0; static_cast<double>(i) * stride < kPi; ++i) {
      const double direction = angles[0] - step_ / 2 + static_cast<double>(i) * stride;
      int valid = 0;
      for (int probe = -kProbes; probe <= kProbes; ++probe) {
        if (pair_at(direction, half_width * probe / kProbes, reach).valid()) ++valid;
      }
      if (valid > 2) usable.push_back(direction);
    }
    const auto most =
        static_cast<Index>(budget / static_cast<double>(offsets_.size()) / sinogram.bands) + kFewestDirections;
    for (const Index i : spread_views(std::ssize(usable), most)) {
      for (const double offset : offsets_) pairs_.push_back(pair_at(usable[i], offset, reach));
      ++directions_;
    }
    turns_ = reach < 1 && directions_ >= kFewestDirections;
    if (directions_ > 0) return;
  }
}

OppositeRays::Between OppositeRays::locate(double angle, double reach) const {
  const std::vector<double>& angles = sinogram_.angles;
  const auto count = static_cast<int>(angles.size());
  const auto next =
      static_cast<int>(std::upper_bound(angles.begin(), angles.end(), wrap(angle, 2 * kPi)) - angles.begin());
  // Between the two neighbours, or else beyond the pair before or the pair after.
  for (const int shift : {-1, -2, 0}) {
    const int first = (next + shift + 2 * count) % count;
    const int second = (first + 1) % count;
    const double gap = wrap(angles[second] - angles[first], 2 * kPi);
    const double share = std::remainder(angle - angles[first], 2 * kPi) / gap;
    // The ends of a helix's turn are neighbours in angle only.
    const auto apart = [&](int from, int to) {
      return sinogram_.rises.empty() ? 0 : sinogram_.rises[to] - sinogram_.rises[from];
    };
    if (std::abs(apart(first, second)) > std::abs(apart(second, (second + count / 2) % count))) continue;
    if (gap < kWidestGap * step_ && share > -reach && share < 1 + reach)
      return {first, second, static_cast<float>(share)};
  }
  return {};
}

OppositeRays::Pair OppositeRays::pair_at(double direction, double offset, double reach) const {
  double fan =
      geometry_.beam == Beam::cone ? sense_ * offset * geometry_.pixel_width_mm / geometry_.source_to_detector_mm : 0;
  if (geometry_.detector == Detector::flat) fan = std::atan(fan);
  return {locate(direction + fan, reach), locate(direction + kPi - fan, reach)};
}

/// The samples of one comparison, in the sinogram's own columns and bands.
struct OppositeRays::Frame {
  Range offsets;
  /// Rows from the central one, along the axis.
  std::vector<double> heights;
  std::vector<std::vector<float>> blur;
  double column = 0, column_per_offset = 0, column_per_height = 0;
  double band = 0, band_per_offset = 0, band_per_height = 0;

  /// A sample of a view, and the shares of the next column and band.
  struct Place {
    int at = 0;
    float across = 0, down = 0;
  };
  /// By height and offset. On a circle they are the same in all directions.
  std::vector<std::array<Place, 2>> places;

  Place place_of(const Sinogram& s, double offset, double height) const {
    const double c =
        std::clamp(column + offset * column_per_offset + height * column_per_height, 0.0, s.columns - 1.001);
    const double b =
        std::clamp(band + offset * band_per_offset + height * band_per_height, 0.0, std::max(s.bands - 1.001, 0.0));
    return {static_cast<int>(b) * s.columns + static_cast<int>(c), static_cast<float>(c - static_cast<int>(c)),
            static_cast<float>(b - static_cast<int>(b))};
  }
  std::array<Place, 2> places_of(const Sinogram& s, double offset, double height, double half_rise) const {
    return {place_of(s, offset, height + half_rise), place_of(s, -offset, height - half_rise)};
  }
};

OppositeRays::Frame OppositeRays::frame_for(AxisGuess guess, AxisGuess window) const {
  const Sinogram& s = sinogram_;
  const double aspect = geometry_.pixel_height_mm / geometry_.pixel_width_mm;
  const double overlap = overlap_of(s, geometry_, central_row_, window);
  Frame frame;
  frame.offsets = {std::lower_bound(offsets_.begin(), offsets_.end(), -overlap) - offsets_.begin(),
                   std::upper_bound(offsets_.begin(), offsets_.end(), overlap) - offsets_.begin()};
  const double span = last_row(s) - s.first_row;
  // On a helix, each ray of a pair is sampled a quarter of a turn's rise from the height between them.
  const auto [lowest, highest] = std::minmax_element(s.rises.begin(), s.rises.end());
  const double rise = s.rises.empty() ? 0 : (*highest - *lowest) / 4;
  const double margin = std::min(
      std::max(overlap, 0.0) * std::sin(radians(std::abs(window.roll_deg) + kRollSlackDeg)) / aspect + rise, span / 2);
  const auto lines = static_cast<int>((span - 2 * margin) / (kSpacing * s.row_step)) + 1;
  for (int i = 0; i < lines; ++i) {
    frame.heights.push_back(s.first_row + span / 2 - central_row_ + (i - 0.5 * (lines - 1)) * kSpacing * s.row_step);
  }
  const double tilt = geometry_.beam == Beam::cone
                          ? 0.5 * s.columns * s.column_step * geometry_.pixel_width_mm / geometry_.source_to_detector_mm
                          : 0;
  frame.blur = blur_weights(frame.heights, kSpacing * s.row_step, std::min(kBlurPerSlope * tilt, kWidestBlur));

  const double cosine = std::cos(radians(guess.roll_deg));
  const double sine = std::sin(radians(guess.roll_deg));
  frame.column = (guess.column - s.first_column) / s.column_step;
  frame.column_per_offset = cosine / s.column_step;
  frame.column_per_height = sine * aspect / s.column_step;
  frame.band = (central_row_ - s.first_row) / s.row_step;
  frame.band_per_offset = -sine / aspect / s.row_step;
  frame.band_per_height = cosine / s.row_step;
  if (!s.rises.empty() || frame.offsets.empty()) return frame;
  frame.places.reserve(frame.heights.size() * frame.offsets.size());
  for (const double height : frame.heights) {
    for (Index i = frame.offsets.begin; i < frame.offsets.end; ++i)
      frame.places.push_back(frame.places_of(s, offsets_[i], height, 0));
  }
  return frame;
}

void OppositeRays::take_slopes(const Frame& frame, Index direction, SlopePairs& found) const {
  const Sinogram& s = sinogram_;
  const Index below = s.bands > 1 ? s.columns : 0;
  const auto sample = [&](Between views, Frame::Place place) {
    const auto mix = [](float from, float to, float share) { return from + share * (to - from); };
    const auto in_view = [&](int view) {
      const float* p = s.view(view) + place.at;
      return mix(mix(p[0], p[1], place.across), mix(p[below], p[below + 1], place.across), place.down);
    };
    return mix(in_view(views.first), in_view(views.second), views.share);
  };

  const Index width = frame.offsets.size();
  const Pair* pairs = &pairs_[direction * std::ssize(offsets_) + frame.offsets.begin];
  const auto half_rise = [&](const Pair& pair) {
    const auto rise = [&](Between views) {
      return std::lerp(s.rises[views.first], s.rises[views.second], views.share);
    };
    return (rise(pair.back) - rise(pair.there)) / 2;
  };
  std::vector<float> there(frame.blur.size() * width);
  std::vector<float> back(there.size());
  std::vector<float> row_there(width);
  std::vector<float> row_back(width);
  for (std::size_t h = 0; h < frame.heights.size(); ++h) {
    for (Index i = 0; i < width; ++i) {
      if (!pairs[i].valid()) continue;
      const auto [first, second] = s.rises.empty() ? frame.places[h * width + i]
                                                   : frame.places_of(s, offsets_[frame.offsets.begin + i],
                                                                     frame.heights[h], half_rise(pairs[i]));
      row_there[i] = sample(pairs[i].there, first);
      row_back[i] = sample(pairs[i].back, second);
    }
    for (Index line = 0; line < std::ssize(frame.blur); ++line) {
      const float weight = frame.blur[line][h];
      if (!(weight > 0)) continue;
      for (Index i = 0; i < width; ++i) {
        there[line * width + i] += weight * row_there[i];
        back[line * width + i] += weight * row_back[i];
      }
    }
  }
  auto slopes = found.slopes.begin() + direction * std::ssize(frame.blur) * found.width;
  for (Index line = 0; line < std::ssize(frame.blur); ++line) {
    for (Index i = 0, at = line * width; i < found.width; ++i, ++at, ++slopes) {
      const bool measured = pairs[i].valid() && pairs[i + kLag].valid();
      *slopes = {measured ? there[at + kLag] - there[at] : NAN, back[at + kLag] - back[at]};
    }
  }
}

Mismatch OppositeRays::compare(AxisGuess guess, AxisGuess window, const ComponentWeights& weights) const {
  const Frame frame = empty() ? Frame() : frame_for(guess, window);
  if (frame.offsets.size() <= kLag) return mismatch_of({}, weights);
  SlopePairs pairs{.directions = directions_, .width = frame.offsets.size() - kLag, .turns = turns_};
  for (const std::vector<float>& line : frame.blur)
    pairs.line_gains.push_back(std::accumulate(line.begin(), line.end(), 0.0));
  pairs.slopes.resize(directions_ * frame.blur.size() * pairs.width);
  parallel_for(directions_, [&](Index direction) { take_slopes(frame, direction, pairs); });
  return mismatch_of(pairs, weights);
}

}  // namespace tomonest
