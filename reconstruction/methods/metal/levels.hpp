#pragma once

#include <span>

namespace tomonest {

/// The attenuation of the material that fills most of a sample, from smoothed voxels of it and of the air about it. It
/// is 0 if nothing stands out of the noise.
float main_level(std::span<const float> voxels);

}  // namespace tomonest
