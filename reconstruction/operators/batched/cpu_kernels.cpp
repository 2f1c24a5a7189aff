#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/tiling.hpp"
#include "reconstruction/operators/batched/kernels.hpp"

// Highway compiles this file once for each instruction set, so that fmaf is one instruction where it can be.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reconstruction/operators/batched/cpu_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tomonest::batched::HWY_NAMESPACE {

template <class Kind>
HWY_NOINLINE HWY_FLATTEN void run_row_of(const Kind kernel, Place at, int width) {
  for (at.i = 0; at.i < width; ++at.i) kernel(at);
}

template <class... Kinds>
void run_row_of_any(const std::variant<Kinds...>& kernel, Place at, int width) {
  ((std::holds_alternative<Kinds>(kernel) ? run_row_of(std::get<Kinds>(kernel), at, width) : void()), ...);
}

void run_row(const AnyKernel& kernel, Place at, int width) { run_row_of_any(kernel, at, width); }

}  // namespace tomonest::batched::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tomonest::batched {

HWY_EXPORT(run_row);

void run_on_cpu(const AnyKernel& kernel, Extent extent, const Observer& observer) {
  parallel_for(extent.j * extent.k * extent.groups, [&](Index row) {
    observer.check_stop();
    const Place at{
        .j = row % extent.j, .k = static_cast<int>(row / extent.j % extent.k), .group = row / extent.j / extent.k};
    HWY_DYNAMIC_DISPATCH(run_row)(kernel, at, static_cast<int>(extent.i));
  });
}

}  // namespace tomonest::batched
#endif
