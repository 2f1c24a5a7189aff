#include "reconstruction/cpu/filter.hpp"

#include "reconstruction/cpu/body.hpp"
#include "reconstruction/cpu/row_filter.hpp"

namespace tomonest::cpu {

Index filter_view(const Problem& problem, const RawRows& raw, Index view, Range window, Range counted, float* out) {
  const RowRules rules = problem.rules(HostAddress{});
  RawWindow pixels = raw.window();
  pixels.view = view;
  const Views filtered = views_by_columns(out, rules.filtered_columns, {.views = {view, view + 1}, .rows = {window}});
  std::vector<float> scratch(filter_scratch_floats(rules));
  return filter_window(rules, problem.response, pixels, counted, filtered, scratch.data());
}

}  // namespace tomonest::cpu
