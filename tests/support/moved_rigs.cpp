#include "tests/support/moved_rigs.hpp"

#include <algorithm>
#include <numeric>

#include "reconstruction/core/series.hpp"

namespace tomonest::test {

Rig moved(Rig rig, const Way& way) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  std::normal_distribution<double> normal;
  ShiftRows rows(rig.geometry.angles_deg.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = way(static_cast<double>(i) / static_cast<double>(rows.size()), [&] { return normal(random); });
  set_shift_rows(rig.geometry, rows);
  return rig;
}

Way jitter(double across, double up) {
  return [=](double /*time*/, const auto& normal) { return ShiftRow{across * normal(), up * normal()}; };
}

std::array<double, 2> shift_errors(const Rig& rig, const Cured& cured, Range views) {
  const CircularGeometry& truth = rig.geometry;
  const CircularGeometry& found = *cured.job.circular;
  views = views & Range{0, std::ssize(found.shifts)};
  std::array<double, 2> errors{};
  for (int axis = 0; axis < 2; ++axis) {
    const double of_axis = axis == 0 ? found.axis_column_in(rig.columns) - truth.axis_column_in(rig.columns) : 0;
    Series left = series_of(views, [&](Index i) { return of_axis + found.shifts[i][axis] - truth.shifts[i][axis]; });
    const auto wave = [&](double phase) {
      return series_of(views, [&](Index i) { return std::sin(radians(truth.angles_deg[i] + phase)); });
    };
    std::vector terms{wave(0), wave(90)};
    if (axis == 1) terms.resize(truth.tilt_deg != 0 ? 2 : 0);
    if (axis == 1) terms.emplace_back(views.size(), 1);
    const auto product = [](const Series& a, const Series& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    for (int round = 0; round < 100; ++round) {
      for (const Series& term : terms) {
        const double amount = product(left, term) / product(term, term);
        std::ranges::transform(left, term, left.begin(),
                               [&](double value, double part) { return value - amount * part; });
      }
    }
    errors[axis] = std::sqrt(product(left, left) / static_cast<double>(left.size()));
  }
  return errors;
}

}  // namespace tomonest::test
