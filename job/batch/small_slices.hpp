#pragma once

#include "io/image/image.hpp"

namespace tomonest {

/// A small copy of a volume's middle slice, at its true aspect ratio.
struct SmallSlice {
  /// As in "z = 512".
  std::string label;
  Index columns = 0;
  Index rows = 0;
  std::vector<float> values;
};

/// Across z and across y, with at most `side` pixels a side.
std::vector<SmallSlice> small_slices_of(const io::Image& volume, Index side);

}  // namespace tomonest
