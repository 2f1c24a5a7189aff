#pragma once

#include <functional>

#include "reconstruction/device/compute_device.hpp"
#include "reconstruction/views/view_stage.hpp"

namespace tomonest {

/// Makes batches of views on one device: a loader brings them, and each stage changes them.
///
/// A link carries views from one part to the next. The first leads from the loader, and the last out of the reader.
/// Where a call takes `rows`, they are the most that a view has on each link.
class ViewReader {
 public:
  /// `device` must outlive it. The scan has `view_count` views.
  ViewReader(ComputeDevice& device, std::unique_ptr<ViewLoader> loader, ViewStages stages, Index view_count);

  ComputeDevice& device() const { return *device_; }
  const ViewLoader& loader() const { return *loader_; }
  bool has_stages() const { return !stages_.empty(); }
  /// The last stage is to write where `place` says, and not to a buffer of the reader's.
  void deliver_to(std::function<Views(const Windows&)> place) { place_ = std::move(place); }

  std::size_t link_count() const { return stages_.size() + 1; }
  /// What each link must carry for the last to carry `wanted`.
  std::vector<Windows> links_for(Windows wanted) const;
  static std::vector<Index> most_rows(const std::vector<Windows>& links);

  Memory memory(const Capacity& capacity, const std::vector<Index>& rows) const;
  /// For one batch, on which the device then works for `more_seconds`.
  double seconds(const Capacity& capacity, const std::vector<Index>& rows, double more_seconds) const;
  void allocate(const Capacity& capacity, const std::vector<Index>& rows);

  /// The result holds until the next call. It may return before the work is done.
  Views read(const Slab& slab, Windows wanted);
  /// Must follow each `read`, once all work on its result is queued.
  void mark_used() { loader_->mark_used(); }
  /// As Part's.
  void report(Tally& tally);

  /// In place of all the above, for the same `rows` of some views: allocates, and gives each batch to `use`.
  Tally read_all(Range views, Range rows, const Capacity& capacity, const std::function<void(const Views&)>& use);
  /// What that holds.
  Memory memory_for(Range rows, const Capacity& capacity) const { return memory(capacity, rows_for(rows)); }

 private:
  std::vector<Index> rows_for(Range rows) const { return most_rows(links_for({{0, 1}, {rows}})); }
  Capacity capacity_of(std::size_t link, Capacity capacity, const std::vector<Index>& rows) const;
  /// Of the reader's buffer for what a stage makes.
  Index floats_after(std::size_t stage, const Capacity& made) const;

  ComputeDevice* device_;
  std::unique_ptr<ViewLoader> loader_;
  ViewStages stages_;
  Index view_count_;
  std::function<Views(const Windows&)> place_;
  /// One for each stage.
  std::vector<std::shared_ptr<Storage>> buffers_;
};

}  // namespace tomonest
