#include "reconstruction/views/filtering/preparation.hpp"

#include <functional>

namespace tomonest {

Index Preparation::bytes() const {
  Index total = 0;
  for_each_step({}, [&](const auto& step) { total += step.bytes(); });
  return total;
}

Range Preparation::rows_needed(Range rows) const {
  std::vector<std::function<Range(Range)>> steps;
  for_each_step({},
                [&](const auto& step) { steps.emplace_back([&step](Range made) { return step.rows_needed(made); }); });
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) rows = (*step)(rows);
  return rows;
}

Preparation preparation_for(const Corrections& corrections, const Scan& real, const Scan& flat) {
  Preparation preparation{.plain =
                              lay_out({}, {.columns = flat.columns, .rows = flat.rows, .views = flat.view_count()})};
  if (corrections.stripes) preparation.stripes.emplace(real);
  if (corrections.paganin) preparation.phase = PhaseRetrieval::plan(*corrections.paganin, real);
  if (real.curve_radius_mm != 0) preparation.rebinning.emplace(real, flat);
  return preparation;
}

}  // namespace tomonest
