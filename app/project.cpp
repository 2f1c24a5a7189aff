#include "job/run/project.hpp"

#include <cmath>

#include "app/command.hpp"

namespace tomonest::app {
namespace {

class Project : public Command {
 public:
  Project() : Command("project", "Write a volume's line integrals in a config's geometry") {}

  void declare(Arguments& arguments) override {
    arguments.required("volume", volume_, "The volume to project");
    config_.declare(arguments);
    arguments.required("-o,--output", output_, "The stack of views to write");
    arguments.list("--detector", detector_, 2, "COLUMNS,ROWS, in place of those of the config's projections");
    arguments.flag("-f,--force", force_, "Replace an existing stack");
    arguments.example("tomonest project volume.mha scan.yaml -o views.tif");
  }

  int run(Console& console) override {
    Projection wanted{.volume = volume_, .stack = output_, .force = force_};
    io::Document document = config_.document();
    if (!detector_.empty()) {
      wanted.detector = {side(detector_[0]), side(detector_[1])};
      if (document.find("projections.files") == nullptr) document.set("projections.files", io::Node::string("none"));
    }
    const Json report = project(wanted, io::Config(std::move(document)), console.observer());
    console.result(report, fmt::format("wrote {} views to {}\n", report.value("views", Index{0}), output_));
    return kDone;
  }

 private:
  static Index side(double pixels) {
    if (!(pixels >= 1 && pixels <= kMaxSide && pixels == std::floor(pixels)))
      throw InputError(fmt::format("--detector takes two whole numbers from 1 to {}, not {}", kMaxSide, pixels));
    return static_cast<Index>(pixels);
  }

  std::string volume_, output_;
  ConfigArguments config_;
  std::vector<double> detector_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_project() { return std::make_unique<Project>(); }

}  // namespace tomonest::app
