#include "python/arrays.hpp"

#include <fmt/format.h>

#include "job/alignment.hpp"
#include "job/work_folders.hpp"
#include "python/interruptible.hpp"
#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/machine.hpp"
#include "reconstruction/cuda/device_arrays.hpp"
#include "reconstruction/estimation/inspected.hpp"

namespace tomonest::python {
namespace {

namespace nb = nanobind;

constexpr Index kSmallArray = 16 * kMiB;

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

/// A small stack on a GPU, with a copy on the host. The survey and the inspection would fetch it row by row.
class MirroredSource : public ArraySource {
 public:
  static constexpr Index kMostBytes = 16 * kMiB;

  MirroredSource(const void* copy, const void* on_gpu, StackShape shape) : ArraySource(copy, shape), on_gpu_(on_gpu) {}
  const void* on_device() const override { return on_gpu_; }

 private:
  const void* on_gpu_;
};

/// Then nobody would wait for it long enough to press Ctrl-C, even on a CPU.
bool is_brief(const KeptMethods::Entry& entry, const StackShape& shape) {
  constexpr Index kMostPixels = 2'000'000;
  constexpr Index kMostUpdates = 500'000'000;
  return entry.was_kept && shape.columns * shape.rows * shape.views <= kMostPixels &&
         entry.grid.voxels() <= kMostUpdates / entry.binned.view_count();
}

void require_gpu(Settings& settings, int gpu) {
  if (settings.device == Device::cpu || (!settings.gpus.empty() && settings.gpus != std::vector{gpu})) {
    throw InputError(
        fmt::format("the projections are on GPU {}, so that is the device; move them to use another", gpu));
  }
  settings.device = Device::cuda;
  settings.gpus = {gpu};
}

/// Calls `use` with a source for projections on a GPU. `copy` is room for them on the host.
void with_gpu_source(const AnyArray& projections, StackShape shape, HostCopy& copy,
                     const std::function<void(const ProjectionSource&)>& use) {
  const int gpu = projections.device_id();
  wait_for_gpu(gpu);  // whichever stream is still making the projections
  const Index bytes = shape.views * shape.rows * shape.row_bytes();
  if (bytes > MirroredSource::kMostBytes) return use(DeviceSource(gpu, projections.data(), shape));
  if (copy.bytes < bytes) copy = {allocate_pinned_for(gpu, bytes), bytes};
  copy_with_gpu(gpu, copy.pixels.get(), projections.data(), bytes);
  use(MirroredSource(copy.pixels.get(), projections.data(), shape));
}

}  // namespace

nb::object host_array(std::array<Index, 3> size, const std::function<void(float*)>& fill) {
  const Index bytes = size[0] * size[1] * size[2] * kFloatBytes;
  // Asking for the free memory, and for new pages, would take longer than a small job.
  if (bytes <= kSmallArray) {
    const auto floats = std::make_shared<std::vector<float>>(bytes / kFloatBytes);
    fill(floats->data());
    return wrap<nb::numpy>({floats, floats->data()}, size, nb::device::cpu::value, 0);
  }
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
    HostCopy copy;
    with_gpu_source(projections, shape, copy, settle);
  });
}

nb::object reconstruct_array(const AnyArray& projections, Request request, nb::handle callback, KeptMethods& kept) {
  const StackShape shape = shape_of(projections);
  const int gpu = projections.device_id();
  if (on_gpu(projections)) require_gpu(request.settings, gpu);
  KeptMethods::Entry entry = kept.take(request);
  const Grid& grid = entry.grid;
  const bool brief = is_brief(entry, shape);
  const OnIteration on_iteration = calling(callback, grid);
  const auto run = [&](const ProjectionSource& source, VolumeSink& sink, const Observer& observer) {
    TemporaryFolder folder;
    reconstruct_request(request, source, *entry.method, sink, {observer, on_iteration, &folder});
  };
  const auto from_host = [&](VolumeSink& sink) {
    run_interruptibly([&](const Observer& observer) { run(ArraySource(projections.data(), shape), sink, observer); },
                      brief);
  };
  const auto from_gpu = [&](const Observer& observer) {
    std::shared_ptr<void> memory = allocate_on_gpu(gpu, grid.voxels() * kFloatBytes);
    DeviceSink sink(static_cast<float*>(memory.get()), grid, gpu);
    with_gpu_source(projections, shape, entry.copy,
                    [&](const ProjectionSource& source) { run(source, sink, observer); });
    return memory;
  };
  nb::object volume = on_gpu(projections) ? wrap<nb::array_api>(run_interruptibly(from_gpu, brief), grid.size,
                                                                nb::device::cuda::value, gpu)
                                          : host_volume(grid, from_host);
  kept.give_back(std::move(entry));
  return volume;
}

}  // namespace tomonest::python
