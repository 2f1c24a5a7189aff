// Stacks whose axes are not views, rows and columns. A turn about an upright axis keeps each row's mass, and moves its
// centre along a sine (Helgason and Ludwig's conditions).
#include <opencv2/core.hpp>

#include "reconstruction/estimation/inspection/air.hpp"
#include "reconstruction/estimation/inspection/detectors.hpp"
#include "reconstruction/views/correction/survey.hpp"

namespace tomonest {
namespace {

double mean_square(const cv::Mat& values) { return values.dot(values) / static_cast<double>(values.total()); }

/// The variance that is left in the columns of `table` after the best mixture of the columns of `terms`.
double unexplained(const cv::Mat1d& table, const cv::Mat1d& terms) {
  cv::Mat1d weights;
  cv::solve(terms, table, weights, cv::DECOMP_SVD);
  return mean_square(table - terms * weights) * terms.rows / (terms.rows - terms.cols);
}

/// A cosine and a sine of each angle, and a constant.
cv::Mat1d harmonics(const Series& angles) {
  cv::Mat1d terms(0, 3);
  for (const double angle : angles) terms.push_back(cv::Mat1d({1, 3}, {std::cos(angle), std::sin(angle), 1}));
  return terms;
}

/// For each of `views` and each band: the mass, and its first moment about the centre of all mass.
std::pair<cv::Mat1d, cv::Mat1d> moments_of(const Evidence& evidence, const std::vector<Index>& views) {
  const Thumbnails& thumbnails = evidence.thumbnails;
  cv::Mat1d masses = cv::Mat1d::zeros(static_cast<int>(views.size()), static_cast<int>(thumbnails.band_count()));
  cv::Mat1d moments = masses.clone();
  const double middle = 0.5 * static_cast<double>(thumbnails.cells - 1);
  parallel_for(masses.rows, [&](Index place) {
    const auto i = static_cast<int>(place);
    for (int band = 0; band < masses.cols; ++band) {
      for (Index c = 0; c < thumbnails.cells; ++c) {
        const double mass = evidence.attenuation(thumbnails.at(views[i], band)[c]);
        masses(i, band) += mass;
        moments(i, band) += mass * (static_cast<double>(c) - middle);
      }
    }
  });
  const double centre = std::clamp(cv::sum(moments)[0] / cv::sum(masses)[0], -middle, middle);
  moments -= centre * masses;
  return {masses, moments - cv::mean(moments)[0]};
}

}  // namespace

bool find_sinograms(const Evidence& evidence, Findings& findings) {
  const std::vector<Range>& bands = evidence.thumbnails.bands;
  const Index rows = evidence.source.shape().rows;
  if (bands.size() < 6 || rows < kFewestViews || 2 * (bands.back().end - bands[0].begin) < rows) return false;
  std::vector<Index> views;
  Series angles;
  for (const Index place : spread_views(std::ssize(evidence.sound), 64)) {
    views.push_back(evidence.sound[place]);
    angles.push_back(evidence.turning.angles[views.back()]);
  }
  const std::pair<cv::Mat1d, cv::Mat1d> tables = moments_of(evidence, views);
  const cv::Mat1d& moments = tables.second;
  const auto variance_down = [](const cv::Mat1d& table) { return unexplained(table, cv::Mat1d::ones(table.rows, 1)); };
  if (!(variance_down(tables.first) > 2 * variance_down(tables.first.t()))) return false;

  // The sine may run through the views, as it should, or down the rows over a half or a whole turn.
  const auto down_the_rows = [&](double arc) {
    const Series phases = series_of({0, std::ssize(bands)}, [&](Index band) {
      return arc * static_cast<double>(bands[band].begin + bands[band].end) / static_cast<double>(2 * rows);
    });
    return unexplained(moments.t(), harmonics(phases).colRange(0, 2));
  };
  const double as_sinograms = std::min(down_the_rows(kPi), down_the_rows(2 * kPi));
  const double as_views = unexplained(moments, harmonics(angles));
  // A sample that is wider than the detector follows no sine, but if it is tall it is alike in all rows.
  const double as_tall = variance_down(moments.t());
  // By chance, such variances differ by sqrt(2 / n) of themselves, with some hundred entries. A cone explains a little.
  const double chance = 1 + 2 * kSigmas * std::sqrt(2 / static_cast<double>(moments.total()));
  if (!(std::min(as_views, as_tall) > chance * as_sinograms && as_views > mean_square(moments) / (2 * kAbrupt)))
    return false;
  // The conditions hold only for a sample that has air beside it.
  const Profile profile(evidence.thumbnails, mean_thumbnail(evidence),
                        [&](double x) { return evidence.attenuation(x); });
  const std::optional<Air> air = find_air(evidence, profile);
  if (!evidence.turning.is_centred() || !air || !air->level_beside_sample) return false;
  findings.push_back({.kind = Fault::sinograms,
                      .message = "the images look like sinograms, not like views: the sample turns from row to row, "
                                 "and not from image to image. Set projections.layout"});
  return true;
}

bool find_transposed(const Evidence& evidence, Findings& findings) {
  const auto is_sound = [&](Index view) {
    return std::binary_search(evidence.sound.begin(), evidence.sound.end(), view);
  };
  if (!evidence.turning.is_centred() || !axis_lies_across(evidence.survey, is_sound)) return false;
  findings.push_back({.kind = Fault::transposed,
                      .message = "the sample moves up and down the images as it turns, so the axis lies across them. "
                                 "Switch projections.transpose"});
  return true;
}

}  // namespace tomonest
