#pragma once

#include <optional>

#include "reconstruction/operators/device_group.hpp"

namespace tomonest {

/// The X-ray transform and its adjoint on Stores, by a devices. It cuts the work into slabs and bands.
///
/// `views` starts at a multiple of the pairs' `view_step`. `peak` is the largest size of an input value. A caller that
/// knows it saves strips a pass over the input.
class Transform {
 public:
  /// There is a pair for each of this process's members. The references must outlive it.
  Transform(const RayGeometry& geometry, DeviceGroup& devices, std::vector<std::unique_ptr<Projector>> pairs);

  /// Sets `views` of `out`.
  void forward(const Store& volume, const Store& out, Range views, std::optional<float> peak = std::nullopt);

  enum class Onto { zero, volume };
  void adjoint(const Store& in, Range views, const Store& volume, Onto onto, std::optional<float> peak = std::nullopt);

  /// In this process, so far.
  Index child_grids() const;

 private:
  /// Allocates its buffers when it is first asked for.
  Projector& pair_of(const Member& member);
  std::vector<Range> batches_of(Range views) const;
  /// The detector's rows that a slab may reach.
  Range rows_reached(Range slices, Range views) const;
  void project_band(Member& member, const Store& volume, const Band& band, Index staged);

  const RayGeometry& geometry_;
  DeviceGroup& devices_;
  std::vector<std::unique_ptr<Projector>> pairs_;
  Projector::Limits limits_;
  /// The forward projection's.
  std::vector<Range> slabs_;
  /// For each member: absent until its pair is allocated.
  std::vector<std::optional<Index>> child_grids_;
};

}  // namespace tomonest
