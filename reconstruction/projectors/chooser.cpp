#include "reconstruction/projectors/chooser.hpp"

#include <array>

#include "reconstruction/projectors/gridding/spokes.hpp"
#include "reconstruction/projectors/packed/packing.hpp"
#include "reconstruction/projectors/strips/plan.hpp"

namespace tomonest {

// Each is defined in its sampling's folder. docs/sampling.md compares them.
namespace cpu {
MakeOffer offer_exact, offer_upright;
}
namespace gridding {
MakeOffer offer_gridding;
}
namespace cuda {
MakeOffer offer_joseph, offer_exact, offer_bilinear, offer_packed;
}
namespace strips {
MakeOffer offer_strips;
}

namespace {

struct Candidate {
  Sampling sampling;
  Device device;
  MakeOffer* offer;
};

/// From the slowest to the fastest. `auto` takes the last that has no objection.
constexpr std::array kCandidates{
    Candidate{Sampling::exact, Device::cpu, cpu::offer_exact},
    Candidate{Sampling::upright, Device::cpu, cpu::offer_upright},
    Candidate{Sampling::gridding, Device::cpu, gridding::offer_gridding},
#ifdef TOMONEST_HAS_CUDA
    Candidate{Sampling::exact, Device::cuda, cuda::offer_joseph},
    Candidate{Sampling::exact, Device::cuda, cuda::offer_exact},
    Candidate{Sampling::bilinear, Device::cuda, cuda::offer_bilinear},
    Candidate{Sampling::packed, Device::cuda, cuda::offer_packed},
    Candidate{Sampling::strips, Device::cuda, strips::offer_strips},
#endif
};

std::optional<Offer> best_offer(const ProjectorNeeds& needs, Target& target) {
  std::optional<Offer> best;
  std::string& note = target.sampling_note;
  note.clear();
  for (const auto& [sampling, device, make_offer] : kCandidates) {
    if (device != target.device || (needs.is_named() && sampling != needs.sampling)) continue;
    std::optional<Offer> offer = make_offer(needs, target, best ? &*best : nullptr);
    if (!offer) continue;
    if (needs.is_named() || offer->objection.empty()) {
      best = std::move(offer);
      target.sampling = sampling;
      note.clear();
    } else {
      note = offer->objection + (note.empty() ? "" : "; ") + note;
    }
  }
  return best;
}

}  // namespace

ProjectorMaker choose_projector(ProjectorNeeds needs, Target& target) {
  needs.launch = target.launch_for(needs.rays != nullptr ? repeatable(needs.launch) : needs.launch);
  if (std::optional<Offer> offer = best_offer(needs, target)) return std::move(offer->make);
  // `choose_devices` has warned of a sampling for the other kind of device.
  if ((target.device == Device::cpu) == is_for_cpu_alone(needs.sampling))
    needs.observer.warn("sampling: " + name_of(needs.sampling) + " has no forward projection, so auto is used");
  needs.sampling = Sampling::automatic;
  return best_offer(needs, target).value().make;
}

Index widest_margin(const SystemGeometry& geometry, Device device) {
  return std::max({kPackedMargin, device == Device::cuda ? 0 : gridding::margin_of(geometry),
                   device == Device::cpu ? 0 : strips::most_margin(geometry)});
}

Launch repeatable(Launch launch) {
  if (launch.kernel == Kernel::blocks) launch.kernel = Kernel::tiles;
  launch.writes = Writes::partitioned;
  return launch;
}

}  // namespace tomonest
