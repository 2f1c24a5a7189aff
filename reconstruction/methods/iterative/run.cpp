
#include <fmt/format.h>

#include "reconstruction/methods/iterative/checkpoints.hpp"
#include "reconstruction/methods/iterative/progress.hpp"
#include "reconstruction/methods/iterative/steps.hpp"
#include "reconstruction/methods/solvers/suggestions.hpp"

namespace tomonest {
namespace {

double change_between(const std::vector<float>& before, const std::vector<float>& after) {
  double changed = 0;
  double whole = 0;
  for (std::size_t i = 0; i < after.size(); ++i) {
    changed += std::pow(double{after[i]} - before[i], 2);
    whole += std::pow(double{after[i]}, 2);
  }
  return whole > 0 ? rms_ratio(changed, whole) : 0;
}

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

class Run {
 public:
  Run(const IterativeSetup& setup, const Plan& plan, const RunContext& context)
      : setup_(setup),
        plan_(plan),
        context_(context),
        observer_(context.observer),
        transform_(setup.geometry, setup.make_projector, plan, context.cluster, context.folder),
        devices_(transform_.devices()),
        checkpoints_(context.folder, setup.kept(), devices_, context.cluster, plan.readers, observer_),
        progress_(setup.traits, setup.settings.passes, std::ssize(setup.groups), observer_),
        problem_{.devices = devices_,
                 .transform = transform_,
                 .geometry = setup.geometry,
                 .settings = setup.settings,
                 .groups = setup.groups,
                 .wanted_slices = setup.domain.wanted_slices,
                 .measured = devices_.make_store("measured"),
                 .volume = devices_.make_store("volume"),
                 .on_group = [this] { progress_.count_group(); }} {}

  /// The views, and the start. It comes before the other Stores are made, and has their room.
  void load() {
    solution_.tally.repaired_pixels = read(setup_.steps);
    if (setup_.settings.nonnegative && setup_.traits.bounded)
      require_attenuation(sample_rows(problem_.measured, problem_.measured.box().z));
    if (!checkpoints_.exist()) fill_start();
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
    if (setup_.settings.weights == Weights::counts) problem_.trusted = suggest_trusted(problem_.measured);
    if (setup_.traits.fits_noise) progress_.stop_at(noise_in(problem_).residual);
    problem_.spare = devices_.make_store("spare");
    state_.stores["volume"] = problem_.volume;
    for (const SolverTraits::Array& array : setup_.traits.arrays)
      state_.stores[array.name] = devices_.make_store(array.name);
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
    if (const Store* support = solver->support(); support != nullptr && !setup_.domain.has_gaps)
      devices_.on_volumes(Copy{}, {problem_.volume, problem_.volume, *support});
    solution_.tally.child_grids = transform_.child_grids();
  }

  Solution write(VolumeSink& sink) {
    const Stopwatch watch;
    const Shares processes{.devices = context_.cluster.size(), .slice_step = sink.piece().z};
    const Range slices = processes.of(setup_.wanted.grid.box(), StoreKind::volume, context_.cluster.rank()).z;
    if (!slices.empty()) {
      write_slices(slices, sink);
      sink.commit(slices);
    }
    solution_.tally.write_seconds = watch.seconds();
    return solution_;
  }

 private:
  /// Until the solver is made.
  Memory held() const {
    Memory held{.host = setup_.bytes()};
    held += plan_.store("volume").bytes;
    held += plan_.store("measured").bytes;
    return held;
  }

  Index read(const Preparation& steps) {
    const Stopwatch watch;
    const Memory room{.host = plan_.bytes.host - held().host, .gpu = plan_.bytes.gpu - held().gpu};
    devices_.meet();  // no process still reads what was measured
    const Index repaired = load_views(setup_, steps, devices_, problem_.measured, room, observer_);
    devices_.meet();
    solution_.tally.read_seconds += watch.seconds();
    return repaired;
  }

  void write_slices(Range slices, VolumeSink& sink) const {
    write_output(problem_.volume, setup_.domain.grid, setup_.wanted, slices, sink, plan_.writers, observer_);
  }

  /// It comes before the other Stores are made, so that FBP has their room.
  void fill_start() {
    const Stopwatch watch;
    // No measurement corrects a voxel beside metal from all sides, so every solver needs a start there.
    if (!(setup_.traits.regularised || setup_.steps.shadow) || !setup_.field) {
      devices_.on_volumes(Fill{}, {problem_.volume});
      return;
    }
    reconstruct_start(setup_, plan_, problem_.measured, problem_.volume,
                      devices_.own_share(problem_.volume.box(), StoreKind::volume).z, held(), observer_);
    devices_.meet();
    solution_.tally.backproject_seconds = watch.seconds();
  }

  void iterate(Solver& solver) {
    std::vector<Iteration>& history = solution_.history;
    const auto sample = [&] {
      std::vector<float> rows = sample_rows(problem_.volume, problem_.wanted_slices);
      devices_.meet();  // no process changes the volume while another reads it
      return rows;
    };
    std::vector<float> before = sample();
    const Stopwatch watch;
    bool goes_on = progress_.goes_on(history);
    while (goes_on) {
      Iteration& done = history.emplace_back(solver.pass());
      done.pass = std::ssize(history);
      if (!std::isfinite(done.cost)) {
        throw InputError(
            fmt::format("pass {} of the solver gave values that are not finite; check the line integrals "
                        "and the geometry's lengths for absurd sizes",
                        done.pass));
      }
      std::vector<float> after = sample();
      done.change = change_between(before, after);
      before = std::move(after);
      const auto write_all = [&](VolumeSink& sink) { write_slices(setup_.wanted.grid.box().z, sink); };
      if (context_.on_iteration && !context_.on_iteration(done, write_all)) break;
      goes_on = progress_.goes_on(history);
      if (goes_on) checkpoints_.offer(state_, history);
    }
    solution_.pass_seconds = watch.seconds();
    solution_.settled = progress_.has_settled(history.back());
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
  Solution solution_;
};

}  // namespace

Solution run_iterative(const IterativeSetup& setup, const Plan& plan, VolumeSink& sink, const RunContext& context) {
  Run run(setup, plan, context);
  run.load();
  run.solve();
  return run.write(sink);
}

}  // namespace tomonest
