#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "reconstruction/device/target.hpp"
#include "reconstruction/geometry/ray_bundle.hpp"
#include "reconstruction/projectors/projector.hpp"

namespace tomonest {

/// What a projector is wanted for. The references must outlive the projectors.
struct ProjectorNeeds {
  const SystemGeometry& geometry;
  /// Not null if it must project too. `geometry` is then that of the rays.
  const RayGeometry* rays = nullptr;
  /// `auto` must take a projector that computes in float32 throughout.
  bool in_float32 = false;
  /// The views have been through the ramp filter.
  bool filtered = false;
  Sampling sampling = Sampling::automatic;
  Launch launch;
  /// If not null, an array like the slab in which a GPU counts each store to a voxel.
  unsigned* write_counts = nullptr;
  const Observer& observer;

  bool is_named() const { return sampling != Sampling::automatic; }
};

/// It touches no device.
using ProjectorMaker = std::function<std::unique_ptr<Projector>(const DeviceInfo&)>;

/// A sampling's answer to some needs. One that is wanted by name and cannot serve throws the cause instead.
struct Offer {
  ProjectorMaker make;
  /// Why `auto` should not take it; empty if it should.
  std::string objection;
};

/// Returns nothing if the sampling does not do this kind of job. `rival` is what `auto` has taken so far, or null.
using MakeOffer = std::optional<Offer>(const ProjectorNeeds& needs, const Target& target, const Offer* rival);

}  // namespace tomonest
