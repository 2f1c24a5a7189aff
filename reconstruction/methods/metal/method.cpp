#include <fmt/format.h>

#include "reconstruction/methods/metal/model.hpp"
#include "reconstruction/methods/metal/restoring_sink.hpp"
#include "reconstruction/methods/reconstruct.hpp"

namespace tomonest {
namespace {

/// Gives a method the scan without its metal, and puts that back into the volume.
class MetalMethod : public Reconstructor {
 public:
  MetalMethod(std::unique_ptr<Reconstructor> method, const GridRequest& grid, Settings settings)
      : method_(std::move(method)), grid_(grid), settings_(std::move(settings)) {}

  const Outline& set_up(const PreparedScan& scan, const RunContext& context) override {
    if (!scan_ || !scan.is_copy_of(*scan_)) {
      scan_.reset();
      found_.reset();
      if (scan.corrections().metal_per_mm == 0) return method_->set_up(scan, context);
      find(scan, context);
      scan_ = scan;
    }
    return method_->set_up(found_ ? scan.without(found_->model) : scan, context);
  }

  Plan plan(VolumeSink& sink, const Assignment& assignment, Cluster& cluster) const override {
    if (!found_) return method_->plan(sink, assignment, cluster);
    RestoringSink restoring(sink, wanted_, found_->voxels);
    return method_->plan(restoring, assignment, cluster);
  }

  std::optional<Plan> plan_if_it_fits(VolumeSink& sink, const Assignment& assignment) const override {
    if (!found_) return method_->plan_if_it_fits(sink, assignment);
    // The range of a slab on its device would leave the metal out.
    if (sink.needs_range()) return std::nullopt;
    RestoringSink restoring(sink, wanted_, found_->voxels);
    return method_->plan_if_it_fits(restoring, assignment);
  }

  Solution run(VolumeSink& sink, const RunContext& context) override {
    if (!found_) return method_->run(sink, context);
    RunContext own = context;
    if (context.on_iteration) {
      own.on_iteration = [&](const Iteration& done, const std::function<void(VolumeSink&)>& write) {
        return context.on_iteration(done, [&](VolumeSink& other) {
          RestoringSink restoring(other, wanted_, found_->voxels);
          write(restoring);
        });
      };
    }
    RestoringSink restoring(sink, wanted_, found_->voxels);
    return method_->run(restoring, own);
  }

  Memory kept_bytes() const override { return method_->kept_bytes(); }

 private:
  void find(const PreparedScan& scan, const RunContext& context) {
    const Corrections& corrections = scan.corrections();
    if (!has_orbit(scan.full(), corrections) || (settings_.method == Method::fbp && settings_.filter == Filter::none))
      throw InputError("corrections.metal",
                       "metal is found by FBP, which needs a filter, and views on a circle or a helix");
    scan.require_usable();
    const Redundancy redundancy = redundancy_for(scan.full(), corrections, settings_);
    const FieldOfView whole = field_of_view(scan.full(), corrections, {}, redundancy);
    const FieldOfView wanted = field_of_view(scan.full(), corrections, grid_, redundancy);
    const Observer quiet{.should_stop = context.observer.should_stop};
    const MetalSearch search{.settings = metal_settings(settings_, whole),
                             .target = choose_devices(settings_, quiet, context.cluster.local_rank()),
                             .assignment = {.local_processes = context.cluster.local_size()},
                             .observer = quiet};
    FoundMetal found = find_metal(scan, whole, metal_grid(whole, wanted.grid), corrections.metal_per_mm, search);
    if (found.is_mostly_metal()) {
      context.observer.warn(
          fmt::format("with corrections.metal: {:.4g}, the sample is mostly metal, so its rays are "
                      "kept. beam_hardening is the cure for such a sample",
                      corrections.metal_per_mm));
    }
    if (!found.model.mask) return;
    found_ = std::move(found);
    wanted_ = system_in(wanted, wanted.scan, settings_.mask);
  }

  std::unique_ptr<Reconstructor> method_;
  GridRequest grid_;
  Settings settings_;
  /// The last one that had a threshold, and its metal if that is to be cured.
  std::optional<PreparedScan> scan_;
  std::optional<FoundMetal> found_;
  SystemGeometry wanted_;
};

}  // namespace

std::unique_ptr<Reconstructor> with_metal(std::unique_ptr<Reconstructor> method, const GridRequest& grid,
                                          const Settings& settings) {
  return std::make_unique<MetalMethod>(std::move(method), grid, settings);
}

}  // namespace tomonest
