#include "reconstruction/core/statistics.hpp"

#include <algorithm>
#include <vector>

#include "reconstruction/core/parallel.hpp"

namespace tomonest {

double Statistics::correlation() const {
  if (identical()) return 1;
  const auto n = static_cast<double>(count);
  const auto spread = [&](const Moments& moments) { return moments.squares - moments.sum * moments.sum / n; };
  return std::clamp((products - values.sum * reference.sum / n) / std::sqrt(spread(values) * spread(reference)), -1.0,
                    1.0);
}

Statistics statistics(const float* values, const float* reference, Index count) {
  constexpr Index kPart = 1 << 16;
  std::vector<Statistics> parts(ceil_div(count, kPart));
  parallel_for(std::ssize(parts), [&](Index part) {
    Statistics found;
    for (Index i = part * kPart; i < std::min(count, (part + 1) * kPart); ++i) found.add(values[i], reference[i], i);
    parts[part] = found;
  });
  Statistics total;
  for (const Statistics& part : parts) total.merge(part);
  return total;
}

}  // namespace tomonest
