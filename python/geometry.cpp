#include "python/geometry.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <optional>

#include "reconstruction/geometry/circular.hpp"

namespace tomonest::python {
namespace {

namespace nb = nanobind;

using Triple = std::array<double, 3>;

template <class T>
T get(nb::handle object, const char* name) {
  T value{};
  if (!nb::try_cast(object.attr(name), value))
    throw nb::type_error((std::string(name) + " has the wrong type or length").c_str());
  return value;
}

template <class Enum>
Enum named(nb::handle object, const char* name) {
  return parse_name<Enum>(name, get<std::string>(object, name));
}

Vec3 to_vec3(Triple values) { return {values[0], values[1], values[2]}; }

}  // namespace

Scan scan_of(nb::handle geometry, Index columns, Index rows) {
  const auto beam = named<Beam>(geometry, "beam");
  if (nb::hasattr(geometry, "vectors")) {
    return scan_from_vectors(beam, columns, rows,
                             nb::cast<std::vector<double>>(geometry.attr("vectors").attr("ravel")().attr("tolist")()));
  }
  const auto pixel = get<std::array<double, 2>>(geometry, "pixel_mm");
  const CircularGeometry circular{.beam = beam,
                                  .source_to_axis_mm = get<double>(geometry, "source_to_axis_mm"),
                                  .source_to_detector_mm = get<double>(geometry, "source_to_detector_mm"),
                                  .pixel_width_mm = pixel[0],
                                  .pixel_height_mm = pixel[1],
                                  .angles_deg = get<std::vector<double>>(geometry, "angles_deg"),
                                  .axis_column = get<std::optional<double>>(geometry, "axis_column"),
                                  .central_row = get<std::optional<double>>(geometry, "central_row"),
                                  .roll_deg = get<double>(geometry, "roll_deg"),
                                  .tilt_deg = get<double>(geometry, "tilt_deg"),
                                  .shifts = get<std::vector<std::array<double, 2>>>(geometry, "shifts"),
                                  .detector = named<Detector>(geometry, "detector"),
                                  .helix_mm_per_turn = get<double>(geometry, "helix_mm_per_turn")};
  if (looks_like_radians(circular.angles_deg) &&
      PyErr_WarnEx(PyExc_UserWarning, "angles_deg span under 7 degrees; are they in radians?", 3) != 0) {
    throw nb::python_error();
  }
  return make_scan(circular, columns, rows);
}

GridRequest grid_of(nb::handle grid) {
  const auto voxel = get<std::optional<Triple>>(grid, "voxel_mm");
  return {get<std::optional<std::array<Index, 3>>>(grid, "size"), voxel ? std::optional(to_vec3(*voxel)) : std::nullopt,
          to_vec3(get<Triple>(grid, "center_mm"))};
}

}  // namespace tomonest::python
