#pragma once

#include "io/json.hpp"
#include "reconstruction/alignment/alignment.hpp"

// What becomes of an Alignment, for a config and for an array alike.
namespace tomonest {

/// A thousandth of a pixel or of a degree is well under what the data can tell.
double to_thousandths(double value);

/// Settles the `unknowns` of `geometry`, and warns of any doubt. Throws an InputError if the axis was not found.
void apply_alignment(const Alignment& found, Unknowns unknowns, CircularGeometry& geometry, const Observer& observer);

Json json_of(const Alignment& found);

}  // namespace tomonest
