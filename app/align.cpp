#include "job/run/align.hpp"

#include "app/command.hpp"
#include "app/viewer/motion_chart.hpp"
#include "app/viewer/picture.hpp"
#include "io/config/compound_values.hpp"
#include "io/config/edit.hpp"
#include "io/output/replace.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "job/run/preview.hpp"

namespace tomonest::app {
namespace {

std::string describe_alignment(const Aligned& aligned) {
  const Alignment& found = aligned.axis;
  const motion::Estimate& estimate = aligned.estimate;
  const auto figure = [](double value, double error, double confidence, bool known) {
    if (!known) return fmt::format("unknown; {:.6g} is kept", value);
    return fmt::format("{:.3f} +- {:.3f}, confidence {:.2f}", value, error, confidence);
  };
  const auto unproven = [&](motion::Freedom freedom) {
    return estimate.possible[freedom] ? "the scan shows no other" : "this scan cannot tell";
  };
  const auto place = [&](motion::Freedom freedom, double value) {
    if (estimate.proven[freedom]) return fmt::format("{:.2f} +- {:.2f}", value, estimate.errors[freedom]);
    return fmt::format("{:.6g} is kept; {}", value, unproven(freedom));
  };
  const std::string moved = aligned.shifts.empty()
                                ? estimate.possible[motion::kAcross] ? "the scan shows none" : "not sought"
                                : fmt::format("{:.2f} pixels across and {:.2f} up, RMS; each view +- {:.2f} and {:.2f}",
                                              estimate.sizes[motion::kAcross], estimate.sizes[motion::kUp],
                                              estimate.errors[motion::kAcross], estimate.errors[motion::kUp]);
  return fmt::format(
      "axis_column  {}\nroll_deg     {}\nsense        {}\nconfidence   {:.2f}\ncentral_row  {}\nslant        "
      "{}\nmotion       {}\n",
      figure(found.axis_column, found.axis_error, found.axis_confidence, found.axis_found),
      figure(found.roll_deg, found.roll_error_deg, found.roll_confidence, found.roll_found), name_of(found.sense),
      found.confidence, place(motion::kCentralRow, estimate.geometry.central_row.value()),
      place(motion::kSlant, estimate.geometry.detector_slant_deg), moved);
}

std::string describe_beads(const beads::Measurement& found) {
  std::string text;
  for (const auto& [key, value, error] : found.figures) {
    text += error ? fmt::format("{:22} {:.6g} +- {:.2g}\n", key, value, *error)
                  : fmt::format("{:22} {:.6g} is kept; these beads cannot tell\n", key, value);
  }
  return text + fmt::format("{} beads, whose shadows fit to {:.3f} pixel RMS{}\n", found.beads.size(), found.residual,
                            found.is_reversed ? " with the angles negated" : "");
}

class Align : public Command {
 public:
  Align() : Command("align", "Find the axis, the detector's place and the motion from the data") {}

  void declare(Arguments& arguments) override {
    config_.declare(arguments);
    arguments.flag("--write", write_, "Put what was found, and what --set changed, into the config");
    arguments.positive("--beads", spacing_mm_,
                       "The scan is of beads, each this many mm from the next; find the scale too");
    arguments.option("--png", picture_, "Save a plot of the motion, beside a slice from before and after");
    arguments.flag("-f,--force", force_, "Let --png replace a PNG that tomonest did not draw");
    arguments.example("tomonest align scan.yaml --write --png motion.png");
  }

  int run(Console& console) override {
    const Stopwatch watch;
    const Observer observer = console.observer();
    Job job(config_.load(), observer);
    if (!picture_.empty()) io::require_free_picture(picture_, job.guard, force_);
    job.keep_views(1);
    Outcome outcome = spacing_mm_ ? by_beads(job, observer) : by_sample(job, console);
    if (!picture_.empty()) draw(job, outcome, observer);
    if (write_) write(job, outcome, console);
    outcome.report.update({{"written", write_}, {"seconds", watch.seconds()}});
    console.result(outcome.report, outcome.text);
    return kDone;
  }

 private:
  struct Outcome {
    Json report;
    std::string text;
    Keys keys;
    ShiftRows shifts;
  };

  Outcome by_beads(const Job& job, const Observer& observer) const {
    BeadAlignment found = align_by_beads(job, *spacing_mm_, observer);
    return {json_of(found.measurement), describe_beads(found.measurement), std::move(found.keys)};
  }

  Outcome by_sample(const Job& job, Console& console) const {
    Aligned found = align_job(job, console.observer());
    if (!found.axis.doubt.empty()) console.warn("low confidence: " + found.axis.doubt);
    if (write_ && !found.axis.axis_found) throw InputError("nothing was written, because the axis was not found");
    if (!found.axis.roll_found && job.config.geometry.unknowns.roll) found.keys.emplace_back("geometry.roll_deg", "0");
    return {json_of(found), describe_alignment(found), std::move(found.keys), std::move(found.shifts)};
  }

  void draw(const Job& job, Outcome& outcome, const Observer& observer) const {
    Keys keys = outcome.keys;
    if (!outcome.shifts.empty()) keys.emplace_back("geometry.shifts", io::node_of(outcome.shifts).to_flow());
    auto [before, after] = before_and_after(job, job.changed(keys), observer);
    const cv::Mat3b slices =
        draw_sheet({{before.grid, std::move(before.voxels), "before"}, {after.grid, std::move(after.voxels), "after"}},
                   job.config.output.in_pixels, std::nullopt);
    save_picture(picture_, draw_motion_chart(outcome.shifts, slices));
    outcome.text += fmt::format("wrote {}\n", picture_);
  }

  /// No file is replaced, because an earlier volume's resolved config may name it.
  fs::path free_name_for_shifts() const {
    const fs::path config = config_.path;
    const auto numbered = [&](const std::string& number) {
      return config.parent_path() / fmt::format("{}.shifts{}.txt", config.stem().string(), number);
    };
    fs::path file = numbered("");
    for (int i = 2; fs::exists(fs::symlink_status(file)); ++i) file = numbered(std::to_string(i));
    return file;
  }

  /// What was found holds only under the keys that --set changed, so they are written too.
  void write(const Job& job, Outcome& outcome, Console& console) const {
    std::vector<std::pair<std::string, io::Node>> changes;
    for (const std::string& assignment : config_.assignments) {
      const std::vector<std::string_view> parts = io::split(io::trim(io::split(assignment, '=')[0]), '.');
      const std::string key =
          fmt::format("{}", fmt::join(parts.begin(), parts.begin() + std::min<Index>(2, std::ssize(parts)), "."));
      const io::Node* value = job.config.document.find(key);
      changes.emplace_back(key, value != nullptr ? *value : io::Node());
    }
    for (const auto& [key, value] : outcome.keys) changes.emplace_back(key, io::parse_value(value));
    if (!outcome.shifts.empty()) {
      const fs::path file = free_name_for_shifts();
      io::save_file(file, io::format_shifts(outcome.shifts));
      changes.emplace_back("geometry.shifts", io::node_of(file.filename()));
      outcome.report["shifts_file"] = file.string();
      outcome.text += fmt::format("wrote {}\n", file.string());
    }
    const fs::path backup = io::edit_config(config_.path, changes);
    if (!backup.empty())
      console.warn(fmt::format("the config's layout could not be kept; the old one is {}", backup.string()));
    const bool is_reversed = outcome.report["sense"] == name_of(Sense::reversed);
    outcome.text += fmt::format("wrote {}{}\n", config_.path, is_reversed ? ", with the angles negated" : "");
  }

  ConfigArguments config_;
  std::optional<double> spacing_mm_;
  std::string picture_;
  bool write_ = false;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_align() { return std::make_unique<Align>(); }

}  // namespace tomonest::app
