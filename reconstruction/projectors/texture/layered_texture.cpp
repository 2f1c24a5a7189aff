#include "reconstruction/projectors/texture/layered_texture.hpp"

#include <fmt/format.h>

#include "reconstruction/core/error.hpp"

namespace tomonest::cuda {

LayeredTexture::LayeredTexture(bool packed, Index columns, Index rows, Index layers) {
  constexpr Index kMaxTexels = 32768;
  if (columns > kMaxTexels || rows > kMaxTexels) {
    throw InputError("projections.binning",
                     fmt::format("a filtered view of {} x {} is past the GPU's limit of {} a side; bin, or use the CPU",
                                 columns, rows, kMaxTexels));
  }
  const cudaChannelFormatDesc format = packed ? cudaCreateChannelDescHalf4() : cudaCreateChannelDesc<float>();
  cudaArray_t array = nullptr;
  check(cudaMalloc3DArray(&array, &format, make_cudaExtent(columns, rows, layers),
                          cudaArrayLayered | cudaArraySurfaceLoadStore),
        fmt::format("allocating GPU memory for a texture of {} x {} x {}", columns, rows, layers));
  array_.reset(array);

  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array;
  cudaTextureDesc sampler{};
  sampler.addressMode[0] = sampler.addressMode[1] = cudaAddressModeBorder;
  sampler.filterMode = cudaFilterModeLinear;
  check(cudaCreateTextureObject(&texture_.id, &resource, &sampler, nullptr), "creating a texture");
  check(cudaCreateSurfaceObject(&surface_.id, &resource), "creating a surface");
}

}  // namespace tomonest::cuda
