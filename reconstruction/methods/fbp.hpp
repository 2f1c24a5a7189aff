#pragma once

#include "reconstruction/methods/reconstruct.hpp"

namespace tomonest {

/// Filtered back-projection, slab by slab. Processes take the slabs in turn.
std::unique_ptr<Reconstructor> make_fbp(const GridRequest& grid, const Settings& settings);

}  // namespace tomonest
