#pragma once

#include <vector>

#include "reconstruction/core/source.hpp"
#include "reconstruction/views/correction/corrections.hpp"

namespace tomonest {

/// A stack of flats or of darks, reduced to what `Corrections` keeps of it.
struct ReferenceFrames {
  std::vector<float> mean;
  std::vector<CoarseFrame> coarse;
};

ReferenceFrames read_reference_frames(const ProjectionSource& frames);

inline void set_references(Corrections& corrections, ReferenceFrames flats, ReferenceFrames darks) {
  corrections.flat = std::move(flats.mean);
  corrections.dark = std::move(darks.mean);
  corrections.flat_frames = std::move(flats.coarse);
  corrections.dark_frames = std::move(darks.coarse);
}

}  // namespace tomonest
