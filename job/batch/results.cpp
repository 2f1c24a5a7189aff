#include "job/batch/results.hpp"

#include "io/text/text_file.hpp"

namespace tomonest {
namespace {

constexpr std::string_view kReportStart = R"({"tomonest_batch":)";

void require_ours(const fs::path& path, std::string_view start) {
  if (!fs::exists(path) || io::File::open(path).read_some(0, std::ssize(start)) == start) return;
  throw InputError(path.string() + " is in the way, and is not an earlier batch's; move it, or choose another folder");
}

}  // namespace

BatchResults::BatchResults(const fs::path& folder, const fs::path& config, const std::vector<BatchScan>& scans,
                           bool one_range)
    : page_path_(folder / "index.html"),
      report_path_(folder / "batch.json"),
      one_range_(one_range),
      slices_(scans.size()) {
  require_ours(page_path_, kPageStart);
  require_ours(report_path_, kReportStart);
  if (fs::exists(report_path_)) earlier_ = Json::parse(io::read_file(report_path_), nullptr, false);
  if (!earlier_.is_object()) earlier_ = Json::object();
  report_ = {{"tomonest_batch", TOMONEST_VERSION},
             {"config", config.string()},
             {"page", page_path_.string()},
             {"seconds", 0},
             {"range", nullptr},
             {"failed", 0},
             {"flagged", Json::array()},
             {"scans", Json::array()}};
  for (const BatchScan& scan : scans) {
    report_["scans"].push_back({{"name", scan.name},
                                {"status", "waiting"},
                                {"findings", Json::array()},
                                {"cures", Json::array()},
                                {"warnings", Json::array()}});
  }
}

std::optional<GreyRange> BatchResults::earlier_range() const {
  const Json range = earlier_.value("range", Json());
  if (!range.is_array() || range.size() != 2 || !range[0].is_number() || !range[1].is_number()) return std::nullopt;
  return GreyRange{range[0], range[1]};
}

void BatchResults::set_range(GreyRange range) {
  const std::scoped_lock lock(mutex_);
  report_["range"] = {range.low, range.high};
}

void BatchResults::add(Index scan, const Json& entry, std::vector<SmallSlice> slices) {
  const std::scoped_lock lock(mutex_);
  Json& own = report_["scans"][scan];
  own.update(entry);
  if (own["status"] == "kept") {
    // Its time is that of the run that made it.
    own.erase("seconds");
    for (const Json& before : earlier_["scans"]) {
      if (before.contains("seconds") && before.contains("volume") && before["volume"] == own["volume"])
        own["seconds"] = before["seconds"];
    }
  }
  slices_[scan] = std::move(slices);
  if (watch_.seconds() >= next_save_) write_files();
}

Json BatchResults::save() {
  const std::scoped_lock lock(mutex_);
  write_files();
  return report_;
}

void BatchResults::write_files() {
  // So that drawing the page takes at most a twentieth of the time.
  constexpr double kRest = 20;
  const double started = watch_.seconds();
  Json flagged = Json::array();
  Index failed = 0;
  for (const Json& scan : report_["scans"]) {
    if (needs_a_look(scan)) flagged.push_back(scan["name"]);
    failed += scan["status"] == "failed" ? 1 : 0;
  }
  report_.update({{"seconds", started}, {"failed", failed}, {"flagged", flagged}});
  io::save_file(report_path_, to_text(report_) + "\n");
  io::save_file(page_path_, batch_page(report_, slices_, one_range_));
  next_save_ = watch_.seconds() + kRest * (watch_.seconds() - started);
}

}  // namespace tomonest
