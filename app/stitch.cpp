#include "volume/stitch.hpp"

#include <fmt/format.h>

#include "app/command.hpp"

namespace tomonest::app {
namespace {

class Stitch : public Command {
 public:
  Stitch() : Command("stitch", "Join volumes that overlap along z") {}

  void declare(Arguments& arguments) override {
    arguments.required("volumes", volumes_, "The parts, in any order");
    arguments.required("-o,--output", output_, "The volume to write");
    arguments.flag("-f,--force", force_, "Replace an existing volume");
    arguments.example("tomonest stitch volume_00.mha volume_01.mha -o whole.mha");
  }

  int run(Console& console) override {
    const Json report = stitch({volumes_.begin(), volumes_.end()}, output_, force_, console.observer());
    std::string text;
    for (const Json& seam : report["seams"]) {
      text += fmt::format("seam     {} on {}: {:.1f} slices shared, moved by {:+.2f} voxels in x, y and z\n",
                          seam.value("upper", ""), seam.value("lower", ""), seam.value("overlap_slices", 0.0),
                          fmt::join(seam["correction_voxels"].get<std::vector<double>>(), ", "));
    }
    console.result(report, text + fmt::format("wrote    {}\n", output_));
    return report["agree"] ? kDone : kVolumesDiffer;
  }

 private:
  std::vector<std::string> volumes_;
  std::string output_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_stitch() { return std::make_unique<Stitch>(); }

}  // namespace tomonest::app
