#pragma once

#include "reconstruction/core/views.hpp"
#include "reconstruction/views/correction/pixel.hpp"

namespace tomonest {

/// The polynomial of `beam_hardening` as a step of a Preparation, so that it can follow other corrections.
struct Hardening {
  struct Rule {
    PixelRules pixels;

    TOMONEST_HOST_DEVICE float at(const FloatViews& in, Index view, int column, int row) const {
      return pixels.hardened(in.row(view, row)[column]);
    }
  };

  /// Its pointers are null.
  PixelRules layout;

  Index columns() const { return layout.columns; }
  static Range rows_needed(Range rows) { return rows; }
  static Index neighbours() { return 0; }
  static Index bytes() { return 0; }

  template <class Place>
  Rule rule(const Place& /*place*/) const {
    return {layout};
  }
};

}  // namespace tomonest
