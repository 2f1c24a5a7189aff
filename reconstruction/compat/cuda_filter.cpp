#include "reconstruction/compat/cuda_filter.hpp"

#include "reconstruction/cuda/parts.hpp"
#include "reconstruction/pipeline/fdk_setup.hpp"

namespace tomonest::cuda {

struct ViewFilter::Parts {
  FdkSetup setup;
  std::unique_ptr<ViewStage> stage = make_row_filter(setup.calibration, setup.filter, setup.geometry.view_count(), {});
};

ViewFilter::ViewFilter(const Problem& problem, Index batch, cudaStream_t stream)
    : parts_(new Parts{setup_of(problem)}) {
  parts_->stage->allocate({.views = batch}, stream);
}

ViewFilter::~ViewFilter() = default;

void ViewFilter::apply(const RawViews& raw, const Slab& slab, Range views, float* out) {
  Views from{
      .windows = {views}, .pixels = const_cast<std::byte*>(raw.pixels), .type = raw.type, .view_bytes = raw.view_bytes};
  Views to{.windows = {views}, .pixels = reinterpret_cast<std::byte*>(out)};
  for (Index view = views.begin; view < views.end; ++view) {
    to.windows.rows.push_back(slab.footprint.window(view));
    from.windows.rows.push_back(parts_->stage->rows_needed(to.windows.rows.back()));
    if (raw.whole) from.windows.rows.back().begin = 0;
  }
  parts_->stage->apply(slab, from, to);
}

Index ViewFilter::repaired_pixels() const {
  Tally tally;
  parts_->stage->report(tally);
  return tally.repaired_pixels;
}

}  // namespace tomonest::cuda
