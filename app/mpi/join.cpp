#include "app/mpi/join.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::app {
namespace {

/// It lies beside the project's other libraries.
fs::path module_path() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&io::parse_number), &library);
  return fs::path(library.dli_fname != nullptr ? library.dli_fname : "").replace_filename("libtomonest_mpi.so");
}

/// The processes that a launcher says it has started, and the variable in which it says so.
std::optional<std::pair<double, const char*>> launched() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* size = std::getenv(name)) return std::pair{io::parse_number(size).value_or(1), name};
  }
  return std::nullopt;
}

/// Without it, Open MPI ends the process as it starts in a step of Slurm.
bool has_process_manager() {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK", "PMI_SIZE", "PMI_FD"}, is_set);
}

[[noreturn]] void fail_to_join(const std::pair<double, const char*>& launcher, const std::string& what) {
  throw MachineError(fmt::format(
      "{0} says that {1} tasks were started, but {2}, so each would do the whole job. Start them with this MPI's "
      "mpirun or with srun --mpi=pmix; if each has a job of its own, unset {0}",
      launcher.second, launcher.first, what));
}

}  // namespace

bool has_mpi_module() { return fs::exists(module_path()); }

std::unique_ptr<Cluster> join_cluster() {
  auto cluster = std::make_unique<Cluster>();
  const auto launcher = launched();
  if (launcher ? launcher->first <= 1 : std::getenv("PMIX_RANK") == nullptr) return cluster;
  if (launcher && !has_process_manager()) fail_to_join(*launcher, "the launcher gives MPI no way to join them");
  if (!has_mpi_module())
    throw MachineError(
        "this build has no MPI (the .deb has it, and the wheel does not), so it cannot share a job between ranks");
  // Open MPI's own plugins look its symbols up globally.
  void* module = dlopen(module_path().c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* join = module != nullptr ? dlsym(module, "tomonest_join_mpi") : nullptr;
  if (join == nullptr) throw MachineError(fmt::format("MPI cannot be loaded: {}", dlerror()));
  reinterpret_cast<decltype(&tomonest_join_mpi)>(join)(cluster);
  if (launcher && launcher->first != cluster->size())
    fail_to_join(*launcher, fmt::format("MPI has joined {}", cluster->size()));
  return cluster;
}

}  // namespace tomonest::app
