// Times the library on synthetic data, and prints one JSON object a measurement. benchmarks/run.py makes the tables.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <random>

#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/gpu.hpp"
#include "reconstruction/iterative.hpp"
#include "reconstruction/xray_transform.hpp"
#ifdef TOMONEST_HAS_CUDA
#include "reconstruction/cuda/backprojector.hpp"
#include "reconstruction/operators/fbp_setup.hpp"
#include "reconstruction/projectors/chooser.hpp"
#endif

namespace tomonest {
namespace {

using Json = nlohmann::ordered_json;
using Options = std::map<std::string, std::string>;

/// size^3 voxels, or size^2 x `slices`, from views as wide and as tall, with no mask. A voxel is `voxel` long, and a
/// unit of length at the axis spans `pixels`. The source is three widths away, unless `cone` gives the angle from the
/// central ray to the detector's edge; 0 is a parallel beam. `tilt` is that of laminography, and `lean` the detector's.
/// A helix rises by `pitch` times the detector's height in each turn.
Request standard_problem(const Options& options) {
  const auto number = [&](const char* key) { return std::stod(options.at(key)); };
  const Index size = std::stoll(options.at("size"));
  const Index slices = options.at("slices").empty() ? size : std::stoll(options.at("slices"));
  const Index views = std::stoll(options.at("views"));
  const auto width = static_cast<double>(size);
  const double slope = options.at("cone").empty() ? 1.0 / 6 : std::tan(radians(number("cone")));
  const double source = slope > 0 ? width / 2 / slope : 0;
  const double pixel = (slope > 0 ? 2 : 1) / number("pixels");
  const Index columns = std::llround(width * number("pixels"));
  const Index rows = std::llround(static_cast<double>(std::min(slices, size)) * number("pixels"));
  const double voxel = number("voxel");
  const CircularGeometry geometry{.beam = slope > 0 ? Beam::cone : Beam::parallel,
                                  .source_to_axis_mm = source,
                                  .source_to_detector_mm = 2 * source,
                                  .pixel_width_mm = pixel,
                                  .pixel_height_mm = pixel,
                                  .angles_deg = even_angles(views, 0, number("arc") / static_cast<double>(views)),
                                  .axis_column = static_cast<double>(columns - 1) / 2 + 3.3,
                                  .roll_deg = number("roll"),
                                  .tilt_deg = number("tilt"),
                                  .helix_mm_per_turn = number("pitch") * width,
                                  .detector_tilt_deg = number("lean")};
  Request request{
      make_scan(geometry, columns, rows), {std::array{size, size, slices}, Vec3{voxel, voxel, voxel}, {}}, {}, {}};
  request.corrections.truncation = Truncation::none;  // noise has no air at its edges
  request.settings.mask = number("mask") != 0;
  request.settings.device = parse_name<Device>("device", options.at("device"));
  request.settings.sampling = parse_name<Sampling>("sampling", options.at("sampling"));
  request.settings.gpu_memory = std::llround(number("gpu_gib") * kGiB);
  request.settings.launch = {parse_name<Kernel>("kernel", options.at("kernel")),
                             parse_name<Writes>("writes", options.at("writes"))};
  return request;
}

/// Zeros would run faster than real data.
HostBuffer noise(std::array<Index, 3> size) {
  const Index pixels = size[0] * size[1];
  HostBuffer buffer(size[2] * pixels * kFloatBytes);
  parallel_for(size[2], [&](Index view) {
    std::minstd_rand random(view + 1);
    std::generate_n(buffer.data<float>() + view * pixels, pixels,
                    [&] { return static_cast<float>(random()) / 2147483648.0F; });
  });
  return buffer;
}

HostBuffer noise(const Scan& scan) { return noise({scan.columns, scan.rows, scan.view_count()}); }

/// The run with the median time, after one that warms up.
template <class Run>
Json median_run(const Request& request, int repeats, const Run& run) {
  run();
  std::vector<Json> runs(repeats);
  std::generate(runs.begin(), runs.end(), run);
  std::sort(runs.begin(), runs.end(), [](const Json& a, const Json& b) { return a["seconds"] < b["seconds"]; });
  Json median = runs[runs.size() / 2];
  median["gups"] = static_cast<double>(resolve_grid(request).voxels() * request.scan.view_count()) /
                   median["seconds"].get<double>() / 1e9;
  return median;
}

/// The whole FDK, from one host array to another, which is new in each run.
Json time_arrays(const Request& request, int repeats) {
  const Scan& scan = request.scan;
  const HostBuffer projections = noise(scan);
  const Grid grid = resolve_grid(request);
  return median_run(request, repeats, [&] {
    const Stopwatch watch;
    const HostBuffer volume(grid.voxels() * kFloatBytes);
    ArraySink sink(volume.data<float>(), grid);
    const Tally tally =
        fdk(request, ArraySource(projections.data(), {scan.columns, scan.rows, scan.view_count()}), sink);
    return Json{{"seconds", watch.seconds()},
                {"stage_seconds",
                 {{"read", tally.read_seconds},
                  {"filter", tally.filter_seconds},
                  {"backproject", tally.backproject_seconds},
                  {"write", tally.write_seconds}}}};
  });
}

/// One direction of the X-ray transform, between arrays on the device.
template <bool kAdjoint>
Json time_transform(const Request& request, int repeats) {
  XrayTransform transform(request.scan, resolve_grid(request), request.settings);
  std::vector<std::shared_ptr<void>> held;
  const auto filled = [&](std::array<Index, 3> size) {
    const auto host = std::make_shared<HostBuffer>(noise(size));
    if (transform.gpus().empty()) {
      held.push_back(host);
      return Store(size, host_storage(host->data<float>()));
    }
    void* floats = held.emplace_back(allocate_on_gpu(0, host->bytes())).get();
    copy_with_gpu(0, floats, host->data(), host->bytes());
    return Store(size, gpu_storage(0, static_cast<float*>(floats)));
  };
  const Store volume = filled(transform.domain());
  const Store views = filled(transform.range());
  return median_run(request, repeats, [&] {
    const Stopwatch watch;
    kAdjoint ? transform.adjoint(views, volume) : transform.forward(volume, views);
    return Json{{"seconds", watch.seconds()}, {"sampling", name_of(transform.sampling())}};
  });
}

/// The mean of the regularised solver's first passes. Voxels may be negative, so that none is zero and skipped.
Json time_pass(Request request, int repeats) {
  request.settings.method = Method::iterative;
  request.settings.passes = repeats;
  request.settings.nonnegative = false;
  const Scan& scan = request.scan;
  const HostBuffer projections = noise(scan);
  const Grid grid = resolve_grid(request);
  const HostBuffer volume(grid.voxels() * kFloatBytes);
  ArraySink sink(volume.data<float>(), grid);
  const Solution solution =
      iterative(request, ArraySource(projections.data(), {scan.columns, scan.rows, scan.view_count()}), sink);
  return {{"seconds", solution.pass_seconds / repeats}, {"subsets", solution.history.back().subsets}};
}

#ifdef TOMONEST_HAS_CUDA
/// The share of the views in which a voxel on the axis falls on the detector.
double share_seen(const SystemGeometry& geometry) {
  double seen = 0;
  for (const DetectorFromVoxel& view : geometry.views) {
    for (Index slice = 0; slice < geometry.grid.size[2]; ++slice) {
      const Vec3 voxel{0, 0, static_cast<double>(slice) - geometry.grid.middle(2)};
      const double row = view.row.at(voxel) / view.depth.at(voxel);
      seen += row > -0.5 && row < static_cast<double>(geometry.rows) - 0.5 ? 1 : 0;
    }
  }
  return seen / static_cast<double>(geometry.view_count() * geometry.grid.size[2]);
}

/// That of the request's filtered views.
SystemGeometry filtered_geometry(const Request& request) {
  const Scan& scan = request.scan;
  const HostBuffer unread(scan.columns * scan.rows * scan.view_count() * kFloatBytes);
  const ArraySource source(unread.data(), {scan.columns, scan.rows, scan.view_count()});
  return set_up_fbp({source, scan, request.corrections}, request.grid, request.settings).geometry;
}

/// Back-projection alone, with the packing of textures, from views on the GPU to a volume there.
Json time_backprojection(const Request& request, int repeats) {
  const SystemGeometry geometry = filtered_geometry(request);
  const Grid& grid = geometry.grid;
  Target target = choose_devices(request.settings);
  if (target.device != Device::cuda) throw MachineError("this benchmark needs a GPU");
  choose_projector(
      {.geometry = geometry, .sampling = request.settings.sampling, .launch = request.settings.launch, .observer = {}},
      target);
  constexpr Index kDifferentViews = 16;
  const HostBuffer host = noise({geometry.columns, geometry.rows, kDifferentViews});
  const Index pixels = geometry.columns * geometry.rows;
  const auto views = cuda::device_array<float>(pixels * round_up(geometry.view_count(), kDifferentViews));
  const auto volume = cuda::device_array<float>(grid.voxels());
  copy_with_gpu(0, views.get(), host.data(), host.bytes());
  for (Index view = kDifferentViews; view < geometry.view_count(); view += kDifferentViews)
    copy_with_gpu(0, views.get() + view * pixels, views.get(), host.bytes());
  Json median = median_run(request, repeats, [&] {
    const Stopwatch watch;
    cuda::clear_async(volume.get(), grid.voxels() * kFloatBytes, nullptr);
    const Index children =
        cuda::backproject(geometry, views.get(), volume.get(), {target.sampling, request.settings.launch});
    return Json{{"seconds", watch.seconds()}, {"sampling", name_of(target.sampling)}, {"child_grids", children}};
  });
  if (geometry.is_helical()) median["gups"] = median["gups"].get<double>() * share_seen(geometry);
  return median;
}
#else
Json time_backprojection(const Request& /*request*/, int /*repeats*/) {
  throw MachineError("this benchmark needs CUDA");
}
#endif

Json run_benchmark(const std::vector<std::string>& words) {
  Options options{{"size", "1024"},   {"slices", ""},       {"views", "1201"},   {"arc", "360"},
                  {"cone", ""},       {"voxel", "1"},       {"pixels", "1"},     {"roll", "0"},
                  {"tilt", "0"},      {"lean", "0"},        {"pitch", "0"},      {"mask", "0"},
                  {"device", "auto"}, {"sampling", "auto"}, {"kernel", "tiles"}, {"writes", "partitioned"},
                  {"gpu_gib", "0"},   {"repeats", "3"}};
  for (std::size_t i = 2; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    if (!options.contains(words[i].substr(0, equals))) throw InputError("unknown option " + words[i]);
    options[words[i].substr(0, equals)] = words[i].substr(equals + 1);
  }
  const std::array<std::function<Json(const Request&, int)>, 5> jobs{
      time_backprojection, time_arrays, time_transform<false>, time_transform<true>, time_pass};
  const auto job = choose("usage: tomonest-bench JOB [key=value ...]; JOB", words.size() > 1 ? words[1] : "",
                          {"backproject", "arrays", "forward", "adjoint", "pass"});
  return jobs.at(job)(standard_problem(options), std::max(std::stoi(options.at("repeats")), 1));
}

}  // namespace
}  // namespace tomonest

int main(int count, char** words) {
  try {
    std::cout << tomonest::run_benchmark({words, words + count}) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
