#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "reconstruction/core/index.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest {

enum class Filter { ramp, shepp_logan, cosine, hamming, hann, none };
constexpr auto names_of(Filter) { return std::array{"ramp", "shepp-logan", "cosine", "hamming", "hann", "none"}; }
enum class Redundancy { automatic, full, short_scan, offset };
constexpr auto names_of(Redundancy) { return std::array{"auto", "full", "short", "offset"}; }
enum class Device { automatic, cpu, cuda };
constexpr auto names_of(Device) { return std::array{"auto", "cpu", "cuda"}; }
/// Who launches the work.
enum class Kernel { tiles, blocks, flat };
constexpr auto names_of(Kernel) { return std::array{"tiles", "blocks", "flat"}; }
/// How sums reach a voxel.
enum class Writes { partitioned, atomic };
constexpr auto names_of(Writes) { return std::array{"partitioned", "atomic"}; }
/// How a projection is read.
enum class Sampling { automatic, packed, bilinear, exact, strips, gridding, upright };
constexpr auto names_of(Sampling) {
  return std::array{"auto", "packed", "bilinear", "exact", "strips", "gridding", "upright"};
}
constexpr bool is_for_cpu_alone(Sampling sampling) {
  return sampling == Sampling::gridding || sampling == Sampling::upright;
}
enum class Method { fbp, iterative, cgls, sirt };
constexpr auto names_of(Method) { return std::array{"fbp", "iterative", "cgls", "sirt"}; }
/// How far a solver trusts each ray.
enum class Weights { equal, counts };
constexpr auto names_of(Weights) { return std::array{"equal", "counts"}; }

inline constexpr double kMostStrength = 1000;
inline constexpr Index kMostPasses = 100'000;

/// How back-projection is launched on a GPU.
struct Launch {
  Kernel kernel = Kernel::tiles;
  Writes writes = Writes::partitioned;
  /// The device's pool of pending launches; 0 leaves it as it is.
  Index pool = 0;
  /// Child grids per parent launch; 0 fits them to the pool.
  Index wave = 0;
  /// Where child grids cannot run, `flat` may stand in for `kernel`.
  bool may_fall_back = false;
  /// The most voxels times views in one launch, to whole runs of slices. 0 sets a limit only under a display's
  /// watchdog.
  Index most_updates = 0;

  bool operator==(const Launch&) const = default;
};

struct Knowledge;

struct Settings {
  Filter filter = Filter::ramp;
  /// A share of the Nyquist frequency.
  double cutoff = 1;
  Redundancy redundancy = Redundancy::automatic;
  /// Zero where some views miss a voxel.
  bool mask = true;
  Device device = Device::automatic;
  /// One worker for each entry. Empty means GPU 0.
  std::vector<int> gpus;
  Launch launch;
  Sampling sampling = Sampling::automatic;
  /// Budgets for the job's buffers, in bytes. 0 takes a share of what is free.
  Index gpu_memory = 0;
  Index host_memory = 0;
  /// Plain back-projection only: add the views up instead of averaging them over angle.
  bool sum_views = false;
  /// The most threads to use. Absent: all that the process may.
  std::optional<Index> threads;
  /// This and the next four are for `iterative()`. `fdk()` does not heed them.
  Method method = Method::fbp;
  /// Multiplies the weight of the penalty that the data suggest.
  double strength = 1;
  /// Absent: until the volume settles.
  std::optional<Index> passes;
  bool nonnegative = true;
  Weights weights = Weights::equal;
  /// For FBP: a voxel that is coarser than the pixels holds the mean over its extent, and not the value at its centre.
  bool voxel_mean = true;
  /// For a solver: no voxel may be above it.
  std::optional<double> upper_per_mm;
  /// What else a solver is told of the sample. It may be null.
  std::shared_ptr<const Knowledge> knowledge;

  bool operator==(const Settings&) const = default;
};

}  // namespace tomonest
