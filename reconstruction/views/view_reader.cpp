#include "reconstruction/views/view_reader.hpp"

#include <algorithm>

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

ViewReader::ViewReader(ComputeDevice& device, std::unique_ptr<ViewLoader> loader, ViewStages stages, Index view_count)
    : device_(&device), loader_(std::move(loader)), stages_(std::move(stages)), view_count_(view_count) {}

std::vector<Windows> ViewReader::links_for(Windows wanted) const {
  std::vector<Windows> links(link_count());
  links.back() = std::move(wanted);
  for (std::size_t stage = stages_.size(); stage-- > 0;)
    links[stage] = needed_for(*stages_[stage], links[stage + 1], view_count_);
  return links;
}

std::vector<Index> ViewReader::most_rows(const std::vector<Windows>& links) {
  std::vector<Index> rows(links.size());
  std::ranges::transform(links, rows.begin(), &Windows::most_rows);
  return rows;
}

Capacity ViewReader::capacity_of(std::size_t link, Capacity capacity, const std::vector<Index>& rows) const {
  for (std::size_t stage = link; stage < stages_.size(); ++stage) capacity.views += 2 * stages_[stage]->neighbours();
  capacity.rows = rows[link];
  return capacity;
}

Index ViewReader::floats_after(std::size_t stage, const Capacity& made) const {
  return place_ && stage + 1 == stages_.size() ? 0 : made.views * made.rows * stages_[stage]->columns();
}

Memory ViewReader::memory(const Capacity& capacity, const std::vector<Index>& rows) const {
  Memory total = loader_->memory(capacity_of(0, capacity, rows));
  for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
    const Capacity made = capacity_of(stage + 1, capacity, rows);
    total += stages_[stage]->memory(made);
    total += device_->memory_of(floats_after(stage, made) * kFloatBytes);
  }
  return total;
}

double ViewReader::seconds(const Capacity& capacity, const std::vector<Index>& rows, double more_seconds) const {
  const double loading = loader_->seconds(capacity_of(0, capacity, rows));
  double working = more_seconds;
  for (std::size_t stage = 0; stage < stages_.size(); ++stage)
    working += stages_[stage]->seconds(capacity_of(stage + 1, capacity, rows));
  return loader_->loads_ahead() ? std::max(loading, working) : loading + working;
}

void ViewReader::allocate(const Capacity& capacity, const std::vector<Index>& rows) {
  loader_->allocate(capacity_of(0, capacity, rows), device_->stream());
  buffers_.clear();
  for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
    const Capacity made = capacity_of(stage + 1, capacity, rows);
    stages_[stage]->allocate(made, device_->stream());
    buffers_.push_back(device_->allocate(floats_after(stage, made)));
  }
}

Views ViewReader::read(const Slab& slab, Windows wanted) {
  std::vector<Windows> links = links_for(std::move(wanted));
  Views in = loader_->load(std::move(links[0]));
  for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
    const Windows& made = links[stage + 1];
    const Index columns = stages_[stage]->columns();
    Views out = place_ && stage + 1 == stages_.size()
                    ? place_(made)
                    : Views{.windows = made,
                            .pixels = reinterpret_cast<std::byte*>(buffers_[stage]->data()),
                            .view_bytes = made.most_rows() * columns * kFloatBytes,
                            .row_step = columns};
    stages_[stage]->apply(slab, in, out);
    in = std::move(out);
  }
  loader_->mark_prepared();
  return in;
}

void ViewReader::report(Tally& tally) {
  loader_->report(tally);
  for (const auto& stage : stages_) stage->report(tally);
}

Tally ViewReader::read_all(Range views, Range rows, const Capacity& capacity,
                           const std::function<void(const Views&)>& use) {
  allocate(capacity, rows_for(rows));
  for (Index first = views.begin; first < views.end; first += capacity.views) {
    const Range batch = Range{first, first + capacity.views} & views;
    use(read({}, {batch, std::vector(batch.size(), rows)}));
    mark_used();
  }
  Tally tally;
  report(tally);
  return tally;
}

}  // namespace tomonest
