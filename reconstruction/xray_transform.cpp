#include "reconstruction/xray_transform.hpp"

#include <fmt/format.h>

#include <mutex>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/gpu.hpp"
#include "reconstruction/operators/transform.hpp"
#include "reconstruction/projectors/chooser.hpp"

namespace tomonest {

struct XrayTransform::Parts {
  Parts(const Scan& scan, const Grid& grid, const Settings& settings, Observer caller)
      : observer(std::move(caller)),
        threads(settings.threads),
        geometry(make_ray_geometry(scan, grid)),
        target(choose_devices(settings, observer)),
        make_projector(choose_projector({.geometry = geometry.system,
                                         .rays = &geometry,
                                         .in_float32 = true,
                                         .sampling = settings.sampling,
                                         .launch = settings.launch,
                                         .observer = observer},
                                        target)),
        plan(Transform::plan(geometry, make_projector, {.brings_stores = true}, target,
                             {.host_memory = settings.host_memory,
                              .gpu_memory = settings.gpu_memory,
                              .shared_bytes = geometry.bytes()})),
        transform(geometry, make_projector, plan, one_process(), nullptr) {}

  void check(const Store& volume, const Store& views) const {
    const auto [columns, rows, count] = geometry.view_size();
    const Box& given = views.box();
    if (volume.box() != geometry.grid().box()) {
      throw InputError(fmt::format("the volume has {} x {} x {} voxels, but the grid {}", volume.box().x.size(),
                                   volume.box().y.size(), volume.box().z.size(),
                                   fmt::join(geometry.grid().size, " x ")));
    }
    if (given.x.size() != columns || given.y.size() != rows || given.z.empty() ||
        (given.z & Range{0, count}) != given.z) {
      throw InputError(fmt::format("views {} to {} of {} x {} pixels are not among the scan's {} views of {} x {}",
                                   given.z.begin, given.z.end - 1, given.x.size(), given.y.size(), count, columns,
                                   rows));
    }
  }

  void run(std::optional<DeviceStream> stream, const std::function<void()>& work) {
    const std::scoped_lock lock(mutex);
    const std::shared_ptr<void> limit = limit_threads(threads);
    DeviceGroup& devices = transform.devices();
    if (stream && devices.workers().size() > 1)
      throw InputError("a stream belongs to one GPU, but the transform has several");
    if (stream) devices.each([&](DeviceGroup::Worker& worker) { worker.device->follow(*stream); });
    work();
    transform.verify();
    if (stream) {
      devices.each([&](DeviceGroup::Worker& worker) { worker.device->lead(*stream); });
    } else {
      devices.wait();
    }
  }

  Observer observer;
  std::optional<Index> threads;
  RayGeometry geometry;
  Target target;
  ProjectorMaker make_projector;
  Plan plan;
  Transform transform;
  std::mutex mutex;
};

XrayTransform::XrayTransform(const Scan& scan, const Grid& grid, const Settings& settings, const Observer& observer)
    : parts_(std::make_unique<Parts>(scan, grid, settings, observer)) {}
XrayTransform::XrayTransform(XrayTransform&& other) noexcept = default;
XrayTransform& XrayTransform::operator=(XrayTransform&& other) noexcept = default;
XrayTransform::~XrayTransform() = default;

std::array<Index, 3> XrayTransform::domain() const { return parts_->geometry.grid().size; }
std::array<Index, 3> XrayTransform::range() const { return parts_->geometry.view_size(); }
Sampling XrayTransform::sampling() const { return parts_->target.sampling; }
std::vector<int> XrayTransform::gpus() const { return parts_->target.gpus; }

void XrayTransform::forward(const Store& volume, const Store& views, std::optional<DeviceStream> stream) {
  parts_->check(volume, views);
  parts_->run(stream, [&] { parts_->transform.forward(volume, views, views.box().z); });
}

void XrayTransform::adjoint(const Store& views, const Store& volume, std::optional<DeviceStream> stream) {
  parts_->check(volume, views);
  parts_->run(stream, [&] { parts_->transform.adjoint(views, views.box().z, volume, Transform::Onto::zero); });
}

std::shared_ptr<Storage> gpu_storage(int gpu, float* floats) {
  return gpu_storage(gpu, std::shared_ptr<float>(std::shared_ptr<void>(), floats));
}

}  // namespace tomonest
