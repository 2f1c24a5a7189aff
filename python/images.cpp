
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "io/formats/open.hpp"
#include "io/output/output.hpp"
#include "python/arrays.hpp"
#include "python/geometry.hpp"
#include "python/interruptible.hpp"
#include "volume/convert.hpp"
#include "volume/region.hpp"

namespace tomonest::python {
namespace {

namespace nb = nanobind;

std::string describe_image(const io::Image& image) {
  const io::ImageInfo& info = image.info();
  const bool placed = info.spacing && info.axes == io::ImageInfo{}.axes;
  return to_text(
      {{"size", info.size}, {"grid", placed ? arguments_of(info.grid()) : Json()}, {"unit", info.scale.unit}});
}

/// `picks` rise along x, y and z, lie inside the image, and are not empty.
nb::object read_image(const io::Image& image, const std::array<std::vector<Index>, 3>& picks) {
  const auto span = [&](int axis) { return Range{picks[axis].front(), picks[axis].back() + 1}; };
  const Box box{span(0), span(1), span(2)};
  const std::array size{std::ssize(picks[0]), std::ssize(picks[1]), std::ssize(picks[2])};
  return host_array(size, [&](float* out) {
    run_interruptibly([&](const Observer& observer) {
      if (box.count() != size[0] * size[1] * size[2])
        return static_cast<void>(std::ranges::copy(io::sample(image, picks), out));
      const Tiling parts = parts_of(box, image, image);
      for_each_part(parts, [&](Index part) {
        observer.check_stop();
        io::copy_overlap(parts[part], image.values(parts[part]).data(), box, out, kFloatBytes);
      });
    });
  });
}

class ArrayImage : public io::Image {
 public:
  ArrayImage(io::ImageInfo info, const float* voxels) : Image(std::move(info), "the array"), voxels_(voxels) {}

  void read(const Box& box, void* out) const override {
    io::copy_overlap(info().box(), voxels_, box, out, kFloatBytes);
  }
  CellShape grain() const override { return {info().size[0], 1, 1}; }
  std::vector<fs::path> files() const override { return {}; }

 private:
  const float* voxels_;
};

std::string write_volume(const fs::path& path, const HostFloats& voxels, nb::handle grid, const std::string& unit,
                         const std::optional<std::string>& type, std::optional<std::array<double, 2>> range,
                         std::optional<double> water_per_mm, bool force) {
  const auto side = [&](int axis) { return static_cast<Index>(voxels.shape(axis)); };
  io::ImageInfo info{.size = {side(2), side(1), side(0)}, .scale = {.unit = unit}};
  if (const GridRequest wanted = grid_of(grid); wanted.voxel_mm) {
    const Grid placed{.size = info.size, .voxel_mm = *wanted.voxel_mm, .center_mm = wanted.center_mm};
    validate(placed);
    info.spacing = placed.voxel_mm;
    info.origin = placed.origin();
  }
  Conversion wanted{.output = path, .water_per_mm = water_per_mm, .force = force};
  if (type) wanted.type = io::output_type("type", *type);
  if (range) wanted.range = {(*range)[0], (*range)[1]};
  return run_interruptibly([&](const Observer& observer) {
    return to_text(convert(std::make_unique<ArrayImage>(info, voxels.data()), wanted, observer));
  });
}

}  // namespace

void define_images(nb::module_& module) {
  nb::class_<io::Image>(module, "Image").def("describe", describe_image).def("read", read_image);
  module.def("open_volume", io::open_volume, nb::call_guard<nb::gil_scoped_release>());
  module.def("write_volume", write_volume, nb::arg("path"), nb::arg("voxels"), nb::arg("grid"), nb::arg("unit"),
             nb::arg("type").none(), nb::arg("range").none(), nb::arg("water_per_mm").none(), nb::arg("force"));
}

}  // namespace tomonest::python
