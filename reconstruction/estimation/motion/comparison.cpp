#include "reconstruction/estimation/motion/comparison.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "reconstruction/core/views.hpp"

namespace tomonest::motion {
namespace {

/// The square root of the ramp, as a recursive filter along the rows: two zeros and two poles, each at three times the
/// frequency of the last, from 0.03 radians a sample. It takes one column after another.
class RootOfRamp {
 public:
  explicit RootOfRamp(int rows) : first_(rows), second_(rows) {}

  void apply(float* column) {
    constexpr std::array kZeros{0.970F, 0.763F};
    constexpr std::array kPoles{0.914F, 0.445F};
    for (std::size_t row = 0; row < first_.size(); ++row) {
      const float between = column[row] + first_[row];
      first_[row] = kPoles[0] * between - kZeros[0] * column[row];
      column[row] = between + second_[row];
      second_[row] = kPoles[1] * column[row] - kZeros[1] * between;
    }
  }

 private:
  std::vector<float> first_, second_;
};

float product_of(const float* a, const float* b, int count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

void multiply(float* values, const float* factors, int count) {
  std::transform(values, values + count, factors, values, std::multiplies());
}

/// A column's derivatives across the picture and up it, by central differences.
struct Derivatives {
  float *slope_across, *slope_up, *bend_across, *bend_up;
};

void differentiate(const cv::Mat1f& picture, int column, const Derivatives& into) {
  const float* before = picture[nearest_in(column - 1, picture.rows)];
  const float* after = picture[nearest_in(column + 1, picture.rows)];
  const float* own = picture[column];
  const int last = picture.cols - 1;
#pragma omp simd
  for (int row = 0; row <= last; ++row) {
    into.slope_across[row] = 0.5F * (after[row] - before[row]);
    into.bend_across[row] = after[row] + before[row] - 2 * own[row];
  }
#pragma omp simd
  for (int row = 1; row < last; ++row) {
    into.slope_up[row] = 0.5F * (own[row + 1] - own[row - 1]);
    into.bend_up[row] = own[row + 1] + own[row - 1] - 2 * own[row];
  }
  into.slope_up[0] = into.slope_up[last] = into.bend_up[0] = into.bend_up[last] = 0;
}

/// Sets a row of `changes` for each, to what it does to one column of the model.
void find_changes(const Comparison& of, int column, cv::Mat1f& changes) {
  const int rows = of.model.cols;
  differentiate(of.model, column, {changes[kSideways], changes[kUpward], changes[kBlurAcross], changes[kBlurUp]});
  // The gain's row holds a term until it is added.
  differentiate(of.depths, column, {changes[kDepthAcross], changes[kDepthUp], changes[kBlurByDepth], changes[kGain]});
  const float unit = 2 / static_cast<float>(of.model.rows);
  const float u = unit * (static_cast<float>(column) - 0.5F * static_cast<float>(of.model.rows - 1));
  const float first_v = -0.5F * unit * static_cast<float>(rows - 1);
  const float* model = of.model[column];
  float* all = changes[0];
#pragma omp simd
  for (int row = 0; row < rows; ++row) {
    const auto at = [&](Change change) -> float& { return all[change * rows + row]; };
    const float v = first_v + unit * static_cast<float>(row);
    at(kWider) = u * at(kSideways);
    at(kSheared) = v * at(kSideways);
    at(kSloped) = u * at(kUpward);
    at(kTaller) = v * at(kUpward);
    at(kKeystoneAcross) = u * (at(kWider) + at(kTaller));
    at(kKeystoneUp) = v * (at(kWider) + at(kTaller));
    at(kBlurByDepth) += at(kGain);
    at(kGain) = model[row];
    at(kOffset) = 1;
    at(kSquare) = model[row] * model[row];
    at(kCube) = model[row] * at(kSquare);
  }
}

}  // namespace

Products Comparison::products(const cv::Mat1f& residual) const {
  const int rows = model.cols;
  // The residual goes through as one more change.
  cv::Mat1f changes(kChanges + 1, rows);
  std::vector filters(changes.rows, RootOfRamp(rows));
  cv::Matx<double, kChanges + 1, kChanges + 1> sums;
  for (int column = 0; column < model.rows; ++column) {
    find_changes(*this, column, changes);
    std::copy_n(residual[column], rows, changes[kChanges]);
    for (int i = 0; i < changes.rows; ++i) {
      multiply(changes[i], mask[column], rows);
      filters[i].apply(changes[i]);
      for (int j = 0; j <= i; ++j) sums(j, i) = sums(i, j) += product_of(changes[i], changes[j], rows);
    }
  }
  return {.among_changes = sums.get_minor<kChanges, kChanges>(0, 0),
          .with_residual = Changes(sums.row(kChanges).val),
          .of_residual = sums(kChanges, kChanges)};
}

void Comparison::weigh(cv::Mat1f& picture) const {
  RootOfRamp forward(picture.cols);
  RootOfRamp backward(picture.cols);
  cv::multiply(picture, mask, picture);
  for (int column = 0; column < picture.rows; ++column) forward.apply(picture[column]);
  for (int column = picture.rows; column-- > 0;) backward.apply(picture[column]);
  cv::multiply(picture, mask, picture);
}

Changes Comparison::products_with(const cv::Mat1f& picture) const {
  cv::Mat1f changes(kChanges, model.cols);
  Changes sums;
  for (int column = 0; column < model.rows; ++column) {
    find_changes(*this, column, changes);
    for (int i = 0; i < kChanges; ++i) sums[i] += product_of(changes[i], picture[column], model.cols);
  }
  return sums;
}

void Comparison::subtract(const Changes& amounts, cv::Mat1f& picture) const {
  cv::Mat1f changes(kChanges, model.cols);
  for (int column = 0; column < model.rows; ++column) {
    find_changes(*this, column, changes);
    float* values = picture[column];
    for (int i = 0; i < kChanges; ++i) {
      const auto amount = static_cast<float>(amounts[i]);
      const float* change = changes[i];
      for (int row = 0; row < model.cols; ++row) values[row] -= amount * change[row];
    }
  }
}

}  // namespace tomonest::motion
