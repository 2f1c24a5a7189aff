#include <opencv2/core.hpp>

#include "app/command.hpp"
#include "app/viewer/picture.hpp"
#include "app/viewer/plots.hpp"
#include "io/formats/open.hpp"
#include "volume/region.hpp"

namespace tomonest::app {
namespace {

void report_distribution(const Distribution& found, const std::vector<double>& percents, Json& report,
                         std::string& text) {
  const Summary& summary = found.summary;
  const double mean = summary.count > 0 ? summary.mean : NAN;
  report.update({{"count", summary.count},
                 {"mean", mean},
                 {"std", summary.deviation()},
                 {"min", summary.range.low},
                 {"max", summary.range.high},
                 {"not_finite", summary.not_finite},
                 {"percentiles", Json::object()}});
  text += fmt::format("count    {}\nmean     {:.6g} {}\nstd      {:.6g}\nmin      {:.6g}\n", summary.count, mean,
                      report.value("unit", ""), summary.deviation(), summary.range.low);
  for (std::size_t i = 0; i < found.percentiles.size(); ++i) {
    report["percentiles"][fmt::format("{}", percents[i])] = found.percentiles[i];
    text += fmt::format("{:<8} {:.6g}\n", fmt::format("{}%", percents[i]), found.percentiles[i]);
  }
  text += fmt::format("max      {:.6g}\n", summary.range.high);
}

void report_histogram(const Histogram& histogram, Json& report, std::string& text) {
  std::vector<double> edges{histogram.edge(0)};
  text += "\nfrom         to           count\n";
  for (Index bin = 0; bin < std::ssize(histogram.counts); ++bin) {
    edges.push_back(histogram.edge(bin + 1));
    text += fmt::format("{:<12.6g} {:<12.6g} {}\n", edges[bin], edges[bin + 1], histogram.counts[bin]);
  }
  report["histogram"] = {{"edges", edges}, {"counts", histogram.counts}};
}

void report_profile(const Profile& profile, const std::string& length_unit, Json& report, std::string& text) {
  const auto edges = profile.half_maximum();
  const double width = edges ? edges->second - edges->first : NAN;
  text += fmt::format("{}length   {:.6g} {}\n", text.empty() ? "" : "\n", profile.length, length_unit);
  if (edges) text += fmt::format("width    {:.6g} {}, of the highest peak at half its height\n", width, length_unit);
  text += fmt::format("\n{:<12} value\n", length_unit);
  std::vector<double> distances;
  for (const float value : profile.values) {
    distances.push_back(profile.distance(static_cast<double>(distances.size())));
    text += fmt::format("{:<12.6g} {:.6g}\n", distances.back(), value);
  }
  report["profile"] = {
      {"length_mm", profile.length}, {"width_mm", width}, {"distances_mm", distances}, {"values", profile.values}};
}

class Measure : public Command {
 public:
  Measure() : Command("measure", "Give a region's mean, spread and histogram, or the profile along a line") {}

  void declare(Arguments& arguments) override {
    arguments.required("volume", volume_, "A volume, or a pattern of slices");
    arguments.option("--region", region_, "Only these voxels, as in 10:99,10:99,0:49 (both ends count)");
    arguments.option("--line", line_, "The profile from one voxel to another, as in 10,80,55:150,80,55");
    arguments.option("--histogram", bins_, 1, kMostBins, "Count the region's values in this many bins");
    arguments.option("--range", span_, "The histogram's ends, as in 0,0.05; by default the extremes");
    arguments.option("--png", png_, "Save a plot of the histogram and of the profile");
    arguments.flag("-f,--force", force_, "Replace a PNG that tomonest did not draw");
    arguments.example("tomonest measure volume.mha --region 10:99,10:99,: --histogram 64");
  }

  int run(Console& console) override {
    const Scene scene = scene_of({{io::open_volume(volume_), volume_}});
    const io::Image& volume = *scene.volumes[0].image;
    if (!png_.empty()) require_free_picture(png_, scene, force_);
    const Box region = parse_region(region_, volume.info().box());
    const std::string& unit = volume.info().scale.unit;
    // A line alone is answered without reading the whole volume.
    const bool wants_region = line_.empty() || !region_.empty() || bins_ > 0;
    const Index bins = bins_ == 0 && wants_region && !png_.empty() ? kPlottedBins : bins_;
    if (span_ && bins == 0) throw InputError("--range gives a histogram its ends; give --histogram too");
    std::optional<Profile> profile;
    if (!line_.empty()) profile = profile_of(volume, parse_line(line_, volume.info().box()));

    Json report{{"unit", unit}, {"length_unit", volume.info().spacing ? "mm" : "voxel"}};
    std::string text;
    std::vector<cv::Mat> plots;
    const auto new_plot = [&] {
      const cv::Mat3b whole = plots.emplace_back(blank_picture(kPlotWidth + 2 * kMargin, kPlotHeight + 2 * kMargin));
      return whole(cv::Rect(kMargin, kMargin, kPlotWidth, kPlotHeight));
    };
    if (wants_region) {
      const std::vector<double> percents{0.1, 1, 5, 25, 50, 75, 95, 99, 99.9};
      const Distribution found = distribution_of(volume, region, percents, bins, span_, console.observer());
      if (found.summary.not_finite > 0)
        console.warn(fmt::format("{} voxels are NaN or infinite, and are left out", found.summary.not_finite));
      report_distribution(found, percents, report, text);
      if (bins_ > 0) report_histogram(found.histogram, report, text);
      if (!png_.empty()) draw_histogram(new_plot(), found.histogram, unit, std::nullopt);
    }
    if (profile) report_profile(*profile, scene.length_unit(), report, text);
    if (profile && !png_.empty()) draw_profile(new_plot(), *profile, unit, scene.length_unit());
    if (!png_.empty()) {
      cv::Mat3b picture;
      cv::vconcat(plots, picture);
      save_picture(png_, picture);
      text += fmt::format("wrote    {}\n", png_);
    }
    console.result(report, text);
    return kDone;
  }

 private:
  static constexpr Index kMostBins = 65536;
  static constexpr Index kPlottedBins = 200;
  static constexpr int kPlotWidth = 800;
  static constexpr int kPlotHeight = 360;

  std::string volume_, region_, line_, png_;
  Index bins_ = 0;
  std::optional<GreyRange> span_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_measure() { return std::make_unique<Measure>(); }

}  // namespace tomonest::app
