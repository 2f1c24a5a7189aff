// tomonest._native. python/tomonest/ gives it its public, typed face.
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <optional>

#include "job/reconstruct.hpp"
#include "python/arrays.hpp"
#include "python/interruptible.hpp"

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

Scan scan_of(nb::handle geometry, Index columns, Index rows) {
  const auto beam = named<Beam>(geometry, "beam");
  if (nb::hasattr(geometry, "vectors")) {
    return scan_from_vectors(beam, columns, rows,
                             nb::cast<std::vector<double>>(geometry.attr("vectors").attr("ravel")().attr("tolist")()));
  }
  const auto pixel = get<std::array<double, 2>>(geometry, "pixel_mm");
  const CircularGeometry circular{beam,
                                  get<double>(geometry, "source_to_axis_mm"),
                                  get<double>(geometry, "source_to_detector_mm"),
                                  pixel[0],
                                  pixel[1],
                                  get<std::vector<double>>(geometry, "angles_deg"),
                                  get<std::optional<double>>(geometry, "axis_column"),
                                  get<std::optional<double>>(geometry, "central_row"),
                                  get<double>(geometry, "roll_deg")};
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

std::vector<float> image_of(nb::handle options, const char* name, const StackShape& shape) {
  if (options.attr(name).is_none()) return {};
  const auto image = get<nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>>(options, name);
  if (static_cast<Index>(image.shape(0)) != shape.rows || static_cast<Index>(image.shape(1)) != shape.columns) {
    throw InputError(std::string(name) + " must have the shape (rows, columns) of one projection");
  }
  return {image.data(), image.data() + image.size()};
}

nb::object run(const AnyArray& projections, nb::handle geometry, nb::handle grid, nb::handle options) {
  const StackShape shape = shape_of(projections);
  Request request{scan_of(geometry, shape.columns, shape.rows), grid_of(grid), {}, {}};
  Corrections& corrections = request.corrections;
  corrections.flat = image_of(options, "flat", shape);
  corrections.dark = image_of(options, "dark", shape);
  corrections.white_level = get<std::optional<double>>(options, "white_level");
  if (!corrections.flat.empty() || !corrections.dark.empty() || corrections.white_level)
    corrections.values = Values::intensity;
  corrections.truncation = named<Truncation>(options, "truncation");
  Settings& settings = request.settings;
  settings.filter = named<Filter>(options, "filter");
  settings.cutoff = get<double>(options, "cutoff");
  settings.redundancy = named<Redundancy>(options, "redundancy");
  settings.mask = get<bool>(options, "mask");
  settings.device = named<Device>(options, "device");
  settings.gpus = get<std::vector<int>>(options, "gpus");
  settings.launch = {named<Kernel>(options, "kernel"), named<Writes>(options, "writes")};
  settings.sampling = named<Sampling>(options, "sampling");
  settings.sum_views = get<bool>(options, "sum_views");
  return reconstruct_array(projections, std::move(request));
}

std::array<Triple, 3> grid_for(nb::handle geometry, nb::handle grid, Index rows, Index columns) {
  const Grid found = resolve_grid({scan_of(geometry, columns, rows), grid_of(grid), {}, {}});
  const auto triple = [](Vec3 v) { return Triple{v.x, v.y, v.z}; };
  const auto side = [&](int axis) { return static_cast<double>(found.size[axis]); };
  return {Triple{side(0), side(1), side(2)}, triple(found.voxel_mm), triple(found.center_mm)};
}

std::string reconstruct(const fs::path& config, const std::vector<std::string>& assignments, bool force, bool resume,
                        bool dry_run) {
  return run_interruptibly([&](const Observer& observer) {
    Cluster alone;
    return to_text(
        tomonest::reconstruct(io::load_config(config, assignments), {force, resume, dry_run}, observer, alone));
  });
}

}  // namespace
}  // namespace tomonest::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's macro
  namespace nb = nanobind;
  module.attr("version") = TOMONEST_VERSION;
  const nb::exception<tomonest::InputError> input_error(module, "InputError", PyExc_ValueError);
  const nb::exception<tomonest::MachineError> machine_error(module, "MachineError", PyExc_RuntimeError);
  module.def("run", tomonest::python::run, nb::arg("projections").noconvert(), nb::arg("geometry"), nb::arg("grid"),
             nb::arg("options"));
  module.def("grid_for", tomonest::python::grid_for);
  module.def("reconstruct", tomonest::python::reconstruct);
}
