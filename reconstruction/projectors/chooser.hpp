#pragma once

#include "reconstruction/projectors/offer.hpp"

namespace tomonest {

/// Chooses among the samplings of the target's devices, and sets the target's `sampling` and `sampling_note`.
ProjectorMaker choose_projector(ProjectorNeeds needs, Target& target);

/// The largest margin that a projector on `device` may ask for, to back-project with this geometry.
Index widest_margin(const SystemGeometry& geometry, Device device);

/// As projectors from rays are launched: a block is smaller than a matrix product, and atomic writes would not repeat
/// to the bit.
Launch repeatable(Launch launch);

}  // namespace tomonest
