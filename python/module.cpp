// tomonest._native. python/tomonest/ gives it its public, typed face.
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <optional>

#include "io/config/keys.hpp"
#include "job/reconstruct.hpp"
#include "python/arrays.hpp"
#include "python/geometry.hpp"
#include "python/interruptible.hpp"
#include "python/transform.hpp"

namespace tomonest::python {
namespace {

namespace nb = nanobind;

using Triple = std::array<double, 3>;

using HostImage = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

std::vector<float> pixels_of(nb::handle object, const std::string& name, const StackShape& shape) {
  if (object.is_none()) return {};
  HostImage image;
  if (!nb::try_cast(object, image)) throw nb::type_error((name + " has the wrong type or length").c_str());
  if (static_cast<Index>(image.shape(0)) != shape.rows || static_cast<Index>(image.shape(1)) != shape.columns) {
    throw InputError(name + " must have the shape (rows, columns) of one projection");
  }
  return {image.data(), image.data() + image.size()};
}

/// One flat, or several in the order of time.
void set_flats(nb::handle flat, FlatsOverTime over_time, const StackShape& shape, Corrections& corrections) {
  const bool several = !flat.is_none() && nb::cast<int>(flat.attr("ndim")) == 3;
  const auto count = static_cast<Index>(several ? nb::len(flat) : 1);
  if (over_time == FlatsOverTime::interpolate && count < 2)
    throw InputError(
        "flats_over_time: interpolate needs a flat of the shape (times, rows, columns), with two times or more");
  corrections.flat = pixels_of(several ? flat.attr("mean")(0) : nb::borrow(flat), "flat", shape);
  for (Index group = 0; over_time == FlatsOverTime::interpolate && group < count; ++group) {
    corrections.flat_groups.push_back({.view = even_flat_time(group, count, shape.views),
                                       .mean = pixels_of(flat[static_cast<std::size_t>(group)], "flat", shape)});
  }
}

/// `keywords` is a JSON object of config keys. `callback` may be None.
nb::object run(const AnyArray& projections, nb::handle geometry, nb::handle grid, const std::string& keywords,
               nb::handle flat, nb::handle dark, bool sum_views, const std::string& method, nb::handle callback) {
  const StackShape shape = shape_of(projections);
  const io::Config config = io::config_of_keywords({keywords, {}});
  Request request = io::make_request(config, scan_of(geometry, shape.columns, shape.rows));
  request.grid = grid_of(grid);
  request.settings.sum_views = sum_views;
  request.settings.method = parse_name<Method>("method", method);
  Corrections& corrections = request.corrections;
  set_flats(flat, config.projections.flats_over_time, shape, corrections);
  corrections.dark = pixels_of(dark, "dark", shape);
  const bool has_white = corrections.white_level || corrections.estimate_white_level || corrections.air;
  if (has_white || !flat.is_none() || !dark.is_none()) corrections.values = Values::intensity;
  return reconstruct_array(projections, std::move(request), callback);
}

std::array<Triple, 3> grid_for(nb::handle geometry, nb::handle grid, Index rows, Index columns) {
  const Grid found = resolve_grid({.scan = scan_of(geometry, columns, rows), .grid = grid_of(grid)});
  const auto triple = [](Vec3 v) { return Triple{v.x, v.y, v.z}; };
  const auto side = [&](int axis) { return static_cast<double>(found.size[axis]); };
  return {Triple{side(0), side(1), side(2)}, triple(found.voxel_mm), triple(found.center_mm)};
}

/// `assignments` are bytes, as the paths in them are.
std::string reconstruct(const fs::path& config, const std::vector<nb::bytes>& assignments, bool force, bool resume,
                        bool dry_run) {
  std::vector<std::string> texts;
  for (const nb::bytes& bytes : assignments) texts.emplace_back(bytes.c_str(), bytes.size());
  return run_interruptibly([&](const Observer& observer) {
    Cluster alone;
    const RunOptions options{.force = force, .resume = resume, .dry_run = dry_run};
    return to_text(tomonest::reconstruct(io::load_config(config, texts), options, observer, alone));
  });
}

/// A message may name a path that is not UTF-8, which nanobind's own translation cannot carry.
template <class Error>
void define_exception(nb::module_& module, const char* name, nb::handle base) {
  const nb::exception<Error> type(module, name, base);
  const auto translate = [](const std::exception_ptr& thrown, void* python_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      PyErr_SetObject(static_cast<PyObject*>(python_type), nb::steal(PyUnicode_DecodeFSDefault(error.what())).ptr());
    }
  };
  nb::register_exception_translator(translate, type.ptr());
}

}  // namespace
}  // namespace tomonest::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's macro
  namespace nb = nanobind;
  module.attr("version") = TOMONEST_VERSION;
  tomonest::python::define_exception<tomonest::InputError>(module, "InputError", PyExc_ValueError);
  tomonest::python::define_exception<tomonest::MachineError>(module, "MachineError", PyExc_RuntimeError);
  module.def("describe_keys", [] { return tomonest::to_text(tomonest::io::describe_keys()); });
  module.def("run", tomonest::python::run, nb::arg("projections").noconvert(), nb::arg("geometry"), nb::arg("grid"),
             nb::arg("keywords"), nb::arg("flat").none(), nb::arg("dark").none(), nb::arg("sum_views"),
             nb::arg("method"), nb::arg("callback").none());
  tomonest::python::define_transform(module);
  module.def("grid_for", tomonest::python::grid_for);
  module.def("reconstruct", tomonest::python::reconstruct);
}
