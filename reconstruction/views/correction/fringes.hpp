#pragma once

#include "reconstruction/views/correction/phase_retrieval.hpp"

namespace tomonest {

/// What Paganin's method undoes: replaces a view's line integrals by those that its wave shows after Fresnel's
/// propagation.
void add_fringes(float* view, Index columns, Index rows, const NearField& field, double delta_beta);

}  // namespace tomonest
