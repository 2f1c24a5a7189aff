
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <mutex>
#include <optional>

#include "io/config/config.hpp"
#include "python/geometry.hpp"
#include "python/interruptible.hpp"
#include "reconstruction/xray_transform.hpp"

namespace tomonest::python {
namespace {

namespace nb = nanobind;

template <class Pointer>
Pointer pointer_to(std::uintptr_t address) {
  return reinterpret_cast<Pointer>(address);  // NOLINT(performance-no-int-to-ptr): array libraries give integers
}

class Transform {
 public:
  /// `keywords` is a JSON object of config keys.
  Transform(nb::handle geometry, nb::handle grid, Index rows, Index columns, const std::string& keywords) {
    const Request request{.scan = scan_of(geometry, columns, rows),
                          .grid = grid_of(grid),
                          .settings = io::config_of_keywords({keywords, {}}).settings};
    const Observer relay{.on_warning = [this](const std::string& message) { caller_.warn(message); },
                         .should_stop = [this] { return caller_.should_stop && caller_.should_stop(); }};
    observed([&] { transform_.emplace(request.scan, resolve_grid(request), request.settings, relay); });
  }

  /// To `count` dense arrays, one after another. They are on the host if `gpu` is negative.
  void apply(bool adjoint, std::uintptr_t given, std::uintptr_t out, Index count, int gpu, std::uintptr_t stream) {
    const auto store = [&](std::array<Index, 3> size, std::uintptr_t first, Index number) {
      float* floats = pointer_to<float*>(first) + number * size[0] * size[1] * size[2];
      return Store(size, gpu < 0 ? host_storage(floats) : gpu_storage(gpu, floats));
    };
    const auto apply_to_all = [&](std::optional<DeviceStream> on) {
      for (Index i = 0; i < count; ++i) {
        if (adjoint) {
          transform_->adjoint(store(transform_->range(), given, i), store(transform_->domain(), out, i), on);
        } else {
          transform_->forward(store(transform_->domain(), given, i), store(transform_->range(), out, i), on);
        }
      }
    };
    if (gpu < 0) return observed([&] { apply_to_all(std::nullopt); });
    const nb::gil_scoped_release release;
    const std::scoped_lock lock(mutex_);
    apply_to_all(pointer_to<DeviceStream>(stream));
  }

 private:
  /// With Python's warnings and its Ctrl-C.
  void observed(const std::function<void()>& work) {
    run_interruptibly([&](const Observer& observer) {
      const std::scoped_lock lock(mutex_);
      caller_ = observer;
      const std::shared_ptr<void> forget(nullptr, [&](void* /*none*/) { caller_ = {}; });
      work();
    });
  }

  std::mutex mutex_;
  Observer caller_;
  std::optional<XrayTransform> transform_;
};

}  // namespace

/// The class `Transform` takes addresses. python/tomonest/_transform.py checks the arrays.
void define_transform(nb::module_& module) {
  nb::class_<Transform>(module, "Transform")
      .def(nb::init<nb::handle, nb::handle, Index, Index, const std::string&>())
      .def("apply", &Transform::apply);
}

}  // namespace tomonest::python
