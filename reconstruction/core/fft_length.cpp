#include "reconstruction/core/fft_length.hpp"

#include <initializer_list>

namespace tomonest {

Index fft_length(Index least) {
  for (Index power = 8;; power *= 2) {
    for (const Index length : {power, power / 4 * 5, power / 2 * 3}) {
      if (length >= least) return length;
    }
  }
}

}  // namespace tomonest
