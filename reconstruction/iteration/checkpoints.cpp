#include "reconstruction/iteration/checkpoints.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tomonest {
namespace {

/// Between two saves, a run works this many times as long as a save takes, but need not wait for more than a minute.
constexpr double kWorkPerSave = 5;
constexpr double kLongestWait = 60;
/// A fast disk's, until a save has been timed.
constexpr double kBytesPerSecond = 1e9;
/// The saved numbers are the set, the count of passes, these for each pass, and the solver's.
constexpr Index kPassNumbers = 4;

}  // namespace

Checkpoints::Checkpoints(WorkFolder* folder, Team& team, Cluster& cluster, int lanes)
    : folder_(folder), team_(team), cluster_(cluster), lanes_(lanes) {
  if (folder != nullptr) saved_ = folder->saved_numbers();
}

void Checkpoints::transfer(const Solver& solver, bool saves) {
  team_.meet();
  int number = 0;
  for (const auto& [store, holds] : solver.kept()) {
    const Box& box = store.box();
    const std::shared_ptr<Storage> file = folder_->open(fmt::format("checkpoint-{}-{}", set_, number++), box.count());
    const Store saved({box.x.size(), box.y.size(), box.z.size()}, file);
    copy(saves ? store : saved, saves ? saved : store, team_.own_share(box, holds), lanes_);
    if (saves) file->sync();
  }
  team_.meet();
}

std::vector<Iteration> Checkpoints::resume(Solver& solver) {
  set_ = static_cast<int>(saved_.at(0));
  std::vector<Iteration> history(static_cast<std::size_t>(saved_.at(1)));
  std::span<const double> rest = std::span(saved_).subspan(2);
  if (rest.size() != history.size() * kPassNumbers + solver.numbers().size())
    throw MachineError("the solver's checkpoint is damaged; run without --resume to start again");
  for (Index pass = 0; pass < std::ssize(history); ++pass, rest = rest.subspan(kPassNumbers)) {
    history[pass] = {.pass = pass + 1,
                     .residual = rest[0],
                     .cost = rest[1],
                     .change = rest[2],
                     .subsets = static_cast<Index>(rest[3])};
  }
  solver.resume(rest);
  transfer(solver, false);
  return history;
}

void Checkpoints::offer(const Solver& solver, const std::vector<Iteration>& history) {
  if (folder_ == nullptr || !folder_->lasts()) return;
  double bytes = 0;
  for (const Solver::Kept& kept : solver.kept()) bytes += static_cast<double>(kept.store.box().count() * kFloatBytes);
  const double expected = save_seconds_ < 0 ? bytes / kBytesPerSecond : save_seconds_;
  const bool due = since_saved_.seconds() >= std::min(kWorkPerSave * expected, kLongestWait);
  if (cluster_.exchange(due ? "due" : "")[0].empty()) return;

  const Stopwatch watch;
  set_ = 1 - set_;
  transfer(solver, true);
  std::vector numbers{static_cast<double>(set_), static_cast<double>(history.size())};
  for (const Iteration& pass : history)
    numbers.insert(numbers.end(), {pass.residual, pass.cost, pass.change, static_cast<double>(pass.subsets)});
  for (const double number : solver.numbers()) numbers.push_back(number);
  if (cluster_.rank() == 0) folder_->save_numbers(numbers);
  save_seconds_ = watch.seconds();
  since_saved_ = {};
}

}  // namespace tomonest
