#include <array>
#include <cmath>

#include "app/command.hpp"
#include "app/viewer/picture.hpp"
#include "io/formats/open.hpp"
#include "io/text/text_file.hpp"
#include "volume/difference.hpp"
#include "volume/region.hpp"
#include "volume/resampled.hpp"

namespace tomonest::app {
namespace {

class Diff : public Command {
 public:
  Diff() : Command("diff", "Compare a volume with a reference; exit 1 if they differ") {}

  void declare(Arguments& arguments) override {
    arguments.required("volume", volume_, "A volume, or a pattern of slices");
    arguments.required("reference", reference_, "The volume that is taken to be right");
    arguments.option("--tolerance", tolerance_, 0, INFINITY, "The relative RMSE that still passes");
    arguments.option("--png", png_, "Save both volumes and their difference, through the worst voxel");
    arguments.option("--axes", axes_, "The reference's axes that are our x, y and z, as in x,-z,y");
    arguments.option("--scale", scale_, "Multiply the reference by a number, or by the one that fits best: fit");
    arguments.option("--region", region_, "Compare only these voxels, as in 10:99,10:99,0:49 (both ends count)");
    arguments.flag("--ignore-geometry", ignore_geometry_, "Compare by index, even if spacing or origin differ");
    arguments.flag("-f,--force", force_, "Replace a PNG that tomonest did not draw");
    arguments.example("tomonest diff volume.mha truth.mha --tolerance 0.05 --png difference.png");
  }

  int run(Console& console) override {
    const std::shared_ptr<const io::Image> volume = io::open_volume(volume_);
    const std::shared_ptr<const io::Image> stored = io::open_volume(reference_);
    if (!png_.empty()) require_free_picture(png_, {.volumes = {{volume, volume_}, {stored, reference_}}}, force_);
    Reorientation how = Reorientation::parse(axes_);
    const bool fit = scale_ == "fit";
    how.scale = fit ? 1 : io::parse_number(scale_).value_or(0);
    if (how.scale == 0) throw InputError(fmt::format("--scale takes a number other than 0, or fit, not '{}'", scale_));
    std::shared_ptr<const io::Image> reference = reoriented(stored, how);
    require_same_grid(volume->info(), reference->info(), !ignore_geometry_);
    const std::string& unit = volume->info().scale.unit;
    if (const std::string& other = reference->info().scale.unit;
        !fit && !unit.empty() && !other.empty() && unit != other) {
      console.warn(fmt::format("the volume is in {}, but the reference in {}", unit, other));
    }
    const Box region = parse_region(region_, volume->info().box());
    Statistics found = compare_images(*volume, *reference, region);
    if (fit && found.reference.squares > 0) {
      how.scale = found.products / found.reference.squares;
      reference = reoriented(stored, how);
      found = compare_images(*volume, *reference, region);
    }

    const std::array worst = voxel_at(volume->info().box(), found.count > 0 ? found.largest_at : 0);
    if (!png_.empty()) {
      Scene scene = scene_of({{volume, volume_}, {reference, reference_}});
      scene.cursor = worst;
      save_picture(png_, draw_comparison(scene, {}));
    }
    const bool passed = found.not_finite == 0 && found.relative_rmse() <= tolerance_;
    const Json report{{"passed", passed},
                      {"identical", found.identical()},
                      {"rmse", found.rmse()},
                      {"relative_rmse", found.relative_rmse()},
                      {"max_abs", found.largest_difference},
                      {"max_abs_at", worst},
                      {"psnr", found.psnr()},
                      {"correlation", found.correlation()},
                      {"not_finite", found.not_finite},
                      {"voxels", region.count()},
                      {"scale", how.scale},
                      {"tolerance", tolerance_}};
    std::string text = fmt::format(
        "rmse           {:.6g}\nrelative_rmse  {:.6g}\nmax_abs        {:.6g} at ({})\npsnr           {:.2f} "
        "dB\ncorrelation    {:.8f}\n",
        found.rmse(), found.relative_rmse(), found.largest_difference, fmt::join(worst, ", "), found.psnr(),
        found.correlation());
    if (fit) text += fmt::format("scale          {:.8g}\n", how.scale);
    text += found.identical() ? "identical\n"
            : found.not_finite > 0
                ? fmt::format("different: {} voxels are NaN or infinite\n", found.not_finite)
                : fmt::format("{} the tolerance of {}\n", passed ? "within" : "different: past", tolerance_);
    console.result(report, text);
    return passed ? kDone : kVolumesDiffer;
  }

 private:
  std::string volume_, reference_, png_, region_;
  std::string axes_ = "x,y,z";
  std::string scale_ = "1";
  double tolerance_ = 1e-4;
  bool ignore_geometry_ = false;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_diff() { return std::make_unique<Diff>(); }

}  // namespace tomonest::app
