#pragma once

#include <array>
#include <cmath>
#include <limits>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// A sum of doubles that is the same in any order, because it is kept as a long integer. Its range holds every product
/// of three floats. The terms are not negative.
class ExactSum {
 public:
  using Digit = unsigned long long;
  /// The last counts the terms that were too large or not finite.
  static constexpr int kDigits = 32;

  std::array<Digit, kDigits> digits{};

  /// Calls add(place, amount) for each digit that `term` changes.
  template <class Add>
  static TOMONEST_HOST_DEVICE void spread(double term, const Add& add) {
    if (!(term < 0x1p400)) return add(kDigits - 1, 1);
    if (term < 0x1p-450) return;
    int exponent = 0;
    const auto mantissa = static_cast<Digit>(frexp(term, &exponent) * 0x1p53);
    const int lowest_bit = exponent - 53 + kPoint;
    const int shift = lowest_bit % kBits;
    const Digit upper = mantissa >> (kBits - shift);
    add(lowest_bit / kBits, (mantissa << shift) & kMask);
    add(lowest_bit / kBits + 1, upper & kMask);
    add(lowest_bit / kBits + 2, upper >> kBits);
  }

  void add(double term) {
    spread(term, [&](int place, Digit amount) { digits[place] += amount; });
  }
  void merge(const ExactSum& other) {
    for (int place = 0; place < kDigits; ++place) digits[place] += other.digits[place];
  }

  /// NaN if a term was not finite.
  double value() const {
    if (digits.back() != 0) return std::numeric_limits<double>::quiet_NaN();
    double sum = 0;
    for (int place = 0; place + 1 < kDigits; ++place)
      sum += std::ldexp(static_cast<double>(digits[place]), place * kBits - kPoint);
    return sum;
  }

 private:
  /// A digit takes 32 bits of a term, so it has room for 2^32 terms with no carry.
  static constexpr int kBits = 32;
  static constexpr Digit kMask = (Digit{1} << kBits) - 1;
  /// The bits after the point.
  static constexpr int kPoint = 512;
};

}  // namespace tomonest
