
#include <fmt/format.h>

#include "reconstruction/methods/iterative/steps.hpp"
#include "reconstruction/projectors/chooser.hpp"

namespace tomonest {
namespace {

void check_settings(const Settings& settings, const SolverTraits& traits) {
  if (!(settings.strength > 0 && settings.strength <= kMostStrength))
    throw InputError("reconstruction.strength", fmt::format("strength must be above 0 and at most {}", kMostStrength));
  if (settings.passes && (*settings.passes < 1 || *settings.passes > kMostPasses))
    throw InputError("reconstruction.passes", fmt::format("passes must be from 1 to {}, or auto", kMostPasses));
  if (settings.upper_per_mm && !(*settings.upper_per_mm > 0))
    throw InputError("reconstruction.upper_per_mm", "upper_per_mm must be above 0");
  if (settings.upper_per_mm && !traits.bounded)
    throw InputError("reconstruction.upper_per_mm", "cgls can keep no bound; choose iterative or sirt");
  if (settings.knowledge && settings.knowledge->prior && !traits.regularised)
    throw InputError("a prior takes the place of the penalty, which only the method iterative has");
}

class IterativeMethod : public Reconstructor {
 public:
  IterativeMethod(SolverTraits traits, const GridRequest& grid, Settings settings)
      : traits_(std::move(traits)), grid_(grid), settings_(std::move(settings)) {}

  const Outline& set_up(const PreparedScan& scan, const RunContext& context) override {
    observer_ = context.observer;
    if (setup_ && scan.is_copy_of(setup_->scan)) {
      setup_->scan = scan;
      return outline_;
    }
    // Rays with no weight come with no value, and may be most.
    if (!settings_.knowledge || !settings_.knowledge->weights) scan.require_usable();
    setup_.reset();
    auto setup = std::make_unique<IterativeSetup>(set_up_iterative(scan, grid_, settings_, traits_, observer_));
    outline_ = {.grid = setup->wanted.grid,
                .target = choose_devices(settings_, observer_, context.cluster.local_rank()),
                .field = setup->field ? &*setup->field : nullptr,
                .extends_rows = setup->tails != Tails{},
                .needs_sound_scan = setup->field.has_value(),
                .views = {0, setup->wanted.view_count()},
                .shared_rows = scan.raw_rows(setup->steps, shared_rows(setup->wanted)),
                .solver_grid = setup->domain.grid};
    choose_pair(*setup, settings_.sampling, outline_.target);
    if (setup->surroundings) {
      // Strips may not serve the coarse grid. The resolved config, which names the sampling, must choose alike.
      Target target = outline_.target;
      choose_pair(*setup->surroundings, target.sampling == Sampling::exact ? Sampling::exact : Sampling::automatic,
                  target);
    }
    setup_ = std::move(setup);
    return outline_;
  }

  Plan plan(VolumeSink& sink, const Assignment& assignment, Cluster& cluster) const override {
    Plan plan = plan_iterative(*setup_, outline_.target, sink, assignment);
    const std::vector<std::string> devices = cluster.exchange(std::to_string(plan.target.workers()));
    if (std::ranges::count(devices, devices[0]) != std::ssize(devices))
      throw InputError("reconstruction.device", "a solver's processes must each have the same number of GPUs");
    return plan;
  }

  Solution run(VolumeSink& sink, const RunContext& context) override {
    observer_ = context.observer;
    const Plan own = context.plan != nullptr ? *context.plan : plan(sink, {}, context.cluster);
    return run_iterative(*setup_, own, sink, context);
  }

 private:
  void choose_pair(IterativeSetup& setup, Sampling sampling, Target& target) const {
    const ProjectorNeeds needs{.geometry = setup.geometry.system,
                               .rays = &setup.geometry,
                               .sampling = sampling,
                               .launch = settings_.launch,
                               .observer = observer_};
    setup.make_projector = choose_projector(needs, target);
  }

  SolverTraits traits_;
  GridRequest grid_;
  Settings settings_;
  /// That of the call under way. The projectors refer to it.
  Observer observer_;
  std::unique_ptr<IterativeSetup> setup_;
  Outline outline_;
};

}  // namespace

std::unique_ptr<Reconstructor> make_iterative(SolverTraits traits, const GridRequest& grid, const Settings& settings) {
  check_settings(settings, traits);
  return std::make_unique<IterativeMethod>(std::move(traits), grid, settings);
}

}  // namespace tomonest
