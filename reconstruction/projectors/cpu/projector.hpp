#pragma once

#include "reconstruction/projectors/offer.hpp"

namespace tomonest::cpu {

/// Samples exactly, on all threads. From rays, it is Joseph's projector and its transpose.
MakeOffer offer_exact;

}  // namespace tomonest::cpu
