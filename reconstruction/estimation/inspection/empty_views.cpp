

#include "reconstruction/estimation/inspection/detectors.hpp"
#include "reconstruction/estimation/inspection/sums.hpp"

namespace tomonest {
namespace {

/// A view is empty under this share of what full views have.
constexpr double kEmptyShare = 1 / (2 * kAbrupt);

/// The views in which `measure` has all but vanished, and abruptly. A sample that turns its thick side to the beam, or
/// that leaves the field, does so by degrees.
std::vector<Index> vanished(const Evidence& evidence, const Series& measure) {
  const std::vector<Index> order = evidence.turning.by_angle(evidence.sound);
  const Index count = std::ssize(order);
  const Series along = series_of({0, count}, [&](Index i) { return measure[order[i]]; });
  const double full = quantile(along, 0.9);
  const double noise = std::numbers::sqrt2 * scatter(along);
  const auto is_edge = [&](Index inside, Index outside) {
    if (outside < 0 || outside == count) return true;
    return along[outside] > kAbrupt * std::max(along[inside], kEmptyShare * full / 2) &&
           along[outside] - along[inside] > kSigmas * noise;
  };
  std::vector<Index> views;
  for (const Range run : runs_where(count, [&](Index i) { return full > 0 && along[i] < kEmptyShare * full; })) {
    if (is_edge(run.begin, run.begin - 1) && is_edge(run.end - 1, run.end))
      views.insert(views.end(), order.begin() + run.begin, order.begin() + run.end);
  }
  std::sort(views.begin(), views.end());
  return views;
}

/// The mean of the view's brightest eighth of a band, which is air if any shows.
double brightness_of(const Thumbnails& thumbnails, Index view) {
  const Index parts = std::min<Index>(8, thumbnails.cells);
  double brightest = 0;
  for (Index band = 0; band < thumbnails.band_count(); ++band) {
    for (Index part = 0; part < parts; ++part)
      brightest = std::max(brightest, thumbnails.mean(view, band, share_of({0, thumbnails.cells}, part, parts)));
  }
  return brightest;
}

/// The covariance of neighbouring cells. Noise and the pixels' own gains add nothing to it.
double contrast_of(const Thumbnails& thumbnails, Index view) {
  double sum = 0;
  for (Index band = 0; band < thumbnails.band_count(); ++band) {
    const float* cells = thumbnails.at(view, band);
    const double mean = thumbnails.mean(view, band, {0, thumbnails.cells});
    sum += sum_of(thumbnails.cells - 1, [&](Index c) { return (cells[c] - mean) * (cells[c + 1] - mean); });
  }
  return sum;
}

}  // namespace

void find_empty_views(Evidence& evidence, Findings& findings) {
  const Thumbnails& thumbnails = evidence.thumbnails;
  Series brightness(thumbnails.views);
  Series contrast(thumbnails.views);
  parallel_for(thumbnails.views, [&](Index view) {
    contrast[view] = contrast_of(thumbnails, view);
    if (!evidence.counts()) return;
    brightness[view] = brightness_of(thumbnails, view);
    contrast[view] /= std::pow(std::max(brightness[view], 1e-30), 2);
  });
  const auto report = [&](Fault kind, const std::vector<Index>& views, const std::string& seen) {
    if (views.empty()) return;
    findings.push_back(
        evidence.about_needless(kind, views, seen, "Leave such views out with projections.views.skip", 0.5));
    evidence.set_aside(views);
  };
  if (evidence.counts()) {
    report(Fault::dark_views, vanished(evidence, brightness), "dark, as when the beam is off or a frame is lost");
  }

  const std::string blank = "blank, with no picture of the sample";
  if (thumbnails.cells < kFewestCells) return;
  // A frame of one value takes on the flats' pattern, which is no contrast of its own.
  std::vector<Index> uniform;
  for (const Index view : evidence.sound) {
    const CountRange raw = thumbnails.counts_of(view);
    if (raw.range.low == raw.range.high && contrast[view] != 0 && !evidence.corrections.flat.empty())
      uniform.push_back(view);
  }
  if (uniform.size() < evidence.sound.size()) report(Fault::blank_views, uniform, blank);
  if (!evidence.turning.helical) report(Fault::blank_views, vanished(evidence, contrast), blank);
}

}  // namespace tomonest
