#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>

#include "reconstruction/estimation/cures/steps.hpp"
#include "reconstruction/estimation/inspection/evidence.hpp"
#include "reconstruction/views/correction/host_pass.hpp"
#include "reconstruction/views/correction/row_stripes.hpp"

namespace tomonest {
namespace {

// A stripe is a jump from one column to the next that all of the scan has at the same place. Of the sample, only what
// is round about the axis does that, and it shows on both sides of the axis.

constexpr int kRingPeriods = 24;
constexpr Index kViewsInPeriod = 8;
constexpr Index kRingBands = 8;
constexpr Index kRowsInBand = 4;
constexpr int kFewestColumns = 32;
/// Rings under this share of the sample's attenuation are left.
constexpr double kLeastRings = 0.005;
/// A lasting jump has half of its height in this share of the periods.
constexpr double kLastingShare = 0.85;
/// In columns: the widest stripe, and how far a feature that is nearly centred lies from its mirror image.
constexpr int kWidestStripe = 32;
constexpr int kNearlyCentred = 3;
/// What is under this share of a jump is no like of it.
constexpr float kUnlike = 0.3F;

/// Some neighbouring rows, as the mean line integrals of each period.
struct Band {
  cv::Mat1f sinogram;
  double axis = 0;
};

std::vector<Band> read_bands(const PreparedScan& scan, const std::vector<Index>& views, int periods) {
  const PixelRules rules = scan.calibration().host_rules();
  const AxisLine axis = axis_line_of(scan.full());
  const Index count = std::clamp<Index>(rules.rows / kRowsInBand, 1, kRingBands);
  const Index height = std::min<Index>(kRowsInBand, rules.rows);
  const auto rows_of_band = [&](Index band) {
    const Range share = share_of({0, rules.rows}, band, count);
    return Range{0, height}.shifted(share.begin + (share.size() - height) / 2);
  };
  std::vector<Band> bands(count);
  for (Index band = 0; band < count; ++band) {
    const double column = axis.at(rules.first_row + (rows_of_band(band).begin + height / 2) * rules.binning);
    bands[band] = {cv::Mat1f::zeros(periods, rules.columns), (column - rules.first_column + 0.5) / rules.binning - 0.5};
  }
  // A source that needs scratch decodes more than it is asked for, so it is asked once.
  const bool at_once = scan.source().scratch_bytes() > 0;
  const Range all = rows_of_band(0) | rows_of_band(count - 1);
  parallel_lanes(periods, pass_lanes(scan.source(), rules.raw_rows(at_once ? all : rows_of_band(0)).size()),
                 [&](Index period, int /*lane*/) {
                   const Range own = share_of({0, std::ssize(views)}, period, periods);
                   RawRows raw;
                   cv::Mat1f values(1, rules.columns);
                   int repairs = 0;
                   for (Index i = 0; i < own.size() * count; ++i) {
                     const Range rows = rows_of_band(i % count);
                     if (!at_once || i % count == 0)
                       raw.read(scan.source(), views[own.begin + i / count], rules.raw_rows(at_once ? all : rows));
                     cv::Mat1f sums = bands[i % count].sinogram.row(static_cast<int>(period));
                     for (Index row = rows.begin; row < rows.end; ++row) {
                       raw.through(rules).binned_row(static_cast<int>(row), values[0], repairs);
                       cv::scaleAdd(values, 1 / static_cast<double>(own.size() * height), sums, sums);
                     }
                   }
                 });
  for (Band& band : bands) {
    for (float& value : band.sinogram) value = rules.logarithm ? -std::log(value) : value;
  }
  return bands;
}

/// A band's jumps, split into what lasts and what does not.
struct Jumps {
  explicit Jumps(const Band& band)
      : all(jumps_of(band.sinogram)),
        profile(lasting_profile(band.sinogram)),
        lasting(middle_mean(all)),
        axis(band.axis) {
    // The middle half of normal noise's sizes has a mean of 0.7 standard deviations.
    deviation = middle_mean(cv::abs(all - cv::repeat(lasting, all.rows, 1))) / 0.7;
  }

  cv::Mat1f all, profile, lasting, deviation;
  double axis;

  float error(int c) const { return 1.2F * deviation(c) / std::sqrt(static_cast<float>(all.rows)); }

  bool lasts(int c) const {
    int showing = 0;
    for (int period = 0; period < all.rows; ++period) showing += 2 * all(period, c) / lasting(c) > 1 ? 1 : 0;
    return showing >= kLastingShare * all.rows;
  }

  /// Nothing if the place opposite jump `c` lies beyond the detector.
  std::optional<float> largest_opposite(int c) const {
    const auto mirror = static_cast<int>(std::lround(std::clamp(2 * axis - 1 - c, -1e6, 1e6)));
    if (mirror < 1 || mirror + 1 >= lasting.cols) return std::nullopt;
    const cv::Range near(std::max(mirror - kNearlyCentred, 0), std::min(mirror + kNearlyCentred + 1, lasting.cols));
    return static_cast<float>(cv::norm(lasting.colRange(near), cv::NORM_INF));
  }

  /// Whether the profile's two sides lie on one line. The inner side of a wall lies higher.
  bool is_level_across(int first, int last) const {
    constexpr int kSide = 3;
    if (first < kSide || last + 1 + kSide >= profile.cols) return true;
    const float outer = (profile(first) - profile(first - kSide)) / kSide;
    const float inner = (profile(last + 1 + kSide) - profile(last + 1)) / kSide;
    const float step = profile(last + 1) - profile(first) - static_cast<float>(last + 1 - first) * (outer + inner) / 2;
    return std::abs(step) < kUnlike / 2 * std::abs(lasting(first)) + 3 * error(first);
  }

  /// Whether the profile goes on evenly on both sides of jumps `first` and `last`, as it does not at a wall.
  bool is_calm_beside(int first, int last) const {
    const auto is_calm = [&](int c) {
      return c < 0 || c >= lasting.cols || (c >= first && c <= last && last - first <= 2) ||
             std::abs(lasting(c)) < kUnlike / 2 * std::abs(lasting(first)) + 3 * error(c);
    };
    return is_calm(first - 1) && is_calm(first + 1) && is_calm(last - 1) && is_calm(last + 1);
  }
};

/// The variance of the stripes that all pixels have, and of the noise in one period. Both are taken where the sample
/// adds least.
std::array<double, 2> fine_pattern(const std::vector<Jumps>& bands) {
  // A jump has about twice the variance of a pixel.
  constexpr double kPerPixel = 2;
  const Index columns = bands[0].lasting.cols;
  const Index parts = std::clamp<Index>(columns / 16, 1, 8);
  Series patterns;
  Series noises;
  for (Index part = 0; part < parts; ++part) {
    const Range some = share_of({0, columns}, part, parts);
    std::vector<float> lasting;
    std::vector<float> deviations;
    for (const Jumps& band : bands) {
      lasting.insert(lasting.end(), band.lasting[0] + some.begin, band.lasting[0] + some.end);
      deviations.insert(deviations.end(), band.deviation[0] + some.begin, band.deviation[0] + some.end);
    }
    noises.push_back(std::pow(quantile(deviations, 0.5), 2) / kPerPixel);
    patterns.push_back(std::pow(robust_size(lasting), 2) / kPerPixel);
  }
  return {quantile(patterns, 0.2), quantile(noises, 0.2)};
}

/// The mean square, over a row, of the strong stripes that no sample could have made. `floor` is the size of the jumps
/// that all columns have.
double strong_stripes_in(const Jumps& band, float floor) {
  const auto is_firm = [&](int c) {
    return std::abs(band.lasting(c)) > kSigmas * std::hypot(band.error(c), floor) && band.lasts(c);
  };
  double squares = 0;
  for (int first = 0; first < band.lasting.cols; ++first) {
    if (!is_firm(first)) continue;
    const float height = band.lasting(first);
    for (int last = first + 1; last <= first + kWidestStripe && last < band.lasting.cols; ++last) {
      if (!(std::abs(band.lasting(last) + height) < kUnlike * std::abs(height)) || !band.lasts(last)) continue;
      const auto is_alone = [&](int c) {
        return band.largest_opposite(c).value_or(0) < kUnlike * std::abs(height) + 3 * floor;
      };
      const bool has_opposite = band.largest_opposite(first) && band.largest_opposite(last);
      if (!is_alone(first) || !is_alone(last) || !(has_opposite || band.is_level_across(first, last)) ||
          !((has_opposite && last - first <= 2) || band.is_calm_beside(first, last)))
        break;
      squares += static_cast<double>(height) * height * (last - first);
      first = last;
      break;
    }
  }
  return squares / band.lasting.cols;
}

}  // namespace

bool cure_rings(Trial& trial) {
  const Corrections& corrections = trial.request().corrections;
  const PreparedScan& scan = trial.prepared();
  if (!trial.is_open("corrections.stripes") || !trial.is_open("corrections.rings")) return false;
  if (scan.binned().view_count() < kRingPeriods || scan.binned().columns < kFewestColumns) return false;
  const std::vector<Index> order = views_along_path(scan.full());
  std::vector<Index> views;
  for (const Index place : spread_views(std::ssize(order), kRingPeriods * kViewsInPeriod))
    views.push_back(order[place]);
  const std::vector<Band> bands = read_bands(scan, views, kRingPeriods);
  const std::vector<Jumps> jumps(bands.begin(), bands.end());

  // What the views' noise and the flats' own leave in the lasting jumps. A flat is taken to be as noisy as a view.
  const auto [pattern, noise] = fine_pattern(jumps);
  const double view_noise = noise * static_cast<double>(views.size()) / kRingPeriods;
  const double flats =
      corrections.flat.empty() ? INFINITY : std::max<double>(static_cast<double>(corrections.flat_frames.size()), 1);
  double peak = 0;
  for (const Band& band : bands) {
    const cv::Mat1f mean = middle_mean(band.sinogram);
    peak = std::max<double>(peak, quantile(std::vector<float>(mean.begin(), mean.end()), 0.95));
  }
  // With no noise to spread it, the rounding of counts stays in place too.
  const double count = scan.calibration().one_count();
  const double rounding = view_noise < count * count ? std::pow(count * std::exp(peak), 2) / 12 : 0;
  const double by_chance = 1.5 * noise / kRingPeriods + view_noise / flats + rounding;
  double variance = pattern > 4 * by_chance ? pattern - by_chance : 0;
  const auto floor =
      static_cast<float>(std::sqrt(2 * std::max(pattern, view_noise / flats + rounding)) + kNegligible * peak);
  // What few bands show is a fault of single pixels, or a layer that a roll takes across the rows.
  variance +=
      quantile(series_of({0, std::ssize(jumps)}, [&](Index i) { return strong_stripes_in(jumps[i], floor); }), 0.4);

  // The ramp filter and the back-projection make rings of about this share of the sample's attenuation from them.
  const double rings = 0.8 * std::sqrt(variance * static_cast<double>(scan.binned().columns) / 2) / peak;
  return peak > 0 && rings > kLeastRings &&
         trial.take({.kind = Fault::rings,
                     .keys = {{"corrections.stripes", "true"}},
                     .message = "some pixels respond otherwise than their neighbours, which would leave rings. Their "
                                "stripes are removed"});
}

}  // namespace tomonest
