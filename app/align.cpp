#include "app/command.hpp"
#include "io/config/edit.hpp"
#include "io/text/text_file.hpp"
#include "job/alignment.hpp"
#include "job/job.hpp"

namespace tomonest::app {
namespace {

class Align : public Command {
 public:
  Align() : Command("align", "Find the axis column, the roll and the sense of rotation from the data") {}

  void declare(Arguments& arguments) override {
    config_.declare(arguments);
    arguments.flag("--write", write_, "Put what was found, and what --set changed, into the config");
    arguments.example("tomonest align scan.yaml --write");
  }

  int run(Console& console) override {
    const Stopwatch watch;
    const Observer observer = console.observer();
    const Job job(config_.load(), observer);
    const Alignment found = job.find_alignment({}, observer);
    if (!found.doubt.empty()) console.warn("low confidence: " + found.doubt);
    const auto figure = [](double value, double error, double confidence, bool known) {
      if (!known) return fmt::format("unknown; {:.6g} is kept", value);
      return fmt::format("{:.3f} +- {:.3f}, confidence {:.2f}", value, error, confidence);
    };
    std::string text =
        fmt::format("axis_column  {}\nroll_deg     {}\nsense        {}\nconfidence   {:.2f}\n",
                    figure(found.axis_column, found.axis_error, found.axis_confidence, found.axis_found),
                    figure(found.roll_deg, found.roll_error_deg, found.roll_confidence, found.roll_found),
                    name_of(found.sense), found.confidence);
    if (write_ && !found.axis_found) throw InputError("nothing was written, because the axis was not found");
    if (write_) {
      const fs::path backup = io::edit_config(config_.path, changes_to_write(job, found));
      if (!backup.empty())
        console.warn(fmt::format("the config's layout could not be kept; the old one is {}", backup.string()));
      text +=
          fmt::format("wrote {}{}\n", config_.path, found.sense == Sense::reversed ? ", with the angles negated" : "");
    }
    Json report = json_of(found);
    report.update({{"written", write_}, {"seconds", watch.seconds()}});
    console.result(report, text);
    return kDone;
  }

 private:
  /// What was found holds only under the keys that --set changed, so they are written too.
  std::vector<std::pair<std::string, io::Node>> changes_to_write(const Job& job, const Alignment& found) const {
    std::vector<std::pair<std::string, io::Node>> changes;
    for (const std::string& assignment : config_.assignments) {
      const std::vector<std::string_view> parts = io::split(io::trim(io::split(assignment, '=')[0]), '.');
      const std::string key =
          fmt::format("{}", fmt::join(parts.begin(), parts.begin() + std::min<Index>(2, std::ssize(parts)), "."));
      const io::Node* value = job.config.document.find(key);
      changes.emplace_back(key, value != nullptr ? *value : io::Node());
    }
    if (!found.roll_found && job.config.geometry.unknowns.roll)
      changes.emplace_back("geometry.roll_deg", io::Node::number(0));
    for (const auto& [key, value] : job.changes_for(found)) changes.emplace_back("geometry." + key, value);
    return changes;
  }

  ConfigArguments config_;
  bool write_ = false;
};

}  // namespace

std::unique_ptr<Command> make_align() { return std::make_unique<Align>(); }

}  // namespace tomonest::app
