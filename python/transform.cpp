#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <mutex>
#include <optional>

#include "io/config/config.hpp"
#include "python/geometry.hpp"
#include "python/interruptible.hpp"
#include "reconstruction/operators/batched/operators.hpp"
#include "reconstruction/xray_transform.hpp"

namespace tomonest::python {
namespace {

namespace nb = nanobind;

template <class Pointer>
Pointer pointer_to(std::uintptr_t address) {
  return reinterpret_cast<Pointer>(address);  // NOLINT(performance-no-int-to-ptr): array libraries give integers
}

float* floats_at(std::uintptr_t address) { return pointer_to<float*>(address); }

/// XrayTransform, which takes the members one by one.
class VolumeTransform : public batched::Operator {
 public:
  VolumeTransform(const Scan& scan, const Grid& grid, const Settings& settings, const Observer& observer)
      : transform_(scan, grid, settings, observer) {}

  void to_views(float* volumes, float* views, batched::Call call) override {
    for (Index i = 0; i < call.count; ++i)
      transform_.forward(store(transform_.domain(), volumes, i, call), store(transform_.range(), views, i, call),
                         call.stream);
  }
  void to_volumes(float* views, float* volumes, batched::Call call) override {
    for (Index i = 0; i < call.count; ++i)
      transform_.adjoint(store(transform_.range(), views, i, call), store(transform_.domain(), volumes, i, call),
                         call.stream);
  }

 private:
  Store store(std::array<Index, 3> size, float* first, Index member, batched::Call call) const {
    float* floats = first + member * size[0] * size[1] * size[2];
    return {size, call.stream ? gpu_storage(transform_.gpus().at(0), floats) : host_storage(floats)};
  }

  XrayTransform transform_;
};

/// An operator with its derivatives, for the arrays of one place. It takes their addresses, and with a stream they lie
/// on the GPU. python/tomonest/_engine.py checks them.
class Transform {
 public:
  /// `keywords` is a JSON object of config keys. It touches no device.
  Transform(nb::handle geometry, nb::handle grid, Index rows, Index columns, const std::string& keywords, bool is_plane,
            bool is_fbp)
      : scan_(scan_of(geometry, columns, rows)),
        grid_(resolve_grid({.scan = scan_, .grid = grid_of(grid)})),
        settings_(io::config_of_keywords({keywords, {}}).settings),
        is_plane_(is_plane),
        is_fbp_(is_fbp) {
    if (is_plane) lay_into_plane(scan_, grid_.center_mm.z);
    if ((is_plane || scan_.curve_radius_mm != 0) && settings_.sampling != Sampling::automatic &&
        settings_.sampling != Sampling::exact)
      throw InputError("a plane and a curved detector are projected with sampling: exact alone");
  }

  /// Sets the operator up, which the first call would do.
  void prepare() {
    run(std::nullopt, [] {});
  }

  using Stream = std::optional<std::uintptr_t>;

  void apply(bool to_views, std::uintptr_t given, std::uintptr_t out, Index count, Stream stream) {
    const auto direction = to_views ? &batched::Operator::to_views : &batched::Operator::to_volumes;
    run(stream, [&] { ((*operator_).*direction)(floats_at(given), floats_at(out), call_of(count, stream)); });
  }

  void add_gradient(std::uintptr_t volumes, std::uintptr_t weights, std::uintptr_t gradient, Index count,
                    Stream stream) {
    run(stream, [&] {
      derivatives().add_gradient(floats_at(volumes), floats_at(weights), floats_at(gradient), call_of(count, stream));
    });
  }

  void project_change(std::uintptr_t volumes, std::uintptr_t change, std::uintptr_t views, Index count, Stream stream) {
    run(stream, [&] {
      derivatives().project_change(floats_at(volumes), floats_at(change), floats_at(views), call_of(count, stream));
    });
  }

 private:
  static batched::Call call_of(Index count, Stream stream) {
    return {count, stream ? std::optional(pointer_to<DeviceStream>(*stream)) : std::nullopt};
  }

  std::unique_ptr<batched::Operator> make_operator() const {
    if (is_fbp_) return batched::make_fbp(scan_, grid_, settings_, relay_);
    if (is_plane_) return batched::make_plane_transform(scan_, grid_, settings_, relay_);
    if (scan_.curve_radius_mm != 0) return batched::make_curved_transform(scan_, grid_, settings_, relay_);
    return std::make_unique<VolumeTransform>(scan_, grid_, settings_, relay_);
  }

  batched::Derivatives& derivatives() {
    if (!derivatives_) derivatives_ = batched::make_derivatives(scan_, grid_, settings_, relay_);
    return *derivatives_;
  }

  /// With Python's warnings and its Ctrl-C. Work that is only queued is too brief for the second.
  void run(Stream stream, const std::function<void()>& work) {
    const auto observed = [&](const Observer& observer) {
      const std::scoped_lock lock(mutex_);
      caller_ = observer;
      const std::shared_ptr<void> forget(nullptr, [&](void* /*none*/) { caller_ = {}; });
      if (!operator_) operator_ = make_operator();
      work();
    };
    run_interruptibly(observed, stream.has_value());
  }

  Scan scan_;
  Grid grid_;
  Settings settings_;
  bool is_plane_, is_fbp_;
  std::mutex mutex_;
  Observer caller_;
  Observer relay_{.on_warning = [this](const std::string& message) { caller_.warn(message); },
                  .should_stop = [this] { return caller_.should_stop && caller_.should_stop(); }};
  std::unique_ptr<batched::Operator> operator_;
  std::unique_ptr<batched::Derivatives> derivatives_;
};

}  // namespace

void define_transform(nb::module_& module) {
  const auto on_host = nb::arg("stream").none();
  nb::class_<Transform>(module, "Transform")
      .def(nb::init<nb::handle, nb::handle, Index, Index, const std::string&, bool, bool>())
      .def("prepare", &Transform::prepare)
      .def("apply", &Transform::apply, nb::arg(), nb::arg(), nb::arg(), nb::arg(), on_host)
      .def("add_gradient", &Transform::add_gradient, nb::arg(), nb::arg(), nb::arg(), nb::arg(), on_host)
      .def("project_change", &Transform::project_change, nb::arg(), nb::arg(), nb::arg(), nb::arg(), on_host);
}

}  // namespace tomonest::python
