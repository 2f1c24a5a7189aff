#include "reconstruction/methods/iterative/checkpoints.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tomonest {
namespace {

/// Between two saves, a run works this many times as long as a save takes, but need not wait for more than a minute.
constexpr double kWorkPerSave = 5;
constexpr double kLongestWait = 60;
/// A fast disk's, until a save has been timed.
constexpr double kBytesPerSecond = 1e9;
/// The saved numbers are their own count, the set, the count of passes, these for each pass, and the solver's.
constexpr Index kPassNumbers = 4;

std::string file_name(int set, const StoreShape& shape) { return fmt::format("checkpoint-{}-{}", set, shape.name); }

}  // namespace

Checkpoints::Checkpoints(WorkFolder* folder, std::vector<StoreShape> kept, DeviceGroup& devices, Cluster& cluster,
                         int lanes, const Observer& observer)
    : folder_(folder), kept_(std::move(kept)), devices_(devices), cluster_(cluster), lanes_(lanes) {
  const std::vector<double> numbers = folder != nullptr ? folder->saved_numbers() : std::vector<double>();
  if (numbers.empty()) return;
  if (const std::string damaged = take_up(numbers); !damaged.empty())
    observer.warn(fmt::format("the solver's checkpoint is cut short ({}), so the solver starts again", damaged));
}

std::string Checkpoints::take_up(std::span<const double> numbers) {
  if (numbers[0] != static_cast<double>(numbers.size())) return "its list of numbers";
  // Also for a damaged set: while these numbers name it, its files must not grow whole again.
  set_ = static_cast<int>(numbers[1]);
  for (const StoreShape& shape : kept_) {
    if (folder_->is_cut_short(file_name(set_, shape), shape.box().count())) return "the file " + file_name(set_, shape);
  }
  saved_.assign(numbers.begin() + 2, numbers.end());
  return "";
}

void Checkpoints::transfer(const SolverState& state, bool saves) {
  devices_.wait();
  for (const StoreShape& shape : kept_) {
    const std::shared_ptr<Storage> file = folder_->open(file_name(set_, shape), shape.box().count());
    const Store saved(shape.size, file);
    const Store& store = state.stores.at(shape.name);
    copy(saves ? store : saved, saves ? saved : store, devices_.plan().shares.own(shape.box(), shape.kind), lanes_);
    if (saves) file->sync();
  }
  cluster_.exchange("");  // all files are whole
}

std::vector<Iteration> Checkpoints::resume(SolverState& state) {
  std::vector<Iteration> history(static_cast<std::size_t>(saved_.at(0)));
  std::span<const double> rest = std::span(saved_).subspan(1);
  if (rest.size() != history.size() * kPassNumbers + state.numbers.size())
    throw MachineError("the solver's checkpoint is damaged; remove the .partial folder to start again");
  for (Index pass = 0; pass < std::ssize(history); ++pass, rest = rest.subspan(kPassNumbers)) {
    history[pass] = {.pass = pass + 1,
                     .residual = rest[0],
                     .cost = rest[1],
                     .change = rest[2],
                     .subsets = static_cast<Index>(rest[3])};
  }
  auto saved = rest.begin();
  for (auto& [name, number] : state.numbers) number = *saved++;
  transfer(state, false);
  return history;
}

void Checkpoints::offer(const SolverState& state, const std::vector<Iteration>& history) {
  if (folder_ == nullptr || !folder_->lasts()) return;
  double bytes = 0;
  for (const StoreShape& shape : kept_) bytes += static_cast<double>(shape.box().count() * kFloatBytes);
  const double expected = save_seconds_ < 0 ? bytes / kBytesPerSecond : save_seconds_;
  const bool due = since_saved_.seconds() >= std::min(kWorkPerSave * expected, kLongestWait);
  if (cluster_.exchange(due ? "due" : "")[0].empty()) return;

  const Stopwatch watch;
  set_ = 1 - set_;
  transfer(state, true);
  std::vector numbers{0.0, static_cast<double>(set_), static_cast<double>(history.size())};
  for (const Iteration& pass : history)
    numbers.insert(numbers.end(), {pass.residual, pass.cost, pass.change, static_cast<double>(pass.subsets)});
  for (const auto& [name, number] : state.numbers) numbers.push_back(number);
  numbers[0] = static_cast<double>(numbers.size());
  if (cluster_.rank() == 0) folder_->save_numbers(numbers);
  save_seconds_ = watch.seconds();
  since_saved_ = {};
}

}  // namespace tomonest
