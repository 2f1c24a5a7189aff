#include "reconstruction/estimation/axis/sinogram.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <opencv2/imgproc.hpp>
#include <span>
#include <utility>

#include "reconstruction/geometry/coverage.hpp"
#include "reconstruction/geometry/orbit.hpp"
#include "reconstruction/geometry/pixel_map.hpp"
#include "reconstruction/geometry/shift_rows.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// Columns tell the axis, so they are joined only past `kMostColumns`, and rows much sooner.
constexpr Index kMostSamplesPerView = Index{64} * 1024;
constexpr Index kMostColumns = 2048;
constexpr Index kMostBands = 96;
/// In radians. Views nearer than this are repeats.
constexpr double kSameAngle = 1e-5;
/// Kept at each end of an arc beyond the part that has opposite rays, for views to be extrapolated from.
constexpr double kSpareArcDeg = 2;
/// With fewer views, their mean still shows each one and is not its own mirror image.
constexpr std::size_t kFewestViewsForMean = 90;

/// Of `smooth`, in samples.
constexpr double kSigmaAcross = 1.2;
constexpr double kSigmaDown = 0.9;

/// The blur along a column, in bands squared: that of `smooth`, and that of joining rows.
double variance_down(const Sinogram& sinogram) {
  return kSigmaDown * kSigmaDown + (sinogram.row_step > sinogram.column_step ? 1.0 / 6 : 0);
}

/// All views of a scan that does not rise.
Range middle_turn(const CircularGeometry& geometry) {
  const std::vector<double>& angles = geometry.angles_deg;
  const Index count = std::ssize(angles);
  if (!geometry.rises()) return {0, count};
  const auto step = [&](Index view) { return std::abs(std::remainder(angles[view] - angles[view - 1], 360)); };
  Range turn{count / 2, count / 2 + 1};
  for (double arc = 0; turn.size() < count;) {
    const bool earlier = turn.end == count || (turn.begin > 0 && turn.size() % 2 == 0);
    arc += step(earlier ? turn.begin : turn.end);
    if (radians(arc) > 2 * kPi - kSameAngle) break;
    turn = earlier ? Range{turn.begin - 1, turn.end} : Range{turn.begin, turn.end + 1};
  }
  return turn;
}

/// A value between pixels, before the logarithm. The edges repeat.
float shifted_sample(const CorrectedView& image, const PixelRules& rules, double column, double row) {
  column = std::clamp(column, 0.0, rules.columns - 1.0);
  row = std::clamp(row, 0.0, rules.rows - 1.0);
  int repairs = 0;
  const auto at = [&](double c, double r) { return image.binned(static_cast<int>(c), static_cast<int>(r), repairs); };
  const auto along = [&](double r) {
    return std::lerp(at(column, r), at(std::ceil(column), r), column - std::floor(column));
  };
  return static_cast<float>(std::lerp(along(row), along(std::ceil(row)), row - std::floor(row)));
}

/// Where the ray of a pixel passes the axis.
Vec3 point_beside_axis(const Scan& scan, const View& view, double column, double row) {
  const Vec3 pixel = bent_pixel(scan, view, column, row);
  if (scan.beam == Beam::parallel) return pixel;
  const Vec3 ray = pixel - view.source;
  return view.source - dot(horizontal(view.source), ray) / dot(horizontal(ray), ray) * ray;
}

/// Distinct angles, in rising order.
std::vector<std::pair<double, Index>> choose_views(const CircularGeometry& geometry, Index columns, Index most) {
  std::vector<double> angles;
  std::vector<std::pair<double, Index>> views;
  const Range turn = middle_turn(geometry);
  for (Index view = turn.begin; view < turn.end; ++view) {
    angles.push_back(wrap(radians(geometry.angles_deg[view]), 2 * kPi));
    views.emplace_back(angles.back(), view);
  }
  std::sort(views.begin(), views.end());
  const auto same = [](const auto& a, const auto& b) { return b.first - a.first < kSameAngle; };
  views.erase(std::unique(views.begin(), views.end(), same), views.end());
  if (std::ssize(views) <= most) return views;

  const Coverage coverage = cover(angles, 2 * kPi);
  if (coverage.arcs.size() == 1 && std::abs(radians(geometry.tilt_deg)) <= kLeastLaminographyTilt) {
    // Only the two ends of an arc face each other.
    const double half_width_mm = 0.5 * static_cast<double>(columns) * geometry.pixel_width_mm;
    const double fan = geometry.beam == Beam::cone ? 2 * std::atan(half_width_mm / geometry.source_to_detector_mm) : 0;
    const double end = std::max(coverage.total - kPi + fan, 0.0) + radians(kSpareArcDeg);
    std::erase_if(views, [&](const auto& view) {
      const double into = wrap(view.first - coverage.arcs[0].start, 2 * kPi);
      return into > end && into < coverage.total - end;
    });
  }
  // Steps of one length, while that leaves enough views.
  const Index count = std::ssize(views);
  const Index even = ceil_div(count, std::max<Index>(ceil_div(count, most), 1));
  std::vector<std::pair<double, Index>> kept;
  for (const Index i : spread_views(count, even < Index{kFewestViewsForMean} ? most : even)) kept.push_back(views[i]);
  return kept;
}

/// An empty sinogram whose samples each join `across` x `down` of another's. Rows left over are split between the ends.
Sinogram joined(const Sinogram& fine, int across, int down) {
  const int spare_rows = fine.bands % down / 2;
  Sinogram coarse{.angles = fine.angles,
                  .columns = fine.columns / across,
                  .bands = fine.bands / down,
                  .first_column = fine.first_column + 0.5 * (across - 1) * fine.column_step,
                  .first_row = fine.first_row + (spare_rows + 0.5 * (down - 1)) * fine.row_step,
                  .column_step = across * fine.column_step,
                  .row_step = down * fine.row_step,
                  .rises = fine.rises};
  coarse.values.resize(coarse.angles.size() * coarse.columns * coarse.bands);
  return coarse;
}

/// row_at(row) gives the pixels of one of `fine_bands` rows.
template <class RowAt>
void fill_joined(Sinogram& coarse, Index view, int fine_bands, int across, int down, const RowAt& row_at) {
  const float share = 1.0F / static_cast<float>(across * down);
  const int spare_rows = fine_bands % down / 2;
  const int columns = coarse.columns;
  std::vector<float> sums(across > 1 ? columns : 0);
  for (int row = 0; row < coarse.bands * down; ++row) {
    const float* pixels = row_at(spare_rows + row);
    for (int column = 0; across > 1 && column < columns; ++column)
      sums[column] = std::accumulate(pixels + Index{column} * across, pixels + Index{column + 1} * across, 0.0F);
    if (across > 1) pixels = sums.data();
    // A row is split between its two nearest bands. Plain means would alias level edges.
    const double place = std::clamp((row + 0.5) / down - 0.5, 0.0, coarse.bands - 1.0);
    const auto lower_share = static_cast<float>(place - std::floor(place));
    float* upper = coarse.view(view) + static_cast<Index>(place) * columns;
    for (int column = 0; column < columns; ++column) upper[column] += (1 - lower_share) * share * pixels[column];
    for (int column = 0; lower_share > 0 && column < columns; ++column)
      upper[columns + column] += lower_share * share * pixels[column];
  }
}

}  // namespace

Sinogram read_sinogram(const ProjectionSource& source, const CircularGeometry& geometry, const PixelRules& rules,
                       Index most_views, Index most_bytes, const Observer& observer) {
  const double half_bin = 0.5 * (rules.binning - 1);
  const auto bin = static_cast<double>(rules.binning);
  Sinogram binned{.columns = rules.columns,
                  .bands = rules.rows,
                  .first_column = rules.first_column + half_bin,
                  .first_row = rules.first_row + half_bin,
                  .column_step = bin,
                  .row_step = bin};
  std::vector<Index> views;
  for (const auto& [angle, view] : choose_views(geometry, source.shape().columns, most_views)) {
    binned.angles.push_back(angle);
    views.push_back(view);
    if (geometry.rises())
      binned.rises.push_back(geometry.rise_of(view) / (geometry.shrink() * geometry.pixel_height_mm));
  }
  const auto across = static_cast<int>(ceil_div(rules.columns, kMostColumns));
  const Index samples = std::min(kMostSamplesPerView, most_bytes / kFloatBytes / std::ssize(views));
  const auto down =
      static_cast<int>(ceil_div(rules.rows, std::clamp<Index>(samples * across / rules.columns, 1, kMostBands)));
  Sinogram sinogram = joined(binned, across, down);
  const Scan real = make_scan(geometry, source.shape().columns, source.shape().rows);
  const Scan ideal = make_scan(at_rest(geometry), source.shape().columns, source.shape().rows);
  for_each_view(source, views, rules.raw_rows({0, rules.rows}), [&](Index i, const RawRows& raw) {
    observer.check_stop();
    const CorrectedView image = raw.through(rules);
    int repairs = 0;
    std::vector<float> values(rules.columns);
    const View& wanted = ideal.views[views[i]];
    const bool has_moved = real.views[views[i]] != wanted;
    const PixelMap map(real, real.views[views[i]]);
    fill_joined(sinogram, i, rules.rows, across, down, [&](int row) {
      if (!has_moved) image.binned_row(row, values.data(), repairs);
      for (int column = 0; has_moved && column < rules.columns; ++column) {
        const auto [x, y] = map.pixel_of(
            point_beside_axis(ideal, wanted, binned.first_column + bin * column, binned.first_row + bin * row));
        values[column] = shifted_sample(image, rules, (x - binned.first_column) / bin, (y - binned.first_row) / bin);
      }
      return values.data();
    });
    // Logarithms would take most of the time, so they come after the rows are joined.
    for (float& sample : std::span(sinogram.view(i), Index{sinogram.bands} * sinogram.columns))
      sample = rules.hardened(rules.logarithm ? -std::log(sample) : sample);
  });
  return sinogram;
}

Sinogram halved(const Sinogram& sinogram, int most_bands) {
  const auto down = static_cast<int>(ceil_div(sinogram.bands, most_bands));
  Sinogram coarse = joined(sinogram, 2, down);
  parallel_for(std::ssize(coarse.angles), [&](Index view) {
    const float* fine = sinogram.view(view);
    fill_joined(coarse, view, sinogram.bands, 2, down, [&](int row) { return fine + Index{row} * sinogram.columns; });
  });
  return coarse;
}

std::optional<Sinogram> mean_of_turn(const Sinogram& sinogram, double pixel_aspect) {
  const Coverage coverage = cover(sinogram.angles, 2 * kPi);
  if (!coverage.arcs.empty() || sinogram.angles.size() < kFewestViewsForMean || !sinogram.rises.empty())
    return std::nullopt;
  Sinogram mean{.angles = {0, kPi},
                .columns = sinogram.columns,
                .bands = sinogram.bands,
                .first_column = sinogram.first_column,
                .first_row = sinogram.first_row,
                .column_step = sinogram.column_step,
                .row_step = sinogram.row_step};
  const Index samples = Index{mean.columns} * mean.bands;
  mean.values.resize(samples);
  for (Index view = 0; view < std::ssize(sinogram.angles); ++view) {
    const auto share = static_cast<float>(coverage.shares[view] / coverage.total);
    for (Index i = 0; i < samples; ++i) mean.values[i] += share * sinogram.view(view)[i];
  }
  // A blur that is longer than it is wide lines round objects up with the detector, and would hide the roll.
  const double extra = std::sqrt(std::max(
      variance_down(mean) * std::pow(mean.row_step * pixel_aspect / mean.column_step, 2) - kSigmaAcross * kSigmaAcross,
      1e-6));
  cv::Mat1f image(mean.bands, mean.columns, mean.view(0));
  cv::GaussianBlur(image, image, {2 * static_cast<int>(4 * extra) + 1, 1}, extra, 0, cv::BORDER_REPLICATE);
  // Linear interpolation blurs the two sides alike only at no roll, which would pull toward that. Finer bands end it.
  constexpr int kFiner = 4;
  cv::Mat1f finer;
  cv::resize(image, finer, {mean.columns, kFiner * mean.bands}, 0, 0, cv::INTER_LANCZOS4);
  mean.bands *= kFiner;
  mean.row_step /= kFiner;
  mean.first_row -= 0.5 * (kFiner - 1) * mean.row_step;
  mean.values.assign(finer.begin(), finer.end());
  mean.values.insert(mean.values.end(), finer.begin(), finer.end());
  return mean;
}

double imbalance(const Sinogram& sinogram, double column) {
  const cv::Mat1f rows(static_cast<int>(sinogram.angles.size()) * sinogram.bands, sinogram.columns,
                       const_cast<float*>(sinogram.values.data()));  // it is only read
  cv::Mat1f mean;
  cv::reduce(rows, mean, 0, cv::REDUCE_AVG);
  const auto at = static_cast<int>(std::lround((column - sinogram.first_column) / sinogram.column_step));
  const int reach = std::min(at, sinogram.columns - 1 - at);
  if (reach < 1) return 1;
  const double difference =
      cv::mean(mean.colRange(at - reach, at))[0] - cv::mean(mean.colRange(at + 1, at + 1 + reach))[0];
  const auto [low, high] = std::minmax_element(mean.begin(), mean.end());
  return *high > *low ? std::abs(difference) / (*high - *low) : 0;
}

void smooth(Sinogram& sinogram) {
  parallel_for(std::ssize(sinogram.angles), [&](Index view) {
    cv::Mat1f image(sinogram.bands, sinogram.columns, sinogram.view(view));
    cv::GaussianBlur(image, image, {9, 7}, kSigmaAcross, kSigmaDown, cv::BORDER_REPLICATE);
  });
}

}  // namespace tomonest
