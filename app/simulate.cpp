#include "job/run/simulate.hpp"

#include <cmath>

#include "app/command.hpp"

namespace tomonest::app {
namespace {

/// In volume widths. The volume's corners are 0.71 from the axis, so a nearer source would pass through it.
constexpr double kNearestSource = 0.75;
/// Far past where float32 can still show the noise.
constexpr double kMostPhotons = 1e12;
constexpr double kMostWobbleDeg = 10;
constexpr double kMostFilterMm = 100;

class Simulate : public Command {
 public:
  Simulate() : Command("simulate", "Write a phantom's projections, its true volume and a config for them") {}

  void declare(Arguments& arguments) override {
    arguments.option("phantom", phantom_, "shepp-logan, or a phantom's YAML file");
    arguments.option("-o,--output", folder_, "The folder to write");
    arguments.option("--size", simulation_.size, 2, kMaxSide, "Voxels and pixels along each side");
    arguments.option("--rows", simulation_.rows, 1, kMaxSide, "The detector's rows; by default the size");
    arguments.option("--views", simulation_.views, 1, kMaxViews, "Projections; by default 1.5 times the size");
    arguments.option("--beam", beam_, "cone or parallel");
    arguments.option("--arc", simulation_.arc_deg,
                     "Degrees that the views cover; by default 360, or what a helix needs");
    arguments.option("--source-distance", simulation_.source_distance, kNearestSource, INFINITY,
                     "From the source to the axis, in volume widths");
    arguments.option("--axis-offset", simulation_.axis_offset, "Pixels from the middle column to the axis");
    arguments.option("--roll", simulation_.roll_deg, "The detector's roll, in degrees");
    arguments.option("--tilt", simulation_.tilt_deg, -kMostTiltDeg, kMostTiltDeg, "For laminography, in degrees");
    arguments.option("--detector", detector_, "flat or cylinder");
    arguments.option("--pitch", simulation_.pitch,
                     "For a helix: its rise in a turn, over the height that the rows see");
    arguments.option("--height", simulation_.height_mm, "Of the source and of the volume's centre, in mm");
    arguments.option("--jitter", simulation_.jitter, 0, kMaxSide, "Shift each view by up to this many pixels");
    arguments.option("--drift", simulation_.drift, -kMaxSide, kMaxSide,
                     "Let the picture drift by this many pixels each way");
    arguments.option("--wobble", simulation_.wobble_deg, 0, kMostWobbleDeg, "Let the axis wobble by this many degrees");
    arguments.flag("--stripes", simulation_.stripes, "Give the detector four kinds of stripe");
    arguments.list("--fringes", fringes_, 3, "DELTA_BETA,KEV,MM: propagate the wave this far behind the sample");
    arguments.option("--kv", kv_, "A tube's voltage; by default all photons have one energy");
    arguments.option("--filter", filter_mm_, "With --kv: the aluminium before the tube, in mm; by default 1");
    arguments.option("--type", type_, "uint16 for counts, or float32 for line integrals");
    arguments.option("--photons", simulation_.photons, 0, kMostPhotons,
                     "Add the noise of this many photons in a pixel of air");
    arguments.option("--seed", seed_, 0, Index{1} << 53, "Of the noise");
    arguments.option("--oversample", oversample_, 1, 8, "Rays along each side of a pixel");
    arguments.flag("--no-truth", no_truth_, "Do not write the true volume");
    arguments.flag("-f,--force", simulation_.force, "Replace an earlier simulation");
    arguments.example("tomonest simulate shepp-logan -o head --size 256 --photons 50000");
  }

  int run(Console& console) override {
    if (simulation_.arc_deg == 0) throw InputError("--arc must not be 0");
    simulation_.phantom = phantom_;
    simulation_.folder = folder_;
    simulation_.beam = parse_name<Beam>("--beam", beam_);
    simulation_.type = parse_name<PixelType>("--type", type_);
    simulation_.detector = parse_name<Detector>("--detector", detector_);
    if (!fringes_.empty())
      simulation_.fringes = {.delta_beta = fringes_[0], .energy_kev = fringes_[1], .distance_mm = fringes_[2]};
    simulation_.tube = tube();
    simulation_.seed = seed_;
    simulation_.oversample = static_cast<int>(oversample_);
    simulation_.truth = !no_truth_;
    const Stopwatch watch;
    const fs::path config = simulate(simulation_, console.observer());
    Json report{{"config", config.string()}, {"seconds", watch.seconds()}};
    if (simulation_.truth) report["truth"] = (simulation_.folder / "truth.mha").string();
    console.result(report, fmt::format("wrote the scan; next: tomonest reconstruct {}\n", config.string()));
    return kDone;
  }

 private:
  std::optional<Tube> tube() const {
    if (!kv_ && filter_mm_) throw InputError("--filter needs --kv");
    if (!kv_) return std::nullopt;
    if (!fringes_.empty()) throw InputError("--fringes are for one energy, and cannot go with --kv");
    const Tube tube{.kv = *kv_, .filter_mm = filter_mm_.value_or(Tube{}.filter_mm)};
    if (!(tube.kv >= kLeastKv && tube.kv <= kMostKv))
      throw InputError(fmt::format("--kv must be from {} to {}", kLeastKv, kMostKv));
    if (!(tube.filter_mm >= 0 && tube.filter_mm <= kMostFilterMm))
      throw InputError(fmt::format("--filter must be from 0 to {}", kMostFilterMm));
    return tube;
  }

  Simulation simulation_;
  std::optional<double> kv_, filter_mm_;
  std::string phantom_ = "shepp-logan";
  std::string folder_ = "simulated";
  std::string beam_ = "cone";
  std::string type_ = "uint16";
  std::string detector_ = "flat";
  std::vector<double> fringes_;
  Index seed_ = 1;
  Index oversample_ = 2;
  bool no_truth_ = false;
};

}  // namespace

std::unique_ptr<Command> make_simulate() { return std::make_unique<Simulate>(); }

}  // namespace tomonest::app
