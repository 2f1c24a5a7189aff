#pragma once

#include "reconstruction/methods/iterative/setup.hpp"

namespace tomonest {

/// Corrects some `rows` of the domain in all views, and puts their line integrals into `measured`, in the setup's
/// order. A pixel with no usable value becomes NaN. Returns the count of such raw pixels.
Index load_views(const IterativeSetup& setup, const Corrections& corrections, const ProjectionSource& source,
                 Range rows, const Store& measured, int lanes, const Observer& observer);

}  // namespace tomonest
