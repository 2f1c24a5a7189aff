#include "reconstruction/core/pixel_type.hpp"

namespace tomonest {

void StoredPixels::read(Range pixels, float* out) const {
  visit_type(type, [&](auto zero) {
    const auto* typed = static_cast<const decltype(zero)*>(first) + pixels.begin;
    for (Index i = 0; i < pixels.size(); ++i) out[i] = static_cast<float>(typed[i]);
  });
}

}  // namespace tomonest
