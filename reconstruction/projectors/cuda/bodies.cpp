#include "reconstruction/projectors/joseph/projector.hpp"
#include "reconstruction/projectors/packed/projector.hpp"
#include "reconstruction/projectors/strips/pair.hpp"
#include "reconstruction/projectors/strips/projector.hpp"
#include "reconstruction/projectors/texture/projector.hpp"

namespace tomonest::cuda {

std::unique_ptr<Body> make_body(Sampling sampling, const SystemGeometry& geometry, const Launch& launch,
                                const GpuShare& share) {
  switch (sampling) {
    case Sampling::strips: return make_strips_body(geometry, launch, share);
    case Sampling::packed: return make_packed_body(geometry, launch, share);
    case Sampling::bilinear: return make_bilinear_body(geometry, launch, share);
    case Sampling::exact: return make_exact_body(geometry, launch, share);
    case Sampling::automatic: break;
  }
  throw InputError("reconstruction.sampling",
                   "a GPU's sampling must be chosen before it is planned; see choose_target");
}

std::unique_ptr<ProjectorPair> make_pair(Sampling sampling, const RayGeometry& geometry, const Launch& launch,
                                         const GpuShare& share) {
  return sampling == Sampling::strips ? make_strips_pair(geometry, launch, share) : make_joseph_pair(geometry);
}

}  // namespace tomonest::cuda
