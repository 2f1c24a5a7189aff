#include <algorithm>

#include "app/command.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/output/replace.hpp"
#include "io/text/patterns.hpp"
#include "job/run/reconstruct.hpp"
#include "reconstruction/device/gpu.hpp"
#include "volume/difference.hpp"

namespace tomonest::app {
namespace {

/// Of the flat volume's largest value. Sums in another order differ by about a tenth of it.
constexpr double kRounding = 1e-5;

/// "out/head.nii.gz" becomes "out/head_tiles_atomic.nii.gz", and slices get a folder each.
fs::path variant_path(const fs::path& output, const std::string& variant) {
  const std::string name = output.filename().string();
  if (io::NumberedName::parse(name)) return output.parent_path() / variant / name;
  const std::size_t ending = name.size() - io::ending_length(output);
  return output.parent_path() / (name.substr(0, ending) + "_" + variant + name.substr(ending));
}

Statistics difference_on_gpu(int gpu, const fs::path& volume, const fs::path& reference) {
  const auto first = io::open_volume(volume);
  return compare_images(*first, *io::open_volume(reference), first->info().box(),
                        [gpu](const float* values, const float* expected, Index count) {
                          const std::shared_ptr<void> memory = allocate_on_gpu(gpu, 2 * count * kFloatBytes);
                          auto* both = static_cast<float*>(memory.get());
                          copy_with_gpu(gpu, both, values, count * kFloatBytes);
                          copy_with_gpu(gpu, both + count, expected, count * kFloatBytes);
                          return gpu_statistics(gpu, both, both + count, count);
                        });
}

class Compare : public Command {
 public:
  Compare() : Command("compare", "Reconstruct with every kernel and write scheme, and compare each with flat") {}

  void declare(Arguments& arguments) override {
    config_.declare(arguments);
    config_.declare_inspection(arguments);
    arguments.option("-o,--output", output_,
                     "The name that the six volumes' names are made from, in place of output.volume");
    arguments.flag("-f,--force", force_, "Replace existing volumes");
    arguments.example("tomonest compare scan.yaml -o kernels/volume.mha");
  }

  int run(Console& console) override {
    const io::Config config = config_.load();
    // The kernels differ only in FBP.
    if (config.settings.method == Method::fbp) config_.assignments.emplace_back("reconstruction.method=fbp");
    if (config.settings.device == Device::cpu)
      throw InputError("compare needs a GPU, but reconstruction.device is cpu");
    if (const GpuSurvey found = find_gpus(); found.gpus.empty())
      throw MachineError("compare needs a GPU: " + found.why_none);
    const int gpu = config.settings.gpus.empty() ? 0 : config.settings.gpus[0];
    fs::path base = output_.empty() ? config.output.path : fs::path(output_);
    if (base.empty() || fs::is_directory(base)) base = (base.empty() ? config.document.folder() : base) / "volume.mha";
    const io::Guard guard = Job(config, console.observer()).guard;
    std::vector<std::pair<std::string, std::string>> variants;
    for (const char* kernel : {"flat", "tiles", "blocks"}) {
      for (const char* writes : Names<Writes>::kAll) {
        variants.emplace_back(kernel, writes);
        io::require_free_volume(variant_path(base, fmt::format("{}_{}", kernel, writes)), guard, force_);
      }
    }

    // `blocks` has no strips, so all take the sampling that it would.
    std::vector<std::string> for_blocks{"reconstruction.kernel=blocks", output_assignment(base)};
    if (const Sampling named = config.settings.sampling; named == Sampling::strips || is_for_cpu_alone(named)) {
      console.observer().warn("kernel: blocks has no sampling: " + name_of(named) +
                              ", so all kernels are compared with another");
      for_blocks.emplace_back("reconstruction.sampling=auto");
    }
    const std::string sampling =
        reconstruct(config_.load(for_blocks), {.dry_run = true}, console.observer()).at("sampling");

    Json runs = Json::array();
    std::string table = fmt::format("{:<7} {:<12} {:>9} {:>9} {:>12} {:>10}\n", "kernel", "writes", "seconds", "GUPS",
                                    "child grids", "from flat");
    bool all_agree = true;
    for (const auto& [kernel, writes] : variants) {
      const fs::path path = variant_path(base, fmt::format("{}_{}", kernel, writes));
      const Json report =
          reconstruct(config_.load({"reconstruction.kernel=" + kernel, "reconstruction.writes=" + writes,
                                    "reconstruction.sampling=" + sampling, "output.type=float32", "output.range=auto",
                                    "output.water_per_mm=", output_assignment(path)}),
                      {.force = force_}, console.observer());
      const Statistics found = difference_on_gpu(gpu, path, variant_path(base, "flat_partitioned"));
      const double peak = std::max(std::abs(found.reference.range.low), std::abs(found.reference.range.high));
      const double difference = found.largest_difference == 0 ? 0 : found.largest_difference / peak;
      const bool agrees = found.not_finite == 0 && difference <= kRounding;
      all_agree = all_agree && agrees;
      const double seconds = report["stage_seconds"]["backproject"];
      runs.push_back({{"kernel", kernel},
                      {"writes", writes},
                      {"sampling", report["sampling"]},
                      {"volume", report["output"]},
                      {"seconds", seconds},
                      {"gups", report["backprojection_gups"]},
                      {"child_grids", report["child_grids"]},
                      {"max_abs", found.largest_difference},
                      {"relative_max_abs", difference},
                      {"relative_rmse", found.relative_rmse()},
                      {"identical", found.identical()},
                      {"agrees", agrees}});
      table +=
          fmt::format("{:<7} {:<12} {:>9.4f} {:>9.1f} {:>12} {:>10}{}\n", kernel, writes, seconds,
                      report["backprojection_gups"].get<double>(), report["child_grids"].get<Index>(),
                      found.identical() ? "identical" : fmt::format("{:.1e}", difference), agrees ? "" : "  DIFFERS");
    }
    table += fmt::format("Times are of back-projection alone, with {} sampling. The volumes are {} and the like.\n",
                         sampling, runs[0]["volume"].get<std::string>());
    console.result({{"passed", all_agree}, {"runs", runs}}, table);
    return all_agree ? kDone : kVolumesDiffer;
  }

 private:
  ConfigArguments config_;
  std::string output_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_compare() { return std::make_unique<Compare>(); }

}  // namespace tomonest::app
