#include "reconstruction/operators/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "reconstruction/core/parallel.hpp"

namespace tomonest {

Pipeline::Pipeline(const SystemGeometry& geometry, ViewReader reader, std::unique_ptr<Projector> projector,
                   std::unique_ptr<SlabWriter> writer)
    : geometry_(geometry),
      reader_(std::move(reader)),
      projector_(std::move(projector)),
      writer_(std::move(writer)),
      limits_(projector_->limits()) {
  if (limits_.has_input) reader_.deliver_to([this](const Windows& windows) { return projector_->input(windows); });
}

Pipeline::~Pipeline() { closing_ = device().settle(); }

Range Pipeline::views_for(Range slices, Range views) const {
  const Range seen = views_among(geometry_, views, slices, limits_.margin);
  if (seen.empty()) return {};
  return {std::max(seen.begin / limits_.view_step * limits_.view_step, views.begin),
          std::min(round_up(seen.end, limits_.view_step), views.end)};
}

Footprint Pipeline::footprint_for(Range slices) const {
  return limits_.projects ? Footprint{} : footprint_of(geometry_, slices, limits_.margin);
}

Slab Pipeline::slab_of(Range slices, Range views) const {
  Slab slab{.slices = slices, .footprint = footprint_for(slices), .views = views_for(slices, views)};
  for (Index view = 0; reader_.has_stages() && view < geometry_.view_count(); ++view)
    slab.counted_rows.push_back(new_rows(geometry_, view, slices));
  return slab;
}

Windows Pipeline::windows_of(const Slab& slab, Range views) const {
  if (limits_.projects)
    return {views, std::vector(views.size(), rows_of(geometry_, slab.slices, views, limits_.margin))};
  Windows windows{.views = views};
  for (Index view = views.begin; view < views.end; ++view) windows.rows.push_back(slab.footprint.window(view));
  return windows;
}

Pipeline::Rows Pipeline::rows_for(const std::vector<Range>& slabs) const {
  const std::size_t link_count = reader_.link_count();
  Rows all{.most = std::vector<Index>(link_count), .mean = std::vector<double>(link_count)};
  // Rows travel in pairs.
  all.most.back() = 2;
  std::vector<Rows> each(slabs.size(), all);
  parallel_for(std::ssize(slabs), [&](Index i) {
    each[i].views = views_for(slabs[i], {0, geometry_.view_count()});
    // A slab that no view sees is planned like one that the first does.
    if (each[i].views.empty()) each[i].views = {0, 1};
    const Slab slab{.slices = slabs[i], .footprint = footprint_for(slabs[i])};
    const std::vector<Windows> links = reader_.links_for(windows_of(slab, each[i].views));
    each[i].most = ViewReader::most_rows(links);
    for (const Range rows : links[0].rows) each[i].read = each[i].read | rows;
    for (std::size_t link = 0; link < link_count; ++link) {
      for (const Range rows : links[link].rows)
        each[i].mean[link] += static_cast<double>(std::max<Index>(rows.size(), 0));
    }
  });

  double views = 0;
  for (const Rows& slab : each) views += static_cast<double>(slab.views.size());
  for (const Rows& slab : each) {
    all.views = all.views | slab.views;
    all.mean_views += static_cast<double>(slab.views.size()) / static_cast<double>(slabs.size());
    all.read = all.read | slab.read;
    for (std::size_t link = 0; link < link_count; ++link) {
      all.most[link] = std::max(all.most[link], slab.most[link]);
      all.mean[link] += slab.mean[link] / views;
    }
  }
  return all;
}

Memory Pipeline::memory(const Plan& plan) const {
  Memory total = reader_.memory(plan.capacity(), plan.rows);
  total += projector_->memory(plan.capacity());
  total += writer_->memory(plan.capacity());
  return total;
}

double Pipeline::batch_seconds(const Plan& plan) const {
  return reader_.seconds(plan.capacity(), plan.rows, projector_->seconds(plan.capacity()));
}

void Pipeline::allocate(const Plan& plan) {
  if (allocated_) return;
  reader_.allocate(plan.capacity(), plan.rows);
  projector_->allocate(plan.capacity(), device().stream());
  writer_->allocate(plan.capacity(), device().stream());
  allocated_ = true;
}

void Pipeline::begin(const Slab& slab) {
  voxels_ = writer_->begin(slab);
  is_blank_ = writer_->begins_blank();
}

void Pipeline::clear_if_blank(const Slab& slab) {
  if (!std::exchange(is_blank_, false)) return;
  const Layers voxels{.first = voxels_, .step = geometry_.grid.slice_voxels()};
  device().apply(Fill{}, {.box = geometry_.grid.box_of(slab.slices), .operands = {voxels}});
}

void Pipeline::add(const Slab& slab, Range views) {
  Windows windows = windows_of(slab, views);
  if (windows.rows[0].empty()) return;
  const Views batch = reader_.read(slab, std::move(windows));
  if (is_blank_ && projector_->backproject_anew(slab, batch, voxels_)) {
    is_blank_ = false;
  } else {
    clear_if_blank(slab);
    projector_->backproject(slab, batch, voxels_);
  }
  reader_.mark_used();
}

void Pipeline::end(const Slab& slab) {
  clear_if_blank(slab);
  if (!limits_.projects) projector_->submit(slab.buffer);
  for (Index z = slab.slices.begin; z < slab.slices.end; ++z) {
    if (geometry_.is_seen_whole(z)) continue;
    const Layers slice{.first = voxels_ + (z - slab.slices.begin) * geometry_.grid.slice_voxels()};
    device().apply(Copy{.mask = geometry_.mask_of(z)}, {geometry_.grid.box_of({z, z + 1}), {slice, slice}});
  }
  writer_->end(slab);
}

void Pipeline::drain(const Slab& slab) {
  writer_->wait(slab);
  if (!limits_.projects) projector_->verify(slab.buffer);
  writer_->write(slab);
}

Tally Pipeline::take_tally() {
  Tally tally;
  reader_.report(tally);
  projector_->report(tally);
  writer_->report(tally);
  return tally;
}

}  // namespace tomonest
