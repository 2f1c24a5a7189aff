#include "job/preview.hpp"

#include <cmath>
#include <optional>

#include "app/command.hpp"
#include "app/viewer/picture.hpp"
#include "io/formats/formats.hpp"
#include "io/text/text_file.hpp"
#include "io/volume/file_sink.hpp"
#include "io/volume/replace.hpp"

namespace tomonest::app {
namespace {

struct Sweep {
  std::string key;
  std::vector<double> values;
};

Sweep parse_sweep(const std::string& text) {
  constexpr double kMostSlices = 100;
  const std::vector<std::string_view> sides = io::split(text, '=');
  std::vector<double> bounds;
  for (const std::string_view word : io::split(sides.back(), ':'))
    bounds.push_back(io::parse_number(word).value_or(NAN));
  const double steps = sides.size() == 2 && bounds.size() == 3 ? (bounds[1] - bounds[0]) / bounds[2] + 1e-9 : NAN;
  if (!(steps >= 0 && steps < kMostSlices)) {
    throw InputError(fmt::format(
        "--sweep takes KEY=FROM:TO:STEP with 1 to {} values, as in geometry.axis_column=500:520:2, not '{}'",
        kMostSlices, text));
  }
  // The keys that are swept most often are all in one section.
  Sweep sweep{(sides[0].find('.') == std::string_view::npos ? "geometry." : "") + std::string(sides[0]), {}};
  for (int i = 0; i <= steps; ++i) sweep.values.push_back(std::round((bounds[0] + i * bounds[2]) * 1e9) / 1e9);
  return sweep;
}

class Preview : public Command {
 public:
  Preview() : Command("preview", "Reconstruct one slice at once, or one for each value of a key") {}

  void declare(Arguments& arguments) override {
    config_.declare(arguments);
    arguments.required("-o,--output", output_, "A labelled .png sheet, or a .tif stack of the values");
    arguments.option("--row", row_, "The detector row whose slice to show; by default the volume's middle");
    arguments.option("--sweep", sweep_, "KEY=FROM:TO:STEP, for any key that takes a number");
    arguments.flag("-f,--force", force_, "Replace an existing stack, or a grey picture");
    arguments.example("tomonest preview scan.yaml --sweep geometry.axis_column=60:68:1 -o sweep.png");
  }

  int run(Console& console) override {
    const Stopwatch watch;
    const Observer observer = console.observer();
    const Observer without_progress{observer.on_warning, {}, observer.should_stop};
    const bool picture = io::has_ending(output_, ".png");
    if (!picture) io::writer_for(output_);
    const Sweep sweep = sweep_.empty() ? Sweep{"", {0}} : parse_sweep(sweep_);
    const auto assign = [&](io::Document document, double value) {
      if (!sweep.key.empty()) document.set(sweep.key, io::Node::number(value));
      return io::Config(std::move(document));
    };
    io::Document document = config_.document();
    std::vector<LabelledSlice> slices;
    io::Guard guard;
    io::Output output{.path = output_};
    for (const double value : sweep.values) {
      Job job(assign(document, value), without_progress);
      guard = job.guard;
      if (job.config.output.in_pixels) output.count_in_pixels();
      (picture ? io::require_free_picture : io::require_free_volume)(output_, guard, force_);
      job.resolve_alignment(without_progress);
      Slice slice = preview(job, row_, without_progress);
      // The first slice settles the alignment and the grid for the others.
      document = job.config.document;
      document.set("volume.voxel_mm", io::node_of(slice.grid.voxel_mm));
      const Grid whole = resolve_grid(job.request);
      document.set("volume.size", io::node_of(whole.size));
      document.set("volume.center_mm", io::node_of(whole.center_mm));
      const std::string label =
          sweep.key.empty() ? fmt::format("z = {:.4g} {}", slice.grid.center_mm.z, output.in_pixels ? "pixels" : "mm")
                            : fmt::format("{} = {}", sweep.key.substr(sweep.key.find('.') + 1), value);
      slices.push_back({slice.grid, std::move(slice.voxels), label});
      observer.on_progress(static_cast<double>(slices.size()) / static_cast<double>(sweep.values.size()));
    }
    picture ? save_picture(output_, draw_sheet(slices, output.in_pixels)) : save_stack(output, slices, guard, observer);

    Json report{{"output", output_},
                {"z_mm", slices[0].grid.center_mm.z},
                {"slices", slices.size()},
                {"seconds", watch.seconds()}};
    if (!sweep.key.empty()) report.update({{"key", sweep.key}, {"values", sweep.values}});
    console.result(report, fmt::format("wrote {}\n", output_));
    return kDone;
  }

 private:
  void save_stack(const io::Output& output, const std::vector<LabelledSlice>& slices, const io::Guard& guard,
                  const Observer& observer) const {
    Grid grid = slices[0].grid;
    grid.size[2] = std::ssize(slices);
    io::save_volume(output, grid, guard, force_, observer, [&](const Box& box, float* voxels) {
      for (Index z = box.z.begin; z < box.z.end; ++z) {
        io::copy_overlap({grid.box().x, grid.box().y, {z, z + 1}}, slices[z].voxels.data(), box, voxels, kFloatBytes);
      }
    });
  }

  ConfigArguments config_;
  std::string output_, sweep_;
  std::optional<double> row_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_preview() { return std::make_unique<Preview>(); }

}  // namespace tomonest::app
