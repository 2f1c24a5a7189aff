#pragma once

#include <optional>

#include "reconstruction/views/correction/calibration.hpp"
#include "reconstruction/views/correction/hardening.hpp"
#include "reconstruction/views/correction/phase_retrieval.hpp"
#include "reconstruction/views/correction/row_crop.hpp"
#include "reconstruction/views/correction/stripes.hpp"
#include "reconstruction/views/filtering/orbit_derivative.hpp"
#include "reconstruction/views/filtering/rebinning.hpp"
#include "reconstruction/views/filtering/voxel_mean.hpp"
#include "reconstruction/views/interior/trimming.hpp"
#include "reconstruction/views/metal/bridge.hpp"
#include "reconstruction/views/metal/shadow.hpp"

namespace tomonest {

/// The steps between a Calibration and the row filter, for the scans that need any. Each becomes a ViewStage.
///
/// A step has a ViewStage's `columns`, `rows_needed` and `neighbours`, and the `bytes` of its tables. Its `rule` makes
/// one pixel, on either device, from tables that lie where `place` puts them, as for Calibration::rules. A step
/// that linear FBP may need takes any views that are read like FloatViews, and tells its `columns_needed` too.
struct Preparation {
  /// The PreparedScan's own, or null.
  const Stripes* stripes = nullptr;
  std::optional<PhaseRetrieval> phase;
  std::optional<RowCrop> crop;
  std::optional<Rebinning> rebinning;
  std::optional<Trimming> trimming;
  std::optional<MetalShadow> shadow;
  /// Without these two, the shadow stays NaN.
  std::optional<PriorViews> prior;
  std::optional<Bridge> bridge;
  std::optional<OrbitDerivative> derivative;
  std::optional<VoxelMean> voxel_mean;
  /// It leaves the last step's views as they are, for the row filter.
  Calibration plain;
  /// For a solver. Both devices then round the logarithm alike. With no steps, which could not take that, a pixel with
  /// no usable value becomes NaN and is not repaired.
  bool to_fit = false;

  /// Calls use(step) for each, in order. They start from line integrals that `calibration` has not hardened.
  template <class Use>
  void for_each_step(const Calibration& calibration, const Use& use) const {
    if (stripes != nullptr) use(*stripes);
    if (phase) use(*phase);
    if (crop) use(*crop);
    if (calibration.layout.terms > 0) use(Hardening{calibration.layout});
    if (rebinning) use(*rebinning);
    if (trimming) use(*trimming);
    if (shadow) use(*shadow);
    if (prior) use(*prior);
    if (bridge) use(*bridge);
    if (derivative) use(*derivative);
    if (voxel_mean) use(*voxel_mean);
  }

  /// The row filter then does all in one pass.
  bool empty() const { return stripes == nullptr && !phase && !rebinning && !trimming && !shadow && !voxel_mean; }

  Index bytes() const;
  /// The binned rows from which the steps make `rows`.
  Range rows_needed(Range rows) const;
};

}  // namespace tomonest
