#pragma once

#include <memory>
#include <optional>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/settings.hpp"
#include "reconstruction/core/store.hpp"
#include "reconstruction/device/part.hpp"
#include "reconstruction/geometry/circular.hpp"
#include "reconstruction/geometry/grid.hpp"

namespace tomonest {

/// The line integrals through a volume, as a linear operator, and its adjoint. The scan may follow any trajectory.
///
/// It keeps its plan and its buffers from call to call. Calls from several threads take turns.
class XrayTransform {
 public:
  /// Of the settings it reads the device, the launch, the sampling, the budgets and the threads. The sampling is
  /// `exact` unless `strips` is named. It throws an InputError if the grid reaches a source.
  XrayTransform(const Scan& scan, const Grid& grid, const Settings& settings = {}, const Observer& observer = {});
  XrayTransform(XrayTransform&& other) noexcept;
  XrayTransform& operator=(XrayTransform&& other) noexcept;
  ~XrayTransform();

  /// The sizes of a volume, along x, y and z, and of the views: columns, rows and their count.
  std::array<Index, 3> domain() const;
  std::array<Index, 3> range() const;
  Sampling sampling() const;
  /// Empty on the CPU.
  std::vector<int> gpus() const;

  /// Both set their second Store. They use those views that it, or the first, has: a Store of some views is numbered
  /// from the first of them, which for `strips` must be even. Stores may lie anywhere.
  ///
  /// With a `stream`, the work follows what that holds, and what it gets next follows the work. For Stores on the one
  /// GPU, `exact` then returns at once. Without one, they return when the work is done.
  void forward(const Store& volume, const Store& views, std::optional<DeviceStream> stream = std::nullopt);
  void adjoint(const Store& views, const Store& volume, std::optional<DeviceStream> stream = std::nullopt);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// The caller's floats on a GPU, which must outlive it.
std::shared_ptr<Storage> gpu_storage(int gpu, float* floats);

}  // namespace tomonest
