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

}  // namespace tomonest
