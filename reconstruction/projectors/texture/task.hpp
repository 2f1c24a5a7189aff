#pragma once

#include "reconstruction/projectors/cuda/task.hpp"

namespace tomonest::cuda {

struct TextureTask : BackprojectTask {
  /// Views fill one texture after another. Only `kernel: blocks` has more than the first.
  cudaTextureObject_t first_texture;
  const cudaTextureObject_t* textures;
  int views_per_texture;
};

/// For textures of one float a pixel.
struct PlainTask : TextureTask {
  /// The weights are float32, and not those of the texture unit.
  bool exact;
  HelixWeights helix;
  /// One for each of `views`, or null if the scan is no helix.
  const HelixView* helix_views;
};

}  // namespace tomonest::cuda
