#include "app/summary.hpp"

#include <fmt/format.h>

#include "reconstruction/core/text.hpp"

namespace tomonest::app {
namespace {

std::string describe_shift(const Json& shift, const std::string& unit) {
  std::string text = fmt::format("{:+.4g} pixels from the middle", shift.value("pixels", 0.0));
  if (unit != "mm") return text;
  if (shift["object_mm"] == shift["detector_mm"])
    return fmt::format("{}: {:+.4g} mm", text, shift.value("object_mm", 0.0));
  return fmt::format("{}: {:+.4g} mm on the detector, {:+.4g} mm at the object", text, shift.value("detector_mm", 0.0),
                     shift.value("object_mm", 0.0));
}

std::string describe_solver(const Json& report) {
  std::string text =
      fmt::format("solver   {} on {} voxels", report.value("method", ""), join_numbers(report["solver_size"], " x "));
  if (report.contains("history")) {
    text += fmt::format("; {} passes, residual {:.3g}%", report["history"].size(),
                        100 * report["history"].back().value("residual", 0.0));
  }
  if (report.contains("weight")) text += fmt::format(", weight {:.3g}", report.value("weight", 0.0));
  return text + "\n";
}

}  // namespace

std::string join_numbers(const Json& numbers, const char* separator) {
  return fmt::format("{:.6g}", fmt::join(numbers.get<std::vector<double>>(), separator));
}

std::string describe_cures(const Json& report) {
  // A long list of angles or views is left to the resolved config.
  constexpr std::size_t kLongestValue = 64;
  std::string text;
  for (const Json& cure : report["cures"]) {
    std::vector<std::string> keys;
    for (const auto& [key, value] : cure["keys"].items()) {
      const std::string shown = to_text(value);
      keys.push_back(shown.size() > kLongestValue ? key : fmt::format("{}: {}", key, shown));
    }
    text += fmt::format("cure     {} ({})\n", cure.value("message", ""), fmt::join(keys, ", "));
  }
  if (report.contains("advice")) text += fmt::format("advice   {}\n", report.value("advice", ""));
  return text;
}

std::string summarize(const Json& report) {
  const auto word = [&](const char* key) { return report.value(key, ""); };
  const auto number = [&](const char* key) { return report.value(key, 0.0); };
  const auto count = [&](const char* key) { return report.value(key, Index{0}); };
  std::string text =
      fmt::format("scan     {} views of {}, {} beam, {:.4g} degrees; redundancy {}{}\n", count("views"),
                  join_numbers(report["detector"], " x "), word("beam"), number("arc_deg"), word("redundancy"),
                  word("truncation") == "extend" ? "; overfilled rows extended" : "");
  const std::string unit = word("length_unit") == "mm" ? "mm" : "pixels";
  if (report.contains("axis_column")) {
    text += fmt::format("axis     column {:.6g} ({}), roll {:.4g} degrees\n", number("axis_column"),
                        describe_shift(report["axis_shift"], unit), number("roll_deg"));
  }
  if (report.contains("pitch"))
    text +=
        fmt::format("helix    {:.4g} {} per turn, pitch {:.3g}\n", number("helix_mm_per_turn"), unit, number("pitch"));
  if (report.contains("tilt_deg")) text += fmt::format("tilt     {:.4g} degrees\n", number("tilt_deg"));
  if (report.contains("seen_z_mm")) {
    const auto span = [&](const char* where) {
      return fmt::format("{:.4g}", fmt::join(report["seen_z_mm"][where].get<std::vector<double>>(), " to "));
    };
    text += fmt::format("field    seen {}: radius {:.4g} {}, z from {} {}{}\n",
                        report.contains("pitch") ? "from all directions" : "by all views", number("field_radius_mm"),
                        unit, span("axis"), unit,
                        span("rim") == span("axis") ? "" : fmt::format(" ({} at the rim)", span("rim")));
  }
  if (report.contains("sample_center_mm"))
    text += fmt::format("sample   a cylinder about x, y = {:.4g} {}\n",
                        fmt::join(report["sample_center_mm"].get<std::vector<double>>(), ", "), unit);
  text += describe_cures(report);
  text += fmt::format("volume   {} voxels of {} {}\n", join_numbers(report["size"], " x "),
                      join_numbers(report["voxel_mm"], " x "), unit);
  text += fmt::format("device   {} ({}), ", word("device"), word("device_name"));
  if (word("device") == "cuda") text += fmt::format("kernel {}, writes {}, ", word("kernel"), word("writes"));
  text += fmt::format("sampling {}{}\n", word("sampling"),
                      word("sampling_note").empty() ? "" : " (" + word("sampling_note") + ")");
  if (report.contains("solver_size")) text += describe_solver(report);
  if (report.contains("suggested_method"))
    text += "advice   so few views leave streaks; try --set reconstruction.method=iterative\n";
  if (!report.contains("seconds")) {
    return text + fmt::format(
                      "plan     slabs: {}, views a batch: {}; {} of host and {} of GPU memory\n"
                      "files    {} to read; {} of disk needed for {}\n",
                      count("slabs"), count("batch"), format_bytes(count("host_bytes")),
                      format_bytes(count("gpu_bytes")), format_bytes(count("bytes_to_read")),
                      format_bytes(count("disk_bytes")), word("output"));
  }
  if (count("repaired_pixels") > 0) {
    text +=
        fmt::format("repairs  {} pixels over all views{}\n", count("repaired_pixels"),
                    count("bad_pixels") > 0 ? fmt::format(", from {} bad ones and others", count("bad_pixels")) : "");
  }
  if (report.value("finished_before", false))
    return text + fmt::format("kept     {} is finished already\n", word("output"));
  if (count("resumed_slices") > 0)
    text += fmt::format("resumed  {} slices were done already\n", count("resumed_slices"));
  if (count("resumed_passes") > 0)
    text += fmt::format("resumed  {} passes were done already\n", count("resumed_passes"));
  return text + fmt::format("time     {:.2f} s, {:.4g} GUPS; {} slab{}, {} child grids\nwrote    {}\n",
                            number("seconds"), number("gups"), count("slabs"), count("slabs") == 1 ? "" : "s",
                            count("child_grids"), word("output"));
}

}  // namespace tomonest::app
