#include <fmt/format.h>

#include "reconstruction/estimation/inspection/air.hpp"

namespace tomonest {
namespace {

/// How many entries at the start of `light` lie in a slit's shadow. It is deep, its edge is sharp where a beam's own
/// falls by degrees, and the full beam lies right beside it.
Index shaded(const Series& light, double full, Index widest) {
  const Index count = std::ssize(light);
  const Index blur = std::max<Index>(count / 32, 2);
  const Index lit = std::find_if(light.begin(), light.end(), [&](double x) { return x > full / 2; }) - light.begin();
  if (lit == 0 || lit > widest || lit + 2 * blur > count) return 0;
  const double beside = average({light.begin() + lit + blur, light.begin() + lit + 2 * blur});
  const bool deep = light[std::max<Index>(lit - blur, 0)] < beside / kAbrupt * 1.5;
  return deep && beside > full * (1 - 1 / kAbrupt) ? lit + blur / 2 : 0;
}

/// For each cell across, the median over the bands.
Series light_across(const Evidence& evidence, const Profile& profile) {
  const Thumbnails& thumbnails = evidence.thumbnails;
  const Corrections& corrections = evidence.corrections;
  const auto light = [&](Index band, Index cell) {
    if (corrections.flat.empty()) return std::exp(-profile.values[band * thumbnails.cells + cell]);
    const Index row = thumbnails.bands[band].begin * evidence.calibration.layout.pitch;
    return average(series_of(thumbnails.columns_of({cell, cell + 1}).shifted(row), [&](Index i) {
      const float span = corrections.flat[i] - (corrections.dark.empty() ? 0 : corrections.dark[i]);
      return std::isfinite(span) ? span : 0;
    }));
  };
  return series_of({0, thumbnails.cells}, [&](Index cell) {
    return median(series_of({0, thumbnails.band_count()}, [&](Index band) { return light(band, cell); }));
  });
}

}  // namespace

std::optional<Finding> find_slits(const Evidence& evidence, const Profile& profile) {
  Series light = light_across(evidence, profile);
  const Index cells = evidence.thumbnails.cells;
  const double full = quantile(light, 0.9);
  // A shadow that reaches the axis may be the sample's.
  const auto widest = static_cast<Index>(evidence.turning.margin * static_cast<double>(cells));
  const Index left = shaded(light, full, widest);
  std::reverse(light.begin(), light.end());
  const Index right = shaded(light, full, widest);
  if (left + right == 0) return std::nullopt;
  const Range crop = evidence.calibration.crop().columns;
  const Range lit = evidence.thumbnails.columns_of({left, cells - right});
  const std::string seen = "the edges of the images are dark, as behind slits, and would be taken for the sample";
  const std::string columns =
      fmt::format("[{}, {}]", left > 0 ? lit.begin : crop.begin, (right > 0 ? lit.end : crop.end) - 1);
  return Finding{.kind = Fault::dark_edges,
                 .message = fmt::format("{}. Cut them off with projections.crop: {{columns: {}}}", seen, columns),
                 .cure = Cure{Fault::dark_edges, {{"projections.crop.columns", columns}}, seen + ". They are cut off"}};
}

}  // namespace tomonest
