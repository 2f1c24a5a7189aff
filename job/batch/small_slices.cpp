#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>

#include "job/batch/results.hpp"
#include "job/run/preview.hpp"

namespace tomonest {
namespace {

bool is_by_reprojection(const Json& cure) {
  const Fault kind = parse_name<Fault>("kind", cure.value("kind", ""));
  return kind == Fault::motion || kind == Fault::central_row || kind == Fault::slant;
}

/// The window in which two pictures differ most.
cv::Rect most_changed(const cv::Mat1f& a, const cv::Mat1f& b, int side) {
  const cv::Size size(std::min(side, a.cols), std::min(side, a.rows));
  cv::Rect best({}, size);
  double most = 0;
  for (int y = 0; y + size.height <= a.rows; y += side / 2) {
    for (int x = 0; x + size.width <= a.cols; x += side / 2) {
      const cv::Rect window({x, y}, size);
      if (const double change = cv::norm(a(window), b(window)); change > most)
        std::tie(best, most) = std::pair{window, change};
    }
  }
  return best;
}

}  // namespace

std::vector<SmallSlice> slices_of_cure(const io::Document& config, const Json& cures, Index side,
                                       const Observer& observer) {
  std::array<Keys, 2> keys;
  for (const Json& cure : cures) {
    for (const auto& [key, value] : cure["keys"].items())
      keys[is_by_reprojection(cure) ? 1 : 0].emplace_back(key, to_text(value));
  }
  if (keys[1].empty()) return {};
  const Job before = Job(io::Config(config), {.should_stop = observer.should_stop}).changed(keys[0]);
  const std::array<Slice, 2> both = before_and_after(before, before.changed(keys[1]), observer);
  const auto picture = [&](int i) {
    return cv::Mat1f(cv::Mat1f(both[i].voxels, true).reshape(1, static_cast<int>(both[i].grid.size[1])));
  };
  const std::array pictures{picture(0), picture(1)};
  const cv::Rect window = most_changed(pictures[0], pictures[1], static_cast<int>(side));
  std::vector<SmallSlice> slices;
  for (int i = 0; i < 2; ++i) {
    const cv::Mat1f part = pictures[i](window);
    slices.push_back({.label = i == 0 ? "before the cure" : "after",
                      .columns = part.cols,
                      .rows = part.rows,
                      .values = {part.begin(), part.end()},
                      .shows_cure = true});
  }
  return slices;
}

std::vector<SmallSlice> small_slices_of(const io::Image& volume, Index side) {
  const io::ImageInfo& info = volume.info();
  const auto extent = [&](int axis) { return static_cast<double>(info.size[axis]) * info.spacing_or_one()[axis]; };
  const double longest = std::max({extent(0), extent(1), extent(2)});
  std::array<std::vector<Index>, 3> spread;
  for (int axis = 0; axis < 3; ++axis) {
    const Index pixels = std::max<Index>(std::llround(static_cast<double>(side) * extent(axis) / longest), 1);
    for (Index i = 0; i < pixels; ++i) spread[axis].push_back((2 * i + 1) * info.size[axis] / (2 * pixels));
  }
  std::vector<SmallSlice> slices;
  for (const int normal : {2, 1}) {
    std::array picks = spread;
    picks[normal] = {info.size[normal] / 2};
    slices.push_back({.label = fmt::format("{} = {}", "xyz"[normal], picks[normal][0]),
                      .columns = std::ssize(picks[0]),
                      .rows = std::ssize(picks[3 - normal]),
                      .values = io::sample(volume, picks)});
  }
  return slices;
}

}  // namespace tomonest
