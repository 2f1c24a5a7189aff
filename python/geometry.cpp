#include "python/geometry.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <optional>

#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/geometry/shift_rows.hpp"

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

std::optional<CircularGeometry> circular_of(nb::handle geometry, Unknowns& unknowns) {
  unknowns = {.axis = false, .roll = false};
  if (nb::hasattr(geometry, "vectors")) return std::nullopt;
  const auto is_auto = [&](const char* name) {
    return nb::isinstance<nb::str>(geometry.attr(name)) && get<std::string>(geometry, name) == "auto";
  };
  unknowns = {.axis = is_auto("axis_column"), .roll = is_auto("roll_deg")};
  const auto pixel = get<std::array<double, 2>>(geometry, "pixel_mm");
  CircularGeometry circular{
      .beam = named<Beam>(geometry, "beam"),
      .source_to_axis_mm = get<double>(geometry, "source_to_axis_mm"),
      .source_to_detector_mm = get<double>(geometry, "source_to_detector_mm"),
      .pixel_width_mm = pixel[0],
      .pixel_height_mm = pixel[1],
      .angles_deg = get<std::vector<double>>(geometry, "angles_deg"),
      .axis_column = unknowns.axis ? std::nullopt : get<std::optional<double>>(geometry, "axis_column"),
      .central_row = get<std::optional<double>>(geometry, "central_row"),
      .roll_deg = unknowns.roll ? 0 : get<double>(geometry, "roll_deg"),
      .tilt_deg = get<double>(geometry, "tilt_deg"),
      .detector = named<Detector>(geometry, "detector"),
      .helix_mm_per_turn = get<double>(geometry, "helix_mm_per_turn"),
      .height_mm = get<double>(geometry, "height_mm"),
      .rises_mm = get<std::vector<double>>(geometry, "rises_mm"),
      .detector_slant_deg = get<double>(geometry, "detector_slant_deg"),
      .detector_tilt_deg = get<double>(geometry, "detector_tilt_deg")};
  ShiftRows rows;
  for (const std::vector<double>& given : get<std::vector<std::vector<double>>>(geometry, "shifts")) {
    if (given.size() != 2 && given.size() != kShiftColumns.size()) throw nb::type_error("shifts has the wrong length");
    std::ranges::copy(given, rows.emplace_back().begin());
  }
  set_shift_rows(circular, rows);
  if (looks_like_radians(circular.angles_deg) &&
      PyErr_WarnEx(PyExc_UserWarning, "angles_deg span under 7 degrees; are they in radians?", 3) != 0) {
    throw nb::python_error();
  }
  return circular;
}

Scan scan_of(nb::handle geometry, Index columns, Index rows) {
  Unknowns unknowns;
  const std::optional<CircularGeometry> circular = circular_of(geometry, unknowns);
  if (unknowns.axis || unknowns.roll)
    throw InputError("there are no projections to align, so axis_column and roll_deg cannot be auto");
  if (circular) return make_scan(*circular, columns, rows);
  Scan scan =
      scan_from_vectors(named<Beam>(geometry, "beam"), columns, rows,
                        nb::cast<std::vector<double>>(geometry.attr("vectors").attr("ravel")().attr("tolist")()));
  if (get<bool>(geometry, "curved")) {
    curve_about_source(scan);
    scan.curve_radius_mm = get<std::optional<double>>(geometry, "radius_mm").value_or(scan.curve_radius_mm);
  }
  return scan;
}

GridRequest grid_of(nb::handle grid) {
  const auto voxel = get<std::optional<Triple>>(grid, "voxel_mm");
  return {get<std::optional<std::array<Index, 3>>>(grid, "size"), voxel ? std::optional(to_vec3(*voxel)) : std::nullopt,
          to_vec3(get<Triple>(grid, "center_mm"))};
}

Json arguments_of(const CircularGeometry& circular) {
  return {{"beam", name_of(circular.beam)},
          {"angles_deg", circular.angles_deg},
          {"pixel_mm", {circular.pixel_width_mm, circular.pixel_height_mm}},
          {"source_to_axis_mm", circular.source_to_axis_mm},
          {"source_to_detector_mm", circular.source_to_detector_mm},
          {"axis_column", circular.axis_column ? Json(*circular.axis_column) : Json()},
          {"central_row", circular.central_row ? Json(*circular.central_row) : Json()},
          {"roll_deg", circular.roll_deg},
          {"helix_mm_per_turn", circular.helix_mm_per_turn},
          {"tilt_deg", circular.tilt_deg},
          {"shifts", circular.sways.empty() ? Json(circular.shifts) : Json(shift_rows_of(circular))},
          {"detector", name_of(circular.detector)},
          {"height_mm", circular.height_mm},
          {"rises_mm", circular.rises_mm},
          {"detector_slant_deg", circular.detector_slant_deg},
          {"detector_tilt_deg", circular.detector_tilt_deg}};
}

Json arguments_of(const Scan& scan) {
  Json vectors = Json::array();
  for (const View& view : scan.views) {
    std::vector<double> numbers;
    for (const Vec3 v : {view.source, view.detector_center, view.column_step, view.row_step})
      numbers.insert(numbers.end(), {v.x, v.y, v.z});
    vectors.push_back(numbers);
  }
  return {{"vectors", vectors},
          {"beam", name_of(scan.beam)},
          {"detector", {scan.rows, scan.columns}},
          {"curved", scan.curve_radius_mm != 0},
          {"radius_mm", scan.curve_radius_mm != 0 ? Json(scan.curve_radius_mm) : Json()}};
}

Json arguments_of(const Grid& grid) {
  return {{"size", grid.size}, {"voxel_mm", json_of(grid.voxel_mm)}, {"center_mm", json_of(grid.center_mm)}};
}

}  // namespace tomonest::python
