#include "reconstruction/estimation/beads/shadows.hpp"

#include <opencv2/imgproc.hpp>

#include "reconstruction/core/series.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest::beads {
namespace {

/// Of the highest shadow in a view, where the others end.
constexpr double kOutlineShare = 0.35;
/// The highest must be so many times the noise.
constexpr double kLeastContrast = 12;
/// The ratio of a shadow's variances along its two axes.
constexpr double kMostOblong = 1.5;
constexpr int kFewestPixels = 3;

struct Shadow {
  cv::Point2d centre;
  double radius = 0;
  bool is_round = false;
};

/// The centre of what stands above the plane through a ring about it. Nothing if that ring leaves the image.
std::optional<Shadow> measure_shadow(const cv::Mat1f& image, cv::Point2d near, double radius, double aspect) {
  const double inner = 1.2 * radius + 1.5;
  const double outer = inner + 2;
  const cv::Rect box(cv::Point(near - cv::Point2d(outer, outer / aspect)),
                     cv::Point(near + cv::Point2d(outer + 1, outer / aspect + 1)));
  if ((box & cv::Rect({}, image.size())) != box) return std::nullopt;
  const auto each_pixel = [&](const auto& use) {
    for (int row = box.y; row < box.br().y; ++row) {
      for (int column = box.x; column < box.br().x; ++column)
        use(cv::Vec3d(1, column - near.x, aspect * (row - near.y)), image(row, column));
    }
  };
  cv::Matx33d normal;
  cv::Vec3d right;
  each_pixel([&](cv::Vec3d terms, double value) {
    const double distance = std::hypot(terms[1], terms[2]);
    if (distance < inner || distance > outer) return;
    normal += terms * terms.t();
    right += value * terms;
  });
  const cv::Vec3d ground = normal.solve(right, cv::DECOMP_CHOLESKY);
  cv::Matx33d moments;
  each_pixel([&](cv::Vec3d terms, double value) {
    const double within = std::clamp(inner - std::hypot(terms[1], terms[2]), 0.0, 1.0);
    moments += within * (value - ground.dot(terms)) * terms * terms.t();
  });
  if (!(moments(0, 0) > 0)) return std::nullopt;
  moments *= 1 / moments(0, 0);
  const cv::Vec2d mean(moments(0, 1), moments(0, 2));
  cv::Vec2d variances;
  cv::eigen(moments.get_minor<2, 2>(1, 1) - mean * mean.t(), variances);
  return Shadow{near + cv::Point2d(mean[0], mean[1] / aspect), radius, variances[0] < kMostOblong * variances[1]};
}

/// `aspect` is a pixel's height over its width.
std::vector<Shadow> shadows_in(const cv::Mat1f& image, int widest, double aspect) {
  cv::Mat1f raised;
  cv::GaussianBlur(image, raised, {}, 0.7);
  cv::morphologyEx(raised, raised, cv::MORPH_TOPHAT, cv::getStructuringElement(cv::MORPH_RECT, {widest, widest}));
  const Series some = series_of({0, static_cast<Index>(raised.total()) / 7}, [&](Index i) { return raised[0][7 * i]; });
  const double ground = median(some);
  const double height = *std::max_element(raised[0], raised[0] + raised.total()) - ground;
  if (!(height > kLeastContrast * spread(some))) return {};

  cv::Mat labels;
  cv::Mat1i boxes;
  cv::Mat1d centres;
  const int count = cv::connectedComponentsWithStats(raised > ground + kOutlineShare * height, labels, boxes, centres);
  std::vector<Shadow> shadows;
  for (int i = 1; i < count; ++i) {
    if (boxes(i, cv::CC_STAT_AREA) < kFewestPixels) continue;
    const double radius = std::max<double>(boxes(i, cv::CC_STAT_WIDTH), aspect * boxes(i, cv::CC_STAT_HEIGHT)) / 2;
    const std::optional<Shadow> rough = measure_shadow(image, {centres(i, 0), centres(i, 1)}, radius, aspect);
    if (const auto shadow = rough ? measure_shadow(image, rough->centre, radius, aspect) : std::nullopt)
      shadows.push_back(*shadow);
  }
  return shadows;
}

}  // namespace

Shadows find_shadows(const PreparedScan& scan, const std::vector<Index>& views, double widest,
                     const Observer& observer) {
  // In the job's pixels. The opening takes longer with its width.
  constexpr double kWidestBead = 151;
  const PixelRules rules = scan.calibration().host_rules();
  const View& first = scan.full().views[0];
  const double aspect = norm(first.row_step) / norm(first.column_step);
  const int width = static_cast<int>(std::clamp(widest / rules.binning, 9.0, kWidestBead)) | 1;
  std::vector<std::vector<Shadow>> seen(views.size());
  for_each_view(scan.source(), views, rules.raw_rows({0, rules.rows}), [&](Index i, const RawRows& raw) {
    observer.check_stop();
    cv::Mat1f image(rules.rows, rules.columns);
    int repairs = 0;
    for (int row = 0; row < rules.rows; ++row) raw.through(rules).line_integrals(row, image[row], repairs);
    seen[i] = shadows_in(image, width, aspect);
  });

  Shadows found;
  Series radii;
  const cv::Point2d corner =
      cv::Point2d(rules.first_column, rules.first_row) + (rules.binning - 1) * cv::Point2d(0.5, 0.5);
  for (std::size_t i = 0; i < views.size(); ++i) {
    Shadows::InView& view = found.views.emplace_back(Shadows::InView{.view = views[i]});
    for (const Shadow& shadow : seen[i]) {
      ++(shadow.is_round ? found.round : found.merged);
      if (!shadow.is_round) continue;
      view.centres.push_back(corner + rules.binning * shadow.centre);
      radii.push_back(rules.binning * shadow.radius);
    }
  }
  found.radius = median(radii);
  return found;
}

}  // namespace tomonest::beads
