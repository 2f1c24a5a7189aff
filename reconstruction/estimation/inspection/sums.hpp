#pragma once

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// The sum of term(i) over [0, count), in the order that vectorises best.
template <class Term>
auto sum_of(Index count, const Term& term) {
  decltype(term(0)) sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < count; ++i) sum += term(i);
  return sum;
}

}  // namespace tomonest
