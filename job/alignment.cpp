#include "job/alignment.hpp"

#include <cmath>

namespace tomonest {

double to_thousandths(double value) { return std::round(value * 1000) / 1000; }

void apply_alignment(const Alignment& found, Unknowns unknowns, CircularGeometry& geometry, const Observer& observer) {
  if (unknowns.axis && !found.axis_found) {
    throw InputError("geometry.axis_column",
                     "geometry.axis_column: " + found.doubt + ". Give a number; preview --sweep helps to find it");
  }
  if (!found.doubt.empty()) observer.warn("alignment has low confidence: " + found.doubt);
  if (found.sense == Sense::reversed) {
    observer.warn(
        "the data turn the other way than angles_deg says, so the angles were negated; align --write records that");
    for (double& angle : geometry.angles_deg) angle = -angle;
  }
  if (found.axis_found) geometry.axis_column = to_thousandths(found.axis_column);
  if (found.roll_found) geometry.roll_deg = to_thousandths(found.roll_deg);
}

Json json_of(const Alignment& found) {
  return {{"axis_column", found.axis_column},
          {"roll_deg", found.roll_deg},
          {"sense", name_of(found.sense)},
          {"confidence", found.confidence},
          {"axis_confidence", found.axis_confidence},
          {"roll_confidence", found.roll_confidence},
          {"reliable", found.doubt.empty()},
          {"axis_error", found.axis_error},
          {"roll_error_deg", found.roll_error_deg}};
}

}  // namespace tomonest
