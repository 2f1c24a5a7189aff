#include <fmt/format.h>

#include "reconstruction/projectors/offer.hpp"
#include "reconstruction/projectors/strips/backprojector.hpp"
#include "reconstruction/projectors/strips/pair.hpp"
#include "reconstruction/projectors/texture/sizes.hpp"

namespace tomonest::strips {
namespace {

/// Empty if all of the target's GPUs have the instructions.
std::string why_too_old(const Target& target) {
  for (int worker = 0; worker < target.workers(); ++worker) {
    const int own = target.info(worker).architecture;
    if (own < kFirstArchitecture)
      return fmt::format("strips need a GPU of sm_{} or later, and this is sm_{}", kFirstArchitecture, own);
  }
  return "";
}

/// For a Plan or a PairPlan. Returns the objection to it, after refusing or warning if strips are wanted by name.
template <class AnyPlan>
std::string judge(const AnyPlan& plan, const ProjectorNeeds& needs) {
  if (needs.is_named() && !plan.usable) {
    throw InputError("reconstruction.sampling",
                     fmt::format("sampling: strips cannot serve this geometry ({}); use auto or {}", plan.inaccuracy,
                                 needs.rays != nullptr ? "exact" : "bilinear"));
  }
  if (plan.inaccuracy.empty()) return "";
  if (needs.is_named()) needs.observer.warn("sampling: strips is less accurate than exact here: " + plan.inaccuracy);
  return "strips would be less accurate: " + plan.inaccuracy;
}

/// Over the whole volume, so that no budget changes the answer.
bool is_faster(const Offer& own, const Offer& rival, const SystemGeometry& geometry, Index margin,
               const Target& target) {
  const Capacity whole{.views = std::min<Index>(geometry.view_count(), cuda::kViewChunk),
                       .rows = footprint_of(geometry, geometry.grid.box().z, margin).rows,
                       .slices = geometry.grid.size[2]};
  for (int worker = 0; worker < target.workers(); ++worker) {
    if (own.make(target.info(worker))->seconds(whole) >= rival.make(target.info(worker))->seconds(whole)) return false;
  }
  return true;
}

}  // namespace

/// Interpolates on tensor cores, from strips of upright views.
std::optional<Offer> offer_strips(const ProjectorNeeds& needs, const Target& target, const Offer* rival) {
  const bool by_blocks = needs.launch.kernel == Kernel::blocks;
  if (by_blocks && !needs.is_named()) return std::nullopt;
  if (needs.in_float32 && !needs.is_named()) return Offer{.objection = "strips round to half floats"};
  if (const std::string why = why_too_old(target); !why.empty()) {
    if (needs.is_named()) throw MachineError("sampling: " + why + "; use auto");
    return Offer{.objection = why};
  }
  if (by_blocks) {
    throw InputError("reconstruction.sampling",
                     "sampling: strips needs kernel: tiles or flat, because a block is smaller than a matrix product");
  }

  if (needs.rays != nullptr) {
    const auto plan = std::make_shared<const PairPlan>(pair_plan_for(*needs.rays));
    return Offer{.make = [=](const DeviceInfo& device) { return strips::make_pair(plan, needs, device); },
                 .objection = judge(*plan, needs)};
  }
  const auto plan = std::make_shared<const Plan>(plan_for(needs.geometry, target.shared_bytes));
  Offer offer{.make =
                  [=](const DeviceInfo& device) {
                    return std::make_unique<Backprojector>(needs.geometry, plan, needs, device);
                  },
              .objection = judge(*plan, needs)};
  if (offer.objection.empty() && rival != nullptr && !is_faster(offer, *rival, needs.geometry, plan->margin, target))
    offer.objection = "strips would be slower for this volume on this GPU";
  return offer;
}

}  // namespace tomonest::strips
