#include "python/arrays.hpp"

#include <fmt/format.h>

#include "job/alignment.hpp"
#include "job/work_folders.hpp"
#include "python/interruptible.hpp"
#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/cuda/device_arrays.hpp"
#include "reconstruction/estimation/inspected.hpp"

namespace tomonest::python {
namespace {

namespace nb = nanobind;

bool on_gpu(const AnyArray& array) {
  return array.device_type() == nb::device::cuda::value || array.device_type() == nb::device::cuda_managed::value;
}

PixelType type_of(const AnyArray& array) {
  for (std::size_t i = 0; i < Names<PixelType>::kAll.size(); ++i) {
    const auto type = static_cast<PixelType>(i);
    if (visit_type(type, [&](auto zero) { return array.dtype() == nb::dtype<decltype(zero)>(); })) return type;
  }
  throw nb::type_error(fmt::format("projections must be one of {}", fmt::join(Names<PixelType>::kAll, ", ")).c_str());
}

template <class Framework>
nb::object wrap(std::shared_ptr<void> memory, std::array<Index, 3> size, int device_type, int device) {
  void* data = memory.get();
  auto holder = std::make_unique<std::shared_ptr<void>>(std::move(memory));
  const nb::capsule owner(holder.get(), [](void* held) noexcept {
    std::default_delete<std::shared_ptr<void>>()(static_cast<std::shared_ptr<void>*>(held));
  });
  static_cast<void>(holder.release());
  const auto side = [&](int axis) { return static_cast<std::size_t>(size[axis]); };
  return nb::ndarray<Framework, float>(data, {side(2), side(1), side(0)}, owner, {}, nb::dtype<float>(), device_type,
                                       device)
      .cast();
}

/// A NumPy array that `fill` has written.
nb::object host_volume(const Grid& grid, const std::function<void(VolumeSink&)>& fill) {
  return host_array(grid.size, [&](float* voxels) {
    ArraySink sink(voxels, grid);
    fill(sink);
  });
}

/// It runs on the job's thread, and takes the GIL.
OnIteration calling(nb::handle callback, const Grid& grid) {
  if (callback.is_none()) return nullptr;
  return [callback, grid](const Iteration& done, const std::function<void(VolumeSink&)>& write) {
    const nb::gil_scoped_acquire acquire;
    nb::dict figures;
    figures["passes"] = done.pass;
    figures["residual"] = done.residual;
    figures["cost"] = done.cost;
    figures["change"] = done.change;
    figures["subsets"] = done.subsets;
    return nb::cast<bool>(callback(figures, nb::cpp_function([&] { return host_volume(grid, write); })));
  };
}

void reconstruct_to(const Request& request, const ProjectionSource& source, VolumeSink& sink, const Observer& observer,
                    const OnIteration& on_iteration) {
  TemporaryFolder folder;
  reconstruct_request(request, source, *make_reconstructor(request.grid, request.settings), sink,
                      {observer, on_iteration, &folder});
}

}  // namespace

nb::object host_array(std::array<Index, 3> size, const std::function<void(float*)>& fill) {
  const Index bytes = size[0] * size[1] * size[2] * kFloatBytes;
  if (bytes > available_host_memory()) {
    throw MachineError(
        fmt::format("an array of {} does not fit in memory; reconstruct() streams a volume to a file, and "
                    "read_volume() reads a part",
                    format_bytes(bytes)));
  }
  const auto buffer = std::make_shared<HostBuffer>(bytes);
  fill(buffer->data<float>());
  return wrap<nb::numpy>({buffer, buffer->data()}, size, nb::device::cpu::value, 0);
}

StackShape shape_of(const AnyArray& projections) {
  if (projections.ndim() != 3) {
    throw InputError(
        fmt::format("projections must have the shape (views, rows, columns), not {} dimensions", projections.ndim()));
  }
  if (!on_gpu(projections) && projections.device_type() != nb::device::cpu::value &&
      projections.device_type() != nb::device::cuda_host::value) {
    throw InputError("projections must be on the host or on a CUDA device");
  }
  const auto side = [&](int axis) { return static_cast<Index>(projections.shape(axis)); };
  const StackShape shape{side(2), side(1), side(0), type_of(projections)};
  for (Index axis = 2, dense = 1; axis >= 0; dense *= side(static_cast<int>(axis--))) {
    if (projections.size() > 0 && projections.shape(axis) > 1 && projections.stride(axis) != dense) {
      throw InputError("projections must be C-contiguous; see numpy.ascontiguousarray or Tensor.contiguous");
    }
  }
  return shape;
}

void align_array(const AnyArray& projections, const Corrections& corrections, Unknowns unknowns,
                 CircularGeometry& geometry) {
  const StackShape shape = shape_of(projections);
  run_interruptibly([&](const Observer& observer) {
    const auto settle = [&](const ProjectionSource& source) {
      apply_alignment(align(source, geometry, corrections, unknowns, observer), unknowns, geometry, observer);
    };
    if (!on_gpu(projections)) return settle(ArraySource(projections.data(), shape));
    wait_for_gpu(projections.device_id());
    settle(DeviceSource(projections.device_id(), projections.data(), shape));
  });
}

nb::object reconstruct_array(const AnyArray& projections, Request request, nb::handle callback) {
  const StackShape shape = shape_of(projections);
  const Grid grid = resolve_grid(request);
  const OnIteration on_iteration = calling(callback, grid);
  if (!on_gpu(projections)) {
    return host_volume(grid, [&](VolumeSink& sink) {
      run_interruptibly([&](const Observer& observer) {
        reconstruct_to(request, ArraySource(projections.data(), shape), sink, observer, on_iteration);
      });
    });
  }

  const int gpu = projections.device_id();
  Settings& settings = request.settings;
  if (settings.device == Device::cpu || (!settings.gpus.empty() && settings.gpus != std::vector{gpu})) {
    throw InputError(
        fmt::format("the projections are on GPU {}, so that is the device; move them to use another", gpu));
  }
  settings.device = Device::cuda;
  settings.gpus = {gpu};
  const std::shared_ptr<void> volume = run_interruptibly([&](const Observer& observer) {
    wait_for_gpu(gpu);  // whichever stream is still making the projections
    std::shared_ptr<void> memory = allocate_on_gpu(gpu, grid.voxels() * kFloatBytes);
    DeviceSink sink(static_cast<float*>(memory.get()), grid, gpu);
    reconstruct_to(request, DeviceSource(gpu, projections.data(), shape), sink, observer, on_iteration);
    return memory;
  });
  return wrap<nb::array_api>(volume, grid.size, nb::device::cuda::value, gpu);
}

}  // namespace tomonest::python
