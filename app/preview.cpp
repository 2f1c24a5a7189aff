#include "job/run/preview.hpp"

#include <optional>

#include "app/command.hpp"
#include "app/summary.hpp"
#include "app/sweep.hpp"
#include "app/viewer/picture.hpp"
#include "io/formats/formats.hpp"
#include "io/output/file_sink.hpp"
#include "io/output/replace.hpp"

namespace tomonest::app {
namespace {

/// A curve and a threshold of metal depend on each other. So a sweep of one finds the other anew for each slice.
std::string partner_of(const std::string& key) {
  const std::string curve = "corrections.beam_hardening";
  const std::string metal = "corrections.metal";
  return key == curve ? metal : key == metal ? curve : "";
}

class Preview : public Command {
 public:
  Preview() : Command("preview", "Reconstruct one slice at once, or one for each value of a key") {}

  void declare(Arguments& arguments) override {
    config_.declare(arguments);
    config_.declare_inspection(arguments);
    arguments.required("-o,--output", output_, "A labelled .png sheet, or a .tif stack of the values");
    arguments.option("--row", row_, "The detector row whose slice to show; by default the volume's middle");
    arguments.option("--sweep", sweep_, "KEY=FROM:TO:STEP or KEY=A,B,C; KEY[N] is an element of a list");
    arguments.option("--range", range_, "The values of black and white, as in 0,0.05; by default from the data");
    arguments.flag("-f,--force", force_, "Replace an existing stack, or a PNG that tomonest did not draw");
    arguments.example("tomonest preview scan.yaml --sweep geometry.axis_column=60:68:1 -o sweep.png");
  }

  int run(Console& console) override {
    const Stopwatch watch;
    const Observer observer = console.observer();
    const Observer without_progress{observer.on_warning, {}, observer.should_stop};
    const bool picture = io::has_ending(output_, ".png");
    if (!picture) io::writer_for(output_);
    if (!picture && range_) throw InputError("--range sets the greys of a .png, and a stack keeps its values");
    const Sweep sweep = sweep_.empty() ? Sweep{.values = {io::Node()}} : Sweep::parse(sweep_);
    io::Document document = config_.document();
    const std::string partner = partner_of(sweep.key);
    io::Node asked_of_partner;
    std::vector<LabelledSlice> slices;
    io::Guard guard;
    Json cures;
    io::Output output{.path = output_, .type = io::usual_type(output_)};
    for (const io::Node& value : sweep.values) {
      if (!sweep.key.empty()) sweep.assign(value, document);
      Job job{io::Config(document), without_progress};
      guard = job.guard;
      if (job.config.output.in_pixels) output.count_in_pixels();
      (picture ? io::require_free_picture : io::require_free_volume)(output_, guard, force_);
      if (!partner.empty()) {
        const io::Node* stated = document.find(partner);
        asked_of_partner = stated != nullptr ? *stated : io::parse_value(job.config.inspection.cure ? "auto" : "off");
      }
      const Diagnosis diagnosis = cure(job, {.held_key = sweep.key}, without_progress);
      if (slices.empty()) cures = json_of(diagnosis.cures);
      Slice slice = preview(job, diagnosis, row_, without_progress);
      // The first slice settles the cures and the grid for the others.
      document = job.config.document;
      for (const char* key : {"geometry.axis_column", "geometry.roll_deg"}) {
        if (job.value_of(key) == "auto") document.set(key, {});  // it was not found
      }
      if (!partner.empty()) document.set(partner, asked_of_partner);
      io::relax_inspection(document, {}, true);
      document.set("volume.voxel_mm", io::node_of(slice.grid.voxel_mm));
      const Grid whole = resolve_grid(job.request);
      document.set("volume.size", io::node_of(whole.size));
      document.set("volume.center_mm", io::node_of(whole.center_mm));
      const std::string label = sweep.key.empty()
                                    ? "z = " + format_length(slice.grid.center_mm.z, output.in_pixels ? "pixels" : "mm")
                                    : sweep.label(value);
      if (!slices.empty() && slice.grid.size != slices[0].grid.size)
        throw InputError("--sweep: the slices must have one size");
      slices.push_back({slice.grid, std::move(slice.voxels), label});
      observer.progress(slices.size(), sweep.values.size());
    }
    picture ? save_picture(output_, draw_sheet(slices, output.in_pixels, range_))
            : save_stack(output, slices, guard, observer);

    Json report{{"output", output_},
                {"z_mm", slices[0].grid.center_mm.z},
                {"slices", slices.size()},
                {"cures", cures},
                {"seconds", watch.seconds()}};
    if (!sweep.key.empty()) report.update(sweep.describe());
    console.result(report, describe_cures(report) + fmt::format("wrote {}\n", output_));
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
  std::optional<GreyRange> range_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_preview() { return std::make_unique<Preview>(); }

}  // namespace tomonest::app
