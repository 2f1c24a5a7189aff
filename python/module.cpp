// tomonest._native. python/tomonest/ gives it its public, typed face.
#include <fmt/format.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <optional>

#include "io/config/keys.hpp"
#include "io/scanner/rtk.hpp"
#include "io/text/text_file.hpp"
#include "python/arrays.hpp"
#include "python/geometry.hpp"
#include "python/knowledge.hpp"
#include "reconstruction/device/host_arrays.hpp"
#include "reconstruction/views/correction/reference_frames.hpp"

namespace tomonest::python {

namespace nb = nanobind;

// Each is defined in a file of its name. Their public faces are _volumes.py, _scans.py and _engine.py.
void define_images(nb::module_& module);
void define_scans(nb::module_& module);
void define_transform(nb::module_& module);

namespace {

/// Of some of the frames of a stack of flats or darks.
ReferenceFrames references_in(const HostFloats& stack, Range frames) {
  const StackShape shape{.columns = static_cast<Index>(stack.shape(2)),
                         .rows = static_cast<Index>(stack.shape(1)),
                         .views = frames.size()};
  return read_reference_frames(ArraySource(stack.data() + frames.begin * shape.rows * shape.columns, shape));
}

ReferenceFrames references_in(const std::optional<HostFloats>& stack) {
  return stack ? references_in(*stack, {0, static_cast<Index>(stack->shape(0))}) : ReferenceFrames{};
}

/// Each flat was taken at a time of its own.
std::vector<FlatGroup> flat_groups_of(const std::optional<HostFloats>& flats, Index views) {
  const auto count = static_cast<Index>(flats ? flats->shape(0) : 0);
  if (count < 2)
    throw InputError(
        "flats_over_time: interpolate needs a flat of the shape (times, rows, columns), with two times or more");
  std::vector<FlatGroup> groups;
  for (Index i = 0; i < count; ++i)
    groups.push_back(
        {.view = even_flat_time(i, count, views), .mean = references_in(*flats, {i, i + 1}).mean, .frames = 1});
  return groups;
}

/// `keywords` is a JSON object of config keys. `callback` and `known` may be None.
nb::object run(KeptMethods& kept, const AnyArray& projections, nb::handle geometry, nb::handle grid,
               const std::string& keywords, const std::optional<HostFloats>& flats,
               const std::optional<HostFloats>& darks, bool sum_views, const std::string& method, nb::handle callback,
               nb::handle known) {
  const StackShape shape = shape_of(projections);
  const io::Config config = kept.config_of(keywords);
  Unknowns unknowns;
  std::optional<CircularGeometry> circular = circular_of(geometry, unknowns);
  Request request = io::make_request(config, circular ? make_scan(*circular, shape.columns, shape.rows)
                                                      : scan_of(geometry, shape.columns, shape.rows));
  request.grid = grid_of(grid);
  request.settings.sum_views = sum_views;
  request.settings.method = parse_name<Method>("method", method);
  request.settings.knowledge = knowledge_of(known, request.grid);
  Corrections& corrections = request.corrections;
  set_references(corrections, references_in(flats), references_in(darks));
  if (config.projections.flats_over_time == FlatsOverTime::interpolate)
    corrections.flat_groups = flat_groups_of(flats, shape.views);
  const bool has_white = corrections.white_level || corrections.estimate_white_level || corrections.air;
  if (has_white || flats || darks) corrections.values = Values::intensity;
  if (unknowns.axis || unknowns.roll) {
    if (request.scan.view_count() != shape.views)
      throw InputError(fmt::format("there are {} projections, but {} angles", shape.views, request.scan.view_count()));
    align_array(projections, corrections, unknowns, *circular);
    request.scan = make_scan(*circular, shape.columns, shape.rows);
  }
  return reconstruct_array(projections, std::move(request), callback, kept);
}

std::string grid_for(nb::handle geometry, nb::handle grid, Index rows, Index columns, const std::string& redundancy) {
  return to_text(
      arguments_of(resolve_grid({.scan = scan_of(geometry, columns, rows),
                                 .grid = grid_of(grid),
                                 .settings = {.redundancy = parse_name<Redundancy>("redundancy", redundancy)}})));
}

std::string vectors_of(nb::handle geometry, Index rows, Index columns) {
  return to_text(arguments_of(scan_of(geometry, columns, rows)));
}

/// The pairs are along the detector's rows and along its columns.
std::string read_rtk(const fs::path& path, Index rows, Index columns, std::array<double, 2> first_pixel_mm,
                     std::array<double, 2> pixel_mm) {
  const io::RtkDetector detector{
      columns, rows, {first_pixel_mm[0], first_pixel_mm[1]}, {pixel_mm[0]}, {0, pixel_mm[1]}};
  const Scan scan = io::rtk_scan(io::parse_rtk(io::read_file(path), path.string()), detector);
  validate(scan);
  return to_text(arguments_of(scan));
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
  using tomonest::python::KeptMethods;
  nb::class_<KeptMethods>(module, "KeptMethods").def(nb::init<>()).def("clear", &KeptMethods::clear);
  module.def("run", tomonest::python::run, nb::arg("kept"), nb::arg("projections").noconvert(), nb::arg("geometry"),
             nb::arg("grid"), nb::arg("keywords"), nb::arg("flat").none(), nb::arg("dark").none(), nb::arg("sum_views"),
             nb::arg("method"), nb::arg("callback").none(), nb::arg("known").none());
  tomonest::python::define_transform(module);
  module.def("grid_for", tomonest::python::grid_for);
  module.def("vectors_of", tomonest::python::vectors_of);
  module.def("read_rtk", tomonest::python::read_rtk);
  tomonest::python::define_images(module);
  tomonest::python::define_scans(module);
}
