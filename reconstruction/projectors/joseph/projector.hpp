#pragma once

#include "reconstruction/projectors/offer.hpp"

namespace tomonest::cuda {

/// Joseph's projector and its transpose.
MakeOffer offer_joseph;

}  // namespace tomonest::cuda
