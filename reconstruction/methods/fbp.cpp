#include "reconstruction/operators/fbp.hpp"

#include "reconstruction/methods/reconstruct.hpp"

namespace tomonest {
namespace {

Outline outline_of(const Fbp& fbp) {
  const FbpSetup& setup = fbp.setup();
  const SystemGeometry& geometry = setup.geometry;
  const bool filtered = setup.settings.filter != Filter::none;
  return {
      .grid = geometry.grid,
      .target = fbp.target(),
      .field = setup.field ? &*setup.field : nullptr,
      .extends_rows = setup.filter.tails != Tails{},
      .needs_sound_scan = filtered,
      .views = views_among(geometry, {0, geometry.view_count()}, geometry.grid.box().z, kBilinearMargin),
      .shared_rows = fbp.scan().raw_rows(setup.steps, shared_rows(geometry)),
      .better_method = filtered && setup.field->has_too_few_views() ? std::optional(Method::iterative) : std::nullopt};
}

class FbpMethod : public Reconstructor {
 public:
  FbpMethod(const GridRequest& grid, Settings settings) : grid_(grid), settings_(std::move(settings)) {
    if (is_for_cpu_alone(settings_.sampling) && settings_.device == Device::automatic) settings_.device = Device::cpu;
  }

  const Outline& set_up(const PreparedScan& scan, const RunContext& context) override {
    if (fbp_ && scan.is_copy_of(fbp_->scan())) {
      fbp_->switch_to(scan);
      return outline_;
    }
    scan.require_usable();
    if (fbp_ && fbp_->switch_to(scan, context.observer)) {
      for (const std::string& warning : warnings_) context.observer.warn(warning);
      outline_.extends_rows = fbp_->setup().filter.tails != Tails{};
    } else {
      start_again(scan, context);
    }
    return outline_;
  }

  Plan plan(VolumeSink& sink, const Assignment& assignment, Cluster& cluster) const override {
    const Plan own = fbp_->plan(sink, assignment);
    // Processes may have different amounts of free memory, and must cut the same slabs.
    Assignment agreed = assignment;
    agreed.depth = own.depth;
    for (const std::string& other : cluster.exchange(std::to_string(own.depth)))
      agreed.depth = std::min<Index>(agreed.depth, std::stoll(other));
    return agreed.depth == own.depth ? own : fbp_->plan(sink, agreed);
  }

  std::optional<Plan> plan_if_it_fits(VolumeSink& sink, const Assignment& assignment) const override {
    return fbp_->plan_if_it_fits(sink, assignment);
  }

  Solution run(VolumeSink& sink, const RunContext& context) override {
    Observer watching = context.observer;
    watching.on_progress = [&](double share) {
      context.observer.progress(share);
      if (share == 1 && context.on_read) context.on_read();
    };
    if (context.plan == nullptr) return {.tally = fbp_->apply(sink, watching)};
    Plan own = *context.plan;
    const std::vector<Range> all = std::exchange(own.slabs, {});
    for (std::size_t i = context.cluster.rank(); i < all.size(); i += context.cluster.size())
      own.slabs.push_back(all[i]);
    return {.tally = fbp_->apply(sink, own, watching)};
  }

  Memory kept_bytes() const override { return fbp_ ? fbp_->kept_bytes() : Memory{}; }

 private:
  void start_again(const PreparedScan& scan, const RunContext& context) {
    fbp_.reset();
    warnings_.clear();
    Observer noting = context.observer;
    noting.on_warning = [&](const std::string& warning) { context.observer.warn(warnings_.emplace_back(warning)); };
    FbpSetup setup = set_up_fbp(scan, grid_, settings_, noting);
    const Target target = choose_devices(settings_, noting, context.cluster.local_rank());
    fbp_ = std::make_unique<Fbp>(scan, std::move(setup), target, noting);
    outline_ = outline_of(*fbp_);
  }

  GridRequest grid_;
  Settings settings_;
  std::unique_ptr<Fbp> fbp_;
  Outline outline_;
  /// Of the set-up. They hold for each scan that it serves.
  std::vector<std::string> warnings_;
};

}  // namespace

std::unique_ptr<Reconstructor> make_fbp(const GridRequest& grid, const Settings& settings) {
  return std::make_unique<FbpMethod>(grid, settings);
}

}  // namespace tomonest
