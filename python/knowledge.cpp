#include "python/knowledge.hpp"

#include "python/arrays.hpp"
#include "reconstruction/device/host_arrays.hpp"

namespace tomonest::python {
namespace {

namespace nb = nanobind;

std::array<Index, 3> size_of(const HostFloats& array) {
  return {static_cast<Index>(array.shape(2)), static_cast<Index>(array.shape(1)), static_cast<Index>(array.shape(0))};
}

std::optional<KnownVolume> known_volume(nb::handle given) {
  if (given.is_none()) return std::nullopt;
  const auto array = nb::cast<HostFloats>(given, false);
  const std::array<Index, 3> size = size_of(array);
  return KnownVolume{.size = size, .read_slice = [first = array.data(), floats = size[0] * size[1]](Index z) {
                       return std::vector(first + z * floats, first + (z + 1) * floats);
                     }};
}

/// It runs on the job's thread, and takes the GIL. Python gets a copy, which it may keep.
void denoise(nb::handle prior, float* voxels, const Grid& grid) {
  const nb::gil_scoped_acquire acquire;
  const nb::object copy = host_array(grid.size, [&](float* out) { std::copy_n(voxels, grid.voxels(), out); });
  const auto denoised = nb::cast<HostFloats>(prior(copy), false);
  std::copy_n(denoised.data(), grid.voxels(), voxels);
}

}  // namespace

std::shared_ptr<const Knowledge> knowledge_of(nb::handle given, const GridRequest& whole) {
  if (given.is_none()) return nullptr;
  Knowledge known{.whole = whole,
                  .start = known_volume(given.attr("start")),
                  .support = known_volume(given.attr("support")),
                  .carves_hull = nb::cast<bool>(given.attr("carves_hull"))};
  if (const nb::object weights = given.attr("weights"); !weights.is_none()) {
    const auto array = nb::cast<HostFloats>(weights, false);
    const auto [columns, rows, views] = size_of(array);
    known.weights = std::make_shared<ArraySource>(array.data(), StackShape{columns, rows, views});
  }
  if (const nb::object prior = given.attr("prior"); !prior.is_none())
    known.prior = [handle = nb::handle(prior)](float* voxels, const Grid& grid) { denoise(handle, voxels, grid); };
  return std::make_shared<const Knowledge>(std::move(known));
}

}  // namespace tomonest::python
