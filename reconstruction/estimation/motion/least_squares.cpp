#include "reconstruction/estimation/motion/least_squares.hpp"

#include <algorithm>

namespace tomonest::motion {
namespace {

/// Sums in float32 leave about this share of a product in doubt.
constexpr double kProductRounding = 1e-5;

constexpr std::array kOfValues{kGain, kOffset, kSquare, kCube, kBlurAcross, kBlurUp, kBlurByDepth};

Changes only(Change change) {
  Changes amounts;
  amounts[change] = 1;
  return amounts;
}

template <int kCount>
void set_column(cv::Matx<double, kChanges, kCount>& matrix, int column, const Changes& values) {
  for (int i = 0; i < kChanges; ++i) matrix(i, column) = values[i];
}

/// An unknown that has no effect gets a step of 0.
template <int kCount>
cv::Matx<double, kCount, kCount> damped_inverse(cv::Matx<double, kCount, kCount> normal) {
  cv::Vec<double, kCount> scales;
  for (int i = 0; i < kCount; ++i) scales[i] = normal(i, i) != 0 ? 1 / std::sqrt(std::abs(normal(i, i))) : 0;
  const auto scale = cv::Matx<double, kCount, kCount>::diag(scales);
  normal = scale * normal * scale;
  for (int i = 0; i < kCount; ++i) normal(i, i) = std::copysign(1 + kProductRounding, normal(i, i));
  return scale * normal.inv() * scale;
}

}  // namespace

DepartureFit::DepartureFit(std::span<const Reprojection> views, Freedoms free, std::span<const Beliefs> beliefs,
                           double chance, std::span<const Gauge> gauges)
    : parts_(views.size()) {
  const auto weight_of = [&](const Belief& belief) { return chance / (belief.spread * belief.spread); };
  cv::Matx<double, kShared, kShared> shared_normal;
  for (int i = 0; i < kFreedoms - kViewFreedoms; ++i) {
    const Belief& belief = beliefs[0][kViewFreedoms + i];
    if (free[kViewFreedoms + i]) shared_normal(i, i) = weight_of(belief);
    pull_[i] = shared_normal(i, i) * belief.offset;
  }
  for (std::size_t view = 0; view < views.size(); ++view) {
    Part& part = parts_[view];
    cv::Matx<double, kOwn, kOwn> normal;
    for (int i = 0; i < kViewFreedoms; ++i) {
      if (free[kViewFreedoms + i]) set_column(part.shared, i, views[view].effects[kViewFreedoms + i]);
      if (!free[i]) continue;
      set_column(part.own, i, views[view].effects[i]);
      normal(i, i) = weight_of(beliefs[view][i]);
      part.pull[i] = normal(i, i) * beliefs[view][i].offset;
    }
    for (int i = kViewFreedoms; i < kOwn; ++i) set_column(part.own, i, only(kOfValues[i - kViewFreedoms]));
    const auto& among = views[view].products.among_changes;
    part.inverse = damped_inverse(normal + part.own.t() * among * part.own);
    part.coupling = part.own.t() * among * part.shared;
    for (int i = 0; !gauges.empty() && i < kViewFreedoms; ++i) {
      for (int j = 0; j < Gauge::cols; ++j) {
        part.coupling(i, kShared - Gauge::cols + j) = gauges[view](i, j);
        pull_[kShared - Gauge::cols + j] += gauges[view](i, j) * beliefs[view][i].offset;
      }
    }
    shared_normal += part.shared.t() * among * part.shared - part.coupling.t() * part.inverse * part.coupling;
  }
  inverse_ = damped_inverse(shared_normal);
}

DepartureFit::Solution DepartureFit::solve(std::span<const Changes> products, bool believes) const {
  const double belief = believes ? 1 : 0;
  std::vector<cv::Vec<double, kOwn>> alone;
  cv::Vec<double, kShared> right = belief * pull_;
  for (std::size_t view = 0; view < parts_.size(); ++view) {
    const Part& part = parts_[view];
    alone.push_back(part.inverse * (part.own.t() * products[view] + belief * part.pull));
    right += part.shared.t() * products[view] - part.coupling.t() * alone.back();
  }
  const cv::Vec<double, kShared> shared = inverse_ * right;
  Solution solution;
  for (std::size_t view = 0; view < parts_.size(); ++view) {
    const Part& part = parts_[view];
    const cv::Vec<double, kOwn> own = alone[view] - part.inverse * (part.coupling * shared);
    std::array<double, kFreedoms>& steps = solution.steps.emplace_back();
    std::copy_n(shared.val, kFreedoms - kViewFreedoms, std::copy_n(own.val, kViewFreedoms, steps.begin()));
    solution.changes.push_back(part.own * own + part.shared * shared);
  }
  return solution;
}

Remainder::Remainder(const Reprojection& view, Freedoms fitted)
    : products_(view.products), negligible_(kProductRounding * view.products.among_changes) {
  for (const Change change : kOfValues) take_out(only(change));
  for (int freedom = 0; freedom < kViewFreedoms; ++freedom) {
    if (fitted[freedom]) take_out(view.effects[freedom]);
  }
}

double Remainder::score(const Changes& effect) const {
  const double divisor = stiffness(effect);
  return divisor > effect.dot(negligible_ * effect) ? effect.dot(products_.with_residual) / std::sqrt(divisor) : 0;
}

void Remainder::take_out(const Changes& effect) {
  const double divisor = stiffness(effect);
  if (!(divisor > effect.dot(negligible_ * effect))) return;
  const Changes overlap = products_.among_changes * effect;
  products_.of_residual -= std::pow(score(effect), 2);
  products_.with_residual -= effect.dot(products_.with_residual) / divisor * overlap;
  products_.among_changes -= overlap * overlap.t() * (1 / divisor);
}

namespace {

/// One for each decoy.
using DecoyScores = cv::Vec4d;

std::vector<DecoyScores> decoy_scores(std::span<const Reprojection> views, Freedoms fitted) {
  std::vector<DecoyScores> scores;
  for (const Reprojection& view : views) {
    const Remainder left(view, fitted);
    scores.emplace_back(left.score(only(kWider) - only(kTaller)), left.score(only(kSheared) + only(kSloped)),
                        left.score(only(kKeystoneAcross)), left.score(only(kKeystoneUp)));
  }
  return scores;
}

double largest_mean_square(const std::vector<DecoyScores>& scores) {
  DecoyScores squares;
  for (const DecoyScores& score : scores) squares += score.mul(score);
  return std::ranges::max(squares.val) / static_cast<double>(scores.size());
}

}  // namespace

double chance_gain(std::span<const Reprojection> views, Freedoms fitted) {
  return largest_mean_square(decoy_scores(views, fitted));
}

double noise_gain(std::span<const Reprojection> views, Freedoms fitted) {
  const std::vector<DecoyScores> scores = decoy_scores(views, fitted);
  std::vector<DecoyScores> bends;
  for (std::size_t i = 2; i < scores.size(); ++i) bends.push_back(scores[i - 2] - 2 * scores[i - 1] + scores[i]);
  return largest_mean_square(bends) / 6;
}

}  // namespace tomonest::motion
