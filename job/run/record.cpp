#include "job/run/record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/output/replace.hpp"
#include "io/text/patterns.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest {
namespace {

constexpr std::string_view kTitle = "Resolved by tomonest ";
constexpr std::string_view kForResume = "For --resume: ";

/// `number` counts from 1.
fs::path record_path(const Job& job, int number) {
  const fs::path output = io::without_detours(job.config.output.path);
  const std::optional<io::NumberedName> numbered = io::NumberedName::parse(output.filename().string());
  const fs::path stem = numbered ? output.parent_path() / (numbered->before + "N" + numbered->after) : output;
  return fmt::format("{}{}.resolved.yaml", stem.string(), number > 1 ? fmt::format(".{}", number) : "");
}

std::string start_of(const fs::path& path) {
  return fs::is_regular_file(path) ? io::File::open(path).read_some(0, 16 * kMiB) : "";
}

/// Those of release 0.1 have no title, but lie beside their volume.
bool is_ours(const fs::path& path, const Job& job) {
  const std::string text = start_of(path);
  if (text.starts_with('#')) return text.starts_with(fmt::format("# {}", kTitle));
  return text.find("\n  sampling: ") != std::string::npos && !io::files_of_output(job.config.output.path).empty();
}

std::string digest(const std::string& text) { return fmt::format("{:016x}", std::hash<std::string>()(text)); }

/// A line for each of the files and for all that the folders hold, with its name, size and time, which a move keeps.
std::vector<std::string> lines_for(const std::vector<fs::path>& entries, const std::string& folder) {
  std::vector<std::vector<std::string>> each(entries.size());
  parallel_for(std::ssize(entries), [&](Index i) {
    const std::string name = folder + entries[i].filename().string();
    std::error_code fault;
    if (!fs::is_directory(entries[i], fault)) {
      const io::Stamp stamp = io::Stamp::of(entries[i]);
      each[i] = {fmt::format("{} {} {}", name, stamp.bytes, stamp.nanoseconds)};
    } else if (folder.empty() || !fs::is_symlink(entries[i], fault)) {
      each[i] = lines_for(io::entries_of(entries[i]), name + '/');
    }
  });
  std::vector<std::string> lines;
  for (std::vector<std::string>& some : each) std::ranges::move(some, std::back_inserter(lines));
  return lines;
}

std::string digest_of_files(const std::vector<fs::path>& files) {
  std::vector<std::string> lines = lines_for(files, "");
  std::sort(lines.begin(), lines.end());
  return digest(fmt::format("{}", fmt::join(lines, "\n")));
}

/// Anything but an object if the file has none.
Json note_in(const fs::path& path) {
  const std::string text = start_of(path);
  const std::string mark = fmt::format("\n# {}", kForResume);
  const std::size_t at = text.find(mark);
  if (at == std::string::npos) return {};
  const std::size_t begin = at + mark.size();
  return Json::parse(text.substr(begin, text.find('\n', begin) - begin), nullptr, false);
}

}  // namespace

fs::path write_record(const Job& job, const io::Document& resolved, const Record& record,
                      const std::vector<fs::path>& files) {
  Json note{{"settings", Json::array()},
            {"files", digest_of_files(files)},
            {"warnings", record.warnings},
            {"report", record.report}};
  for (const std::string& fingerprint : record.fingerprints) note["settings"].push_back(digest(fingerprint));
  std::vector<std::string> comments{fmt::format("{}{}.", kTitle, TOMONEST_VERSION)};
  for (const std::string& warning : record.warnings) comments.push_back("warning: " + warning);
  comments.push_back(std::string(kForResume) + note.dump(-1, ' ', true, Json::error_handler_t::replace));

  int number = 1;
  const auto taken = [&](const fs::path& path) {
    return job.guard.covers(path) || (fs::exists(path) && !is_ours(path, job));
  };
  while (taken(record_path(job, number))) ++number;
  fs::path staged = files.at(0).parent_path() / record_path(job, number).filename();
  io::write_file(staged, resolved.root().to_yaml(comments));
  return staged;
}

std::optional<Record> find_record(const Job& job, const std::string& fingerprint) {
  for (int number = 1; fs::exists(record_path(job, number)); ++number) {
    Json note = note_in(record_path(job, number));
    if (!note.is_object() || !note["report"].is_object()) continue;
    const Json& settings = note["settings"];
    if (std::find(settings.begin(), settings.end(), digest(fingerprint)) == settings.end()) continue;
    if (note["files"] != digest_of_files(io::files_of_output(job.config.output.path))) continue;
    return Record{.fingerprints = {fingerprint}, .warnings = note["warnings"], .report = note["report"]};
  }
  return std::nullopt;
}

}  // namespace tomonest
