#include "volume/convert.hpp"

#include "app/command.hpp"
#include "app/summary.hpp"
#include "io/formats/open.hpp"
#include "volume/region.hpp"

namespace tomonest::app {
namespace {

class Convert : public Command {
 public:
  Convert() : Command("convert", "Write a volume, or a part of it, in another format, type or range") {}

  void declare(Arguments& arguments) override {
    arguments.required("volume", volume_, "A volume, or a pattern of slices");
    arguments.required("output", output_, "The volume to write; its ending picks the format");
    arguments.option("--type", type_, "float32, uint8, uint16 or int16; by default float32, if the format has it");
    arguments.option("--range", wanted_.range, "What an integer type's ends stand for; by default the volume's own");
    arguments.option("--region", region_, "Only these voxels, as in 10:99,10:99,0:49 (both ends count)");
    arguments.option("--binning", wanted_.binning, 1, 64, "Voxels to average each way");
    arguments.positive("--water-per-mm", wanted_.water_per_mm, "Water's attenuation, to write Hounsfield units");
    arguments.positive("--voxel-mm", wanted_.voxel_mm, "The voxel's size, for a volume that states none");
    arguments.flag("-f,--force", wanted_.force, "Replace an existing output");
    arguments.example("tomonest convert volume.mha slices/slice_%04d.png --type uint8 --range 0,0.05");
  }

  int run(Console& console) override {
    std::unique_ptr<io::Image> volume = io::open_volume(volume_);
    wanted_.output = output_;
    if (!type_.empty()) wanted_.type = io::output_type("--type", type_);
    wanted_.region = parse_region(region_, volume->info().box());
    const Json report = convert(std::move(volume), wanted_, console.observer());
    std::string text =
        fmt::format("volume   {} voxels of {}\n", join_numbers(report["size"], " x "), report.value("type", ""));
    if (!report["range"].is_null())
      text += fmt::format("range    {} {}\n", join_numbers(report["range"], " to "), report.value("unit", ""));
    console.result(report, text + fmt::format("wrote    {}\n", output_));
    return kDone;
  }

 private:
  std::string volume_, output_, type_, region_;
  Conversion wanted_;
};

}  // namespace

std::unique_ptr<Command> make_convert() { return std::make_unique<Convert>(); }

}  // namespace tomonest::app
