#include "reconstruction/operators/pipeline.hpp"

#include <algorithm>

#include "reconstruction/core/parallel.hpp"

namespace tomonest {
namespace {

Range widened(Range views, Index by, Index view_count) {
  return Range{views.begin - by, views.end + by} & Range{0, view_count};
}

/// What `stage` must read to make `out`.
Windows needed_for(const ViewStage& stage, const Windows& out, Index view_count) {
  const Index reach = stage.neighbours();
  Windows in{.views = widened(out.views, reach, view_count)};
  for (Index view = in.views.begin; view < in.views.end; ++view) {
    const Range users = widened({view, view + 1}, reach, view_count) & out.views;
    Range rows = out.of(users.begin);
    for (Index user = users.begin + 1; user < users.end; ++user) rows = rows | out.of(user);
    in.rows.push_back(stage.rows_needed(rows));
  }
  return in;
}

}  // namespace

Pipeline::Pipeline(const SystemGeometry& geometry, std::unique_ptr<Worker> worker,
                   std::vector<std::unique_ptr<ViewStage>> stages, std::unique_ptr<Projector> body)
    : geometry_(geometry), worker_(std::move(worker)), stages_(std::move(stages)), body_(std::move(body)) {}

Pipeline::~Pipeline() { worker_->settle(); }

Range Pipeline::views_for(Range slices) const {
  const Range views = views_of(geometry_, slices, limits().margin);
  return views.empty() ? Range{} : Range{views.begin / limits().view_step * limits().view_step, views.end};
}

Slab Pipeline::slab_of(Range slices) const {
  Slab slab{
      .slices = slices, .footprint = footprint_of(geometry_, slices, limits().margin), .views = views_for(slices)};
  for (Index view = 0; view < geometry_.view_count(); ++view)
    slab.counted_rows.push_back(new_rows(geometry_, view, slices));
  return slab;
}

std::vector<Windows> Pipeline::windows_of(const Footprint& footprint, Range views) const {
  std::vector<Windows> links(last_link() + 1);
  links.back().views = views;
  for (Index view = views.begin; view < views.end; ++view) links.back().rows.push_back(footprint.window(view));
  for (std::size_t link = last_link(); link > 0; --link) {
    links[link - 1] = needed_for(*stages_[link - 1], links[link], geometry_.view_count());
  }
  return links;
}

Pipeline::Rows Pipeline::rows_for(const std::vector<Range>& slabs) const {
  Rows all{.most = std::vector<Index>(last_link() + 1), .mean = std::vector<double>(last_link() + 1)};
  std::vector<Rows> each(slabs.size(), all);
  parallel_for(std::ssize(slabs), [&](Index i) {
    each[i].views = views_for(slabs[i]);
    // A slab that no view sees is planned like one that the first does.
    if (each[i].views.empty()) each[i].views = {0, 1};
    const std::vector<Windows> links = windows_of(footprint_of(geometry_, slabs[i], limits().margin), each[i].views);
    for (const Range rows : links[0].rows) each[i].read = each[i].read | rows;
    for (std::size_t link = 0; link <= last_link(); ++link) {
      for (const Range rows : links[link].rows) {
        each[i].most[link] = std::max(each[i].most[link], rows.size());
        each[i].mean[link] += static_cast<double>(rows.size());
      }
    }
  });
  double views = 0;
  for (const Rows& slab : each) views += static_cast<double>(slab.views.size());
  for (const Rows& slab : each) {
    all.views = all.views | slab.views;
    all.mean_views += static_cast<double>(slab.views.size()) / static_cast<double>(slabs.size());
    all.read = all.read | slab.read;
    for (std::size_t link = 0; link <= last_link(); ++link) {
      all.most[link] = std::max(all.most[link], slab.most[link]);
      all.mean[link] += slab.mean[link] / views;
    }
  }
  return all;
}

Capacity Pipeline::capacity_of(std::size_t link, const Plan& plan) const {
  Index views = plan.batch;
  for (std::size_t stage = link; stage < stages_.size(); ++stage) views += 2 * stages_[stage]->neighbours();
  return {.views = views,
          .rows = link == last_link() ? plan.window_rows : plan.stage_rows[link],
          .slices = plan.depth,
          .slab_buffers = plan.slab_buffers,
          .readers = plan.readers,
          .writers = plan.writers,
          .resident_rows = plan.resident_rows};
}

Index Pipeline::view_bytes_of(std::size_t link, const Plan& plan) const {
  return capacity_of(link, plan).rows * stages_[link - 1]->columns() * kFloatBytes;
}

Memory Pipeline::memory(const Plan& plan) const {
  Memory total = worker_->memory(capacity_of(0, plan));
  for (std::size_t link = 1; link <= last_link(); ++link) {
    const Capacity capacity = capacity_of(link, plan);
    total += stages_[link - 1]->memory(capacity);
    if (link < last_link() || !limits().has_input)
      total += worker_->memory_to_hold(capacity.views * view_bytes_of(link, plan));
  }
  total += body_->memory(capacity_of(last_link(), plan));
  return total;
}

double Pipeline::batch_seconds(const Plan& plan) const {
  const double loading = worker_->seconds(capacity_of(0, plan));
  double working = body_->seconds(capacity_of(last_link(), plan));
  for (std::size_t link = 1; link <= last_link(); ++link)
    working += stages_[link - 1]->seconds(capacity_of(link, plan));
  return worker_->loads_ahead() ? std::max(loading, working) : loading + working;
}

double Pipeline::write_seconds(const Plan& plan) const { return worker_->write_seconds(capacity_of(0, plan)); }

void Pipeline::allocate(const Plan& plan) {
  DeviceStream stream = worker_->open();
  worker_->allocate(capacity_of(0, plan), stream);
  for (std::size_t link = 1; link <= last_link(); ++link) {
    const Capacity capacity = capacity_of(link, plan);
    stages_[link - 1]->allocate(capacity, stream);
    if (link == last_link() && limits().has_input) break;
    between_.push_back({.pixels = worker_->hold(capacity.views * view_bytes_of(link, plan)),
                        .view_bytes = view_bytes_of(link, plan),
                        .row_step = stages_[link - 1]->columns()});
  }
  body_->allocate(capacity_of(last_link(), plan), stream);
}

void Pipeline::begin(const Slab& slab) { voxels_ = worker_->begin(slab); }

void Pipeline::add(const Slab& slab, Range views) {
  std::vector<Windows> links = windows_of(slab.footprint, views);
  Views in = worker_->load(std::move(links[0]));
  for (std::size_t link = 1; link < last_link(); ++link) {
    Views& out = between_[link - 1];
    out.windows = std::move(links[link]);
    stages_[link - 1]->apply(slab, in, out);
    in = out;
  }
  Views out = limits().has_input ? body_->input(links.back()) : between_.back();
  out.windows = std::move(links.back());
  if (!limits().has_input) out.view_bytes = slab.footprint.rows * out.row_step * kFloatBytes;
  stages_.back()->apply(slab, in, out);
  worker_->mark_filtered();
  body_->backproject(slab, out, voxels_);
  worker_->mark_summed();
}

void Pipeline::end(const Slab& slab) {
  body_->submit(slab.buffer);
  worker_->end(slab);
}

void Pipeline::drain(const Slab& slab) {
  worker_->wait(slab);
  body_->verify(slab.buffer);
  worker_->write(slab);
}

Tally Pipeline::tally() {
  Tally tally;
  worker_->report(tally);
  for (const auto& stage : stages_) stage->report(tally);
  body_->report(tally);
  return tally;
}

}  // namespace tomonest
