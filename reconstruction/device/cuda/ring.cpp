#include "reconstruction/device/cuda/ring.hpp"

#include <algorithm>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::cuda {

Ring::Ring(int lanes, Index slot_bytes) : slot_bytes_(slot_bytes), memory_(lanes * slot_bytes) {
  for (int lane = 0; lane < lanes; ++lane) copied_.push_back(make_polled_event());
  if (memory_.bytes() == 0) return;
  // Huge pages that are resident already are pinned much faster than CUDA allocates its own.
  parallel_for(lanes, [&](Index lane) { std::fill_n(slot(static_cast<int>(lane)), slot_bytes, std::byte{}); });
  check(cudaHostRegister(memory_.data(), memory_.bytes(), cudaHostRegisterDefault),
        "pinning " + format_bytes(memory_.bytes()) + " of host memory");
  pinned_.reset(memory_.data());
}

}  // namespace tomonest::cuda
