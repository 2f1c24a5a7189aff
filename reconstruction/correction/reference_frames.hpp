#pragma once

#include <vector>

#include "reconstruction/correction/corrections.hpp"
#include "reconstruction/data/source.hpp"

namespace tomonest {

/// A stack of flats or of darks, reduced to what `Corrections` keeps of it.
struct ReferenceFrames {
  std::vector<float> mean;
  std::vector<CoarseFrame> coarse;
};

ReferenceFrames read_reference_frames(const ProjectionSource& frames);

}  // namespace tomonest
