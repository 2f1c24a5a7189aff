
#include <fmt/format.h>

#include "reconstruction/methods/iterative/change.hpp"
#include "reconstruction/methods/iterative/checkpoints.hpp"
#include "reconstruction/methods/iterative/known.hpp"
#include "reconstruction/methods/iterative/progress.hpp"
#include "reconstruction/methods/iterative/steps.hpp"
#include "reconstruction/methods/solvers/suggestions.hpp"

namespace tomonest {
namespace {

/// Noise in air is as often negative as positive, and a sample only adds to the positive.
void require_attenuation(const std::vector<float>& line_integrals) {
  constexpr double kMostNegative = 2;
  double negative = 0;
  double positive = 0;
  for (const float value : line_integrals) {
    if (std::isfinite(value)) (value < 0 ? negative : positive) += std::abs(value);
  }
  if (negative <= kMostNegative * positive) return;
  throw InputError("projections.values",
                   "the line integrals are mostly negative, so a solver that allows no negative voxel has nothing to "
                   "fit. Check their sign and the flats, or set reconstruction.nonnegative: false");
}

/// What a region's solver takes from that of its surroundings.
struct Surroundings {
  Store projections;
  JoinedColumns joined;
  std::optional<double> edge;
};

class Run {
 public:
  Run(const IterativeSetup& setup, const Plan& plan, const RunContext& context, const Surroundings& surroundings = {})
      : setup_(setup),
        plan_(plan),
        context_(context),
        observer_(context.observer),
        transform_(setup.geometry, setup.make_projector, plan, context.cluster, context.folder),
        devices_(transform_.devices()),
        checkpoints_(setup.is_coarse() ? nullptr : context.folder, setup.kept(), devices_, context.cluster,
                     plan.readers, observer_),
        progress_(setup.traits, setup.settings.passes, std::ssize(setup.groups), observer_),
        problem_{.devices = devices_,
                 .transform = transform_,
                 .geometry = setup.geometry,
                 .settings = setup.settings,
                 .groups = setup.groups,
                 .wanted_slices = setup.domain.wanted_slices,
                 .measured = devices_.make_store("measured"),
                 .support = setup.known.has_support() ? devices_.make_store("support") : Store(),
                 .volume = devices_.make_store("volume"),
                 .surroundings = surroundings.projections,
                 .joined = surroundings.joined,
                 .edge = surroundings.edge,
                 .on_group = [this] { progress_.count_group(); }} {}

  /// The views, and the start. It comes before the other Stores are made, and has their room.
  void load() {
    solution_.tally.repaired_pixels = read(setup_.steps);
    if (setup_.settings.nonnegative && setup_.traits.bounded) require_attenuation(sample_views(problem_));
    const bool needs_own_start = compare_known_with_views();
    if (!checkpoints_.exist()) {
      if (needs_own_start) fill_start();
      if (setup_.known.start) put_start(setup_, problem_, needs_own_start);
    }
    if (setup_.steps.shadow) {
      // The start is made from bridges across the metal's shadow, but they are no measurements.
      Preparation unbridged = setup_.steps;
      unbridged.prior.reset();
      unbridged.bridge.reset();
      read(unbridged);
    }
    if (context_.on_read) context_.on_read();
  }

  void solve() {
    if (setup_.settings.weights == Weights::counts) problem_.trusted = suggest_trusted(problem_);
    if (setup_.known.weights) {
      problem_.weights = devices_.make_store("weights");
      load_weights(setup_, devices_, problem_.weights, plan_.bytes - held() - plan_.store("weights").bytes, observer_);
    }
    if (setup_.known.prior) problem_.prior = [this] { denoiser_.apply(problem_); };
    problem_.lacks_wedge = setup_.domain.lacks_wedge;
    problem_.residual = devices_.make_store("residual");
    state_.stores["volume"] = problem_.volume;
    for (const SolverTraits::Array& array : setup_.traits.arrays) {
      if (plan_.has_store(array.name)) state_.stores[array.name] = devices_.make_store(array.name);
    }
    const std::unique_ptr<Solver> solver = setup_.traits.make(problem_, state_);
    if (checkpoints_.exist()) {
      solution_.history = checkpoints_.resume(state_);
    } else {
      solver->start();
    }
    solution_.resumed_passes = std::ssize(solution_.history);
    iterate(*solver);
    solution_.penalty = solver->penalty();
    // The start and the penalty have put values where nothing was measured.
    if (!setup_.domain.has_gaps) solver->clear_unmet();
    solution_.tally.child_grids = transform_.child_grids();
  }

  Solution write(VolumeSink& sink) {
    const Stopwatch watch;
    write_share(setup_, devices_, problem_.volume, sink, observer_);
    solution_.tally.write_seconds = watch.seconds();
    return solution_;
  }

  /// In the place of `write`, for a coarse setup.
  Surroundings project_surroundings() {
    const Store projections = devices_.make_store("surroundings");
    devices_.on_volumes(Clear{setup_.hollow}, {problem_.volume});
    transform_.forward(problem_.volume, projections, projections.box().z);
    transform_.verify();
    devices_.wait();
    return {.projections = projections, .joined = setup_.joined, .edge = solution_.penalty.delta};
  }

 private:
  /// Until the solver is made.
  Memory held() const {
    Memory held{.host = setup_.bytes()};
    held += plan_.store("volume").bytes;
    held += plan_.store("measured").bytes;
    if (setup_.known.has_support()) held += plan_.store("support").bytes;
    if (plan_.surroundings) held += plan_.surroundings->store("surroundings").bytes;
    return held;
  }

  Index read(const Preparation& steps) {
    const Stopwatch watch;
    const Index repaired =
        load_views(setup_, setup_.scan, steps, devices_, problem_.measured, plan_.bytes - held(), observer_);
    solution_.tally.read_seconds += watch.seconds();
    return repaired;
  }

  /// Fills the support. Returns false if the user's start holds all of the object.
  bool compare_known_with_views() {
    const Knowledge& known = setup_.known;
    if (!known.has_support() && !known.start) return true;
    // FBP needs the room of a transform's buffers, so this one ends before it.
    Transform transform(setup_.geometry, setup_.make_projector, plan_, context_.cluster, context_.folder);
    const Problem problem{.devices = transform.devices(),
                          .transform = transform,
                          .geometry = setup_.geometry,
                          .settings = setup_.settings,
                          .groups = setup_.groups,
                          .measured = problem_.measured,
                          .support = problem_.support,
                          .volume = problem_.volume,
                          .residual = devices_.make_store("residual")};
    if (known.has_support()) fill_support(setup_, problem, observer_);
    const bool shows_more = !known.start || shows_more_than(*known.start, problem);
    transform.verify();
    transform.devices().wait();
    return shows_more;
  }

  /// It comes before the other Stores are made, so that FBP has their room.
  void fill_start() {
    const Stopwatch watch;
    // No measurement corrects a voxel beside metal from all sides, so every solver needs a start there.
    if (!(setup_.traits.regularised || setup_.steps.shadow) || !setup_.field) {
      devices_.on_volumes(Fill{}, {problem_.volume});
      return;
    }
    reconstruct_start(setup_, devices_, problem_.measured, problem_.volume, held(), observer_);
    // The coarse voxels around a region reach into its rim.
    if (setup_.surroundings) devices_.on_volumes(Clear{.box = setup_.hollow, .around = true}, {problem_.volume});
    solution_.tally.backproject_seconds = watch.seconds();
  }

  void iterate(Solver& solver) {
    std::vector<Iteration>& history = solution_.history;
    // Morozov's principle: a volume that fits the views better than the true one would has fitted their noise.
    const double noise_residual = setup_.traits.fits_noise ? noise_in(problem_).residual : 0;
    ChangeMeter meter(problem_);
    const Stopwatch watch;
    bool goes_on = progress_.goes_on(history);
    while (goes_on) {
      Iteration& done = history.emplace_back(solver.pass());
      transform_.verify();
      done.pass = std::ssize(history);
      if (!std::isfinite(done.cost)) {
        throw InputError(
            fmt::format("pass {} of the solver gave values that are not finite; check the line integrals "
                        "and the geometry's lengths for absurd sizes",
                        done.pass));
      }
      const VolumeChange change =
          problem_.prior ? VolumeChange{denoiser_.change(), denoiser_.change()} : meter.measure();
      done.change = change.voxels;
      const bool still = change.voxels < setup_.traits.settled;
      done.settled = !solver.reconsider(still) &&
                     ((still && change.means < setup_.traits.settled_means) || done.residual < noise_residual);
      const auto write_all = [&](VolumeSink& sink) {
        write_output(problem_.volume, setup_.domain.grid, setup_.wanted, setup_.wanted.grid.box().z, sink,
                     plan_.writers, observer_);
      };
      if (context_.on_iteration && !context_.on_iteration(done, write_all)) break;
      goes_on = progress_.goes_on(history);
      if (goes_on) checkpoints_.offer(state_, history);
    }
    solution_.pass_seconds = watch.seconds();
    solution_.settled = history.back().settled;
  }

  const IterativeSetup& setup_;
  const Plan& plan_;
  const RunContext& context_;
  const Observer& observer_;
  Transform transform_;
  DeviceGroup& devices_;
  Checkpoints checkpoints_;
  Progress progress_;
  SolverState state_;
  Problem problem_;
  Denoiser denoiser_{setup_, observer_};
  Solution solution_;
};

/// It shows no progress, and keeps no checkpoint: a run that resumes solves them again.
Surroundings solve_surroundings(const IterativeSetup& setup, const Plan& plan, const RunContext& context) {
  if (context.observer.on_status) context.observer.on_status("the surroundings");
  const RunContext quiet{
      .observer = {.should_stop = context.observer.should_stop}, .folder = context.folder, .cluster = context.cluster};
  Run run(setup, plan, quiet);
  run.load();
  run.solve();
  return run.project_surroundings();
}

}  // namespace

Solution run_iterative(const IterativeSetup& setup, const Plan& plan, VolumeSink& sink, const RunContext& context) {
  Run run(setup, plan, context,
          setup.surroundings ? solve_surroundings(*setup.surroundings, *plan.surroundings, context) : Surroundings{});
  run.load();
  run.solve();
  return run.write(sink);
}

}  // namespace tomonest
