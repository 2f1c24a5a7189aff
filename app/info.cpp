#include "app/command.hpp"
#include "app/mpi/join.hpp"
#include "app/summary.hpp"
#include "io/formats/open.hpp"
#include "job/run/reconstruct.hpp"
#include "reconstruction/core/machine.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cpu/back_end.hpp"
#include "reconstruction/device/gpu.hpp"
#include "volume/difference.hpp"

namespace tomonest::app {
namespace {

void describe_build(Console& console) {
  const GpuSurvey found = find_gpus();
  Json report{{"version", TOMONEST_VERSION},
              {"cuda", cuda_build()},
              {"mpi", has_mpi_module()},
              {"threads", thread_count()},
              {"instruction_set", cpu::instruction_set()},
              {"free_host_bytes", available_host_memory()},
              {"gpus", Json::array()}};
  std::string text =
      fmt::format("tomonest {}\nbuild    {}; {} MPI\ncpu      {} threads, {}, {} free\n", TOMONEST_VERSION,
                  cuda_build().empty() ? "without CUDA" : cuda_build(), has_mpi_module() ? "with" : "without",
                  thread_count(), cpu::instruction_set(), format_bytes(available_host_memory()));
  for (const GpuInfo& gpu : found.gpus) {
    text += fmt::format("gpu {:<4} {}, sm_{}, {}\n", report["gpus"].size(), gpu.name, gpu.architecture,
                        format_bytes(gpu.memory_bytes));
    report["gpus"].push_back(
        {{"name", gpu.name}, {"architecture", gpu.architecture}, {"memory_bytes", gpu.memory_bytes}});
  }
  console.result(report, found.gpus.empty() ? text + "gpu      none: " + found.why_none + "\n" : text);
}

void describe_volume(const fs::path& path, Console& console) {
  const std::unique_ptr<io::Image> volume = io::open_volume(path);
  const io::ImageInfo& info = volume->info();
  const Statistics found = compare_images(*volume, *volume, info.box());
  const Json report{{"format", info.format},
                    {"size", info.size},
                    {"type", name_of(info.type)},
                    {"voxel_mm", info.spacing ? json_of(*info.spacing) : Json()},
                    {"origin_mm", info.origin ? json_of(*info.origin) : Json()},
                    {"unit", info.scale.unit},
                    {"slope", info.scale.slope},
                    {"intercept", info.scale.intercept},
                    {"minimum", found.values.range.low},
                    {"maximum", found.values.range.high},
                    {"mean", found.mean()},
                    {"not_finite", found.not_finite}};
  const auto lengths = [&](const char* key, const char* separator) {
    return report[key].is_null() ? "not stated" : join_numbers(report[key], separator) + " mm";
  };
  std::string text = fmt::format(
      "format   {}, {}\nsize     {}\nvoxel    {}\norigin   {}\nvalues   {:.6g} to {:.6g}, mean {:.6g} {}\n",
      info.format, name_of(info.type), fmt::join(info.size, " x "), lengths("voxel_mm", " x "),
      lengths("origin_mm", ", "), found.values.range.low, found.values.range.high, found.mean(), info.scale.unit);
  if (!info.scale.is_identity())
    text += fmt::format("stored   value = number * {:.8g} + {:.8g}\n", info.scale.slope, info.scale.intercept);
  if (found.not_finite > 0) text += fmt::format("faults   {} voxels are NaN or infinite\n", found.not_finite);
  console.result(report, text);
}

class Info : public Command {
 public:
  Info() : Command("info", "Describe a volume, a config or, with no path, this build and its devices") {}

  void declare(Arguments& arguments) override {
    arguments.option("path", config_.path, "A volume or a config");
    arguments.option("--set", config_.assignments, "Override a config's key");
    arguments.example("tomonest info volume.mha");
  }

  int run(Console& console) override {
    if (config_.path.empty()) {
      describe_build(console);
    } else if (io::is_config_name(config_.path)) {
      const Json report = reconstruct(config_.load(), {.dry_run = true}, console.observer());
      console.result(report, summarize(report));
    } else {
      describe_volume(config_.path, console);
    }
    return kDone;
  }

 private:
  ConfigArguments config_;
};

}  // namespace

std::unique_ptr<Command> make_info() { return std::make_unique<Info>(); }

}  // namespace tomonest::app
