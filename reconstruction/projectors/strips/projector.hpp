#pragma once

#include "reconstruction/projectors/offer.hpp"

namespace tomonest::strips {

/// Interpolates on tensor cores, from strips of upright views. See docs/sampling.md.
MakeOffer offer_strips;

}  // namespace tomonest::strips
