#include <algorithm>
#include <mutex>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/tiling.hpp"
#include "reconstruction/device/cpu/back_end.hpp"

// Highway compiles this file once for each instruction set, so that fmaf is one instruction where it can be.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reconstruction/device/cpu/operations.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tomonest::cpu::HWY_NAMESPACE {

template <class Kind>
HWY_FLATTEN void apply_if_it_is(const Operation& operation, const Block& block, Range rows, Totals& totals) {
  if (!std::holds_alternative<Kind>(operation)) return;
  const Kind own = std::get<Kind>(operation);  // which no store to a float can change
  const auto width = static_cast<int>(block.box.x.size());
  for (Index number = rows.begin; number < rows.end; ++number) {
    Row row(block, number);
    for (int x = 0; x < width; x += kPlacesAtOnce<Kind>) own(row, x);
    totals.sum.add(row.sum);
    totals.peak = std::max(totals.peak, row.peak);
  }
}

template <class... Kinds>
void apply_any(const std::variant<Kinds...>& operation, const Block& block, Range rows, Totals& totals) {
  (apply_if_it_is<Kinds>(operation, block, rows, totals), ...);
}

void apply_to_rows(const Operation& operation, const Block& block, Range rows, Totals& totals) {
  apply_any(operation, block, rows, totals);
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace tomonest::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tomonest::cpu {

HWY_EXPORT(apply_to_rows);
HWY_EXPORT(target_name);

Totals apply_operation(const Operation& operation, const Block& block) {
  // Enough to outweigh a task's start.
  constexpr Index kTaskFloats = 32768;
  const Range rows{0, block.box.y.size() * block.box.z.size()};
  const Index tasks = std::min(ceil_div(block.box.count(), kTaskFloats), rows.size());
  std::mutex mutex;
  Totals totals;
  parallel_for(tasks, [&](Index task) {
    Totals own;
    HWY_DYNAMIC_DISPATCH(apply_to_rows)(operation, block, share_of(rows, task, tasks), own);
    const std::scoped_lock lock(mutex);
    totals.merge(own);
  });
  return totals;
}

std::string instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace tomonest::cpu
#endif
