#pragma once

#include "reconstruction/projectors/offer.hpp"

namespace tomonest::cuda {

/// Samples textures in which one fetch serves four slices. See docs/sampling.md.
MakeOffer offer_packed;

}  // namespace tomonest::cuda
