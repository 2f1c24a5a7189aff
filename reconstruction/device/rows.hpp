#pragma once

#include <array>
#include <cmath>

#include "reconstruction/core/exact_sum.hpp"
#include "reconstruction/core/store.hpp"

// What an operation is given on either device, and what it adds up.
namespace tomonest {

inline constexpr int kMostOperands = 6;

/// What an operation does with an operand. Only the first may be read with its `neighbours`.
enum class Access { none, read, neighbours, write, update };
using Accesses = std::array<Access, kMostOperands>;

/// The same rows of each operand, on one device. An operation visits each float of the first operand's.
struct Block {
  Box box;
  std::array<Layers, kMostOperands> operands;
  /// The floats in a row of each operand. 0 stands for the box's width.
  std::array<Index, kMostOperands> widths{};
};

/// One row of a block, and what an operation adds up along it.
struct Row {
  std::array<float*, kMostOperands> of;
  int y = 0, z = 0;
  /// Of the first operand.
  Index layer_step = 0;
  double sum = 0;
  /// The largest size of what was measured, or written for a projector to read.
  float peak = 0;

  TOMONEST_HOST_DEVICE Row(const Block& block, Index number)
      : y(static_cast<int>(block.box.y.begin + number % block.box.y.size())),
        z(static_cast<int>(block.box.z.begin + number / block.box.y.size())),
        layer_step(block.operands[0].step) {
    for (int i = 0; i < kMostOperands; ++i) {
      const Layers& layers = block.operands[i];
      const Index width = block.widths[i] > 0 ? block.widths[i] : block.box.x.size();
      const Index offset = (z - block.box.z.begin) * layers.step + (y - block.box.y.begin) * width;
      of[i] = layers.first != nullptr ? layers.first + offset : nullptr;
    }
  }
};

/// An operation is called with a row and a place in it. One that takes `kPlaces` at once gets the first, and a row must
/// hold a whole number of those.
template <class Kind>
inline constexpr int kPlacesAtOnce = 1;
template <class Kind>
requires(Kind::kPlaces > 1) inline constexpr int kPlacesAtOnce<Kind> = Kind::kPlaces;

/// Over rows. A row is always summed whole, so the totals do not depend on how an array is cut up.
struct Totals {
  ExactSum sum;
  float peak = 0;

  void merge(const Totals& other) {
    sum.merge(other.sum);
    peak = std::fmax(peak, other.peak);
  }
};

}  // namespace tomonest
