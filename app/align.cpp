#include "app/command.hpp"
#include "io/config/edit.hpp"
#include "job/job.hpp"

namespace tomonest::app {
namespace {

class Align : public Command {
 public:
  Align() : Command("align", "Find the axis column, the roll and the sense of rotation from the data") {}

  void declare(Arguments& arguments) override {
    config_.declare(arguments);
    arguments.flag("--write", write_, "Put what was found into the config");
    arguments.example("tomonest align scan.yaml --write");
  }

  int run(Console& console) override {
    const Stopwatch watch;
    const Observer observer = console.observer();
    const Job job(config_.load(), observer);
    const Alignment found = job.find_alignment({}, observer);
    if (!found.doubt.empty()) console.warn("low confidence: " + found.doubt);
    const auto figure = [](double value, double error, bool known) {
      return known ? fmt::format("{:.3f} +- {:.3f}", value, error) : fmt::format("unknown; {:.6g} is kept", value);
    };
    std::string text = fmt::format("axis_column  {}\nroll_deg     {}\nsense        {}\nconfidence   {:.2f}\n",
                                   figure(found.axis_column, found.axis_error, found.axis_found),
                                   figure(found.roll_deg, found.roll_error_deg, found.roll_found), name_of(found.sense),
                                   found.confidence);
    if (write_ && !found.axis_found) throw InputError("nothing was written, because the axis was not found");
    if (write_) {
      auto changes = job.changes_for(found);
      if (!found.roll_found && job.config.geometry.unknowns.roll) changes.emplace_back("roll_deg", io::Node::number(0));
      const fs::path backup = io::edit_config(config_.path, "geometry", changes);
      if (!backup.empty())
        console.warn(fmt::format("the config's layout could not be kept; the old one is {}", backup.string()));
      text +=
          fmt::format("wrote {}{}\n", config_.path, found.sense == Sense::reversed ? ", with the angles negated" : "");
    }
    console.result({{"axis_column", found.axis_column},
                    {"roll_deg", found.roll_deg},
                    {"sense", name_of(found.sense)},
                    {"confidence", found.confidence},
                    {"reliable", found.doubt.empty()},
                    {"axis_error", found.axis_error},
                    {"roll_error_deg", found.roll_error_deg},
                    {"written", write_},
                    {"seconds", watch.seconds()}},
                   text);
    return kDone;
  }

 private:
  ConfigArguments config_;
  bool write_ = false;
};

}  // namespace

std::unique_ptr<Command> make_align() { return std::make_unique<Align>(); }

}  // namespace tomonest::app
