#pragma once

#include "reconstruction/device/cuda/handles.hpp"

namespace tomonest::cuda {

/// A layered array, with a surface to write it and a texture that filters it linearly and is zero outside.
class LayeredTexture {
 public:
  /// Texels are four half floats if `packed`, else one float.
  LayeredTexture(bool packed, Index columns, Index rows, Index layers);

  cudaTextureObject_t texture() const { return texture_.id; }
  cudaSurfaceObject_t surface() const { return surface_.id; }

 private:
  template <auto kDestroy>
  struct Object {
    unsigned long long id = 0;

    Object() = default;
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;
    ~Object() {
      if (id != 0) kDestroy(id);
    }
  };

  std::unique_ptr<cudaArray, Releaser<cudaFreeArray>> array_;
  Object<cudaDestroyTextureObject> texture_;
  Object<cudaDestroySurfaceObject> surface_;
};

}  // namespace tomonest::cuda
