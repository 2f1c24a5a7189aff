#pragma once

#include <atomic>

#include "reconstruction/core/source.hpp"
#include "reconstruction/views/filtering/preparation.hpp"

namespace tomonest {

/// The line integrals that a Preparation makes of a source's views, on the host. Its steps need no neighbouring views.
class PreparedSource : public ProjectionSource {
 public:
  /// The arguments must outlive it.
  PreparedSource(const ProjectionSource& source, const Calibration& calibration, const Preparation& preparation)
      : source_(source), calibration_(calibration), preparation_(preparation) {}

  StackShape shape() const override;
  void read(Index view, Range rows, void* out) const override;
  Index scratch_bytes() const override;

  /// The raw pixels that had no usable value, in all reads so far.
  Index repaired_pixels() const { return repaired_; }

 private:
  const ProjectionSource& source_;
  const Calibration& calibration_;
  const Preparation& preparation_;
  mutable std::atomic<Index> repaired_ = 0;
};

}  // namespace tomonest
