#pragma once

#include "reconstruction/projectors/offer.hpp"

namespace tomonest::cuda {

/// These sample textures of one float a pixel: with weights in float32, and with those of the texture unit.
MakeOffer offer_exact;
MakeOffer offer_bilinear;

}  // namespace tomonest::cuda
