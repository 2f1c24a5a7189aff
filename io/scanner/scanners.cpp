#include "io/scanner/scanners.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/formats/txrm.hpp"
#include "io/scanner/folder.hpp"
#include "io/scanner/hdf_scan.hpp"
#include "io/scanner/vendors.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {

// Each is defined in the file of its scanner.
void draft_rtk(const fs::path& path, Draft& draft);
void draft_hdf(const fs::path& file, Draft& draft);
void draft_zeiss(const fs::path& path, Draft& draft);
void draft_tilt_series(const fs::path& path, Draft& draft);
std::vector<fs::path> tilt_files_of(const fs::path& stack);

namespace {

constexpr Index kMaxScannerBytes = 16 * kMiB;
/// A file says what it is within this many bytes.
constexpr Index kOpeningBytes = 65536;

struct Scanner {
  /// For --help.
  const char* file;
  bool (*has_name)(const fs::path& path);
  /// Some endings are common, so a file that the user did not name must also pass this, if it is set.
  bool (*confirms)(const fs::path& path) = nullptr;
  void (*draft)(const fs::path& path, Draft& draft);
  /// If it is set, files for which it gives the same name describe one scan.
  fs::path (*images_of)(const fs::path& path) = nullptr;
};

Ini read_ini(const fs::path& path) { return {read_utf8(path, kMaxScannerBytes), path.string()}; }

template <auto kDraft>
void from_ini(const fs::path& path, Draft& draft) {
  kDraft(read_ini(path), path, draft);
}

bool opens_with(const fs::path& path, const char* word) {
  return lower_case(decode_text(File::open(path).read_some(0, kOpeningBytes))).find(word) != std::string::npos;
}

/// False, for one, for the frames behind an NXtomo file's link.
bool holds_hdf_scan(const fs::path& path) {
  try {
    find_hdf_scan({.file = path});
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Where a folder has the files of several, the first is taken.
constexpr std::array kScanners{
    Scanner{.file = "Nikon .xtekct",
            .has_name = [](const fs::path& path) { return lower_case(path.extension().string()).starts_with(".xtek"); },
            .draft = from_ini<draft_nikon>,
            .images_of = [](const fs::path& path) { return path.parent_path() / nikon_images(read_ini(path), path); }},
    Scanner{.file = "Bruker .log",
            .has_name = [](const fs::path& path) { return has_ending(path, ".log"); },
            .confirms =
                [](const fs::path& path) { return !has_ending(path, "_rec.log") && opens_with(path, "[acquisition]"); },
            .draft = from_ini<draft_bruker>},
    Scanner{.file = "Waygate .pca",
            .has_name = [](const fs::path& path) { return has_ending(path, ".pca"); },
            .draft = from_ini<draft_waygate>},
    Scanner{.file = "Tescan settings XRE.txt",
            .has_name = [](const fs::path& path) { return has_ending(path, "settings xre.txt"); },
            .confirms = [](const fs::path& path) { return opens_with(path, "[ct-parameters in]"); },
            .draft = from_ini<draft_tescan>,
            .images_of = [](const fs::path& path) { return path.parent_path(); }},
    Scanner{.file = "Zeiss .txrm",
            .has_name = is_txrm,
            .confirms = [](const fs::path& path) { return !has_ending(path, "_drift.txrm"); },
            .draft = draft_zeiss},
    Scanner{.file = "RTK .xml",
            .has_name = [](const fs::path& path) { return has_ending(path, ".xml"); },
            .confirms = [](const fs::path& path) { return opens_with(path, "rtkthreedcirculargeometry"); },
            .draft = draft_rtk},
    Scanner{.file = "HDF5",
            .has_name = [](const fs::path& path) { return HdfPath::parse(path.string()).has_value(); },
            .confirms = holds_hdf_scan,
            .draft = draft_hdf},
    Scanner{
        .file = "MRC with .tlt",
        .has_name = [](const fs::path& path) { return format_of(path) != nullptr && format_of(path)->name == "MRC"; },
        .confirms = [](const fs::path& path) { return !tilt_files_of(path).empty(); },
        .draft = draft_tilt_series},
};

const Scanner* scanner_of(const fs::path& path) {
  for (const Scanner& scanner : kScanners) {
    if (scanner.has_name(path)) return &scanner;
  }
  return nullptr;
}

/// The scanner's file that describes a folder, or nothing. Files in the folder itself go before deeper ones.
fs::path describing_file(const fs::path& folder, const std::vector<fs::path>& files) {
  std::map<std::pair<bool, const Scanner*>, std::vector<std::string>> found;
  for (const fs::path& file : files) {
    const Scanner* scanner = scanner_of(file);
    if (scanner == nullptr || (scanner->confirms != nullptr && !scanner->confirms(file))) continue;
    found[{file.parent_path() != folder, scanner}].push_back(file.string());
  }
  if (found.empty()) return {};
  std::vector<std::string> best = found.begin()->second;
  if (const auto name_images = found.begin()->first.second->images_of) {
    // The original has the shortest name, and later reconstructions of the same images add to it.
    std::stable_sort(best.begin(), best.end(), [](const auto& a, const auto& b) { return a.size() < b.size(); });
    std::set<fs::path> seen;
    std::erase_if(best, [&](const std::string& file) { return !seen.insert(name_images(file)).second; });
  }
  if (best.size() > 1) {
    throw InputError(fmt::format("{} holds several scans; name one of {}", folder.string(), fmt::join(best, ", ")));
  }
  return best[0];
}

void draft_file(const fs::path& path, Draft& draft) {
  if (const Scanner* scanner = scanner_of(path)) return scanner->draft(path, draft);
  File::open(path);
  draft_plain(path, {path}, draft);
}

}  // namespace

void draft_scan(const fs::path& scan, Draft& draft) {
  if (!fs::is_directory(scan)) {
    draft.guard.protect(scan);
    return draft_file(fs::absolute(scan), draft);
  }
  const fs::path folder = fs::canonical(scan);
  const std::vector<fs::path> files = files_near(folder);
  for (const fs::path& file : files) {
    if (is_image_name(file) || scanner_of(file) != nullptr) draft.guard.protect(file);
  }
  const fs::path described = describing_file(folder, files);
  if (!described.empty()) return draft_file(described, draft);
  // An HDF5 file of no known layout says why, and what it holds.
  const auto hdf = std::find_if(files.begin(), files.end(),
                                [](const fs::path& file) { return HdfPath::parse(file.string()).has_value(); });
  if (hdf != files.end() && std::none_of(files.begin(), files.end(), is_image_name)) return draft_file(*hdf, draft);
  draft_plain(scan, files, draft);
}

std::vector<ScanPart> parts_of_stack(const fs::path& scan) {
  const bool whole_log =
      has_ending(scan, ".log") && fs::is_regular_file(scan) && bruker_part(scan.stem().string()).empty();
  if (!whole_log && !fs::is_directory(scan)) return {};
  const fs::path folder = whole_log ? fs::canonical(scan).parent_path() : fs::canonical(scan);
  // By their folder and what their names start with.
  std::map<fs::path, std::vector<ScanPart>> stacks;
  std::set<fs::path> others;
  for (const fs::path& file : files_near(folder)) {
    if (!has_ending(file, ".log") || !scanner_of(file)->confirms(file)) continue;
    const std::string name = file.stem().string();
    const std::string number = bruker_part(name);
    if (number.empty() && file.parent_path() == folder) others.insert(folder / name);
    if (!number.empty() && name.ends_with(number))
      stacks[file.parent_path() / name.substr(0, name.rfind('~'))].push_back({file, number});
  }
  if (whole_log) return stacks[folder / fs::canonical(scan).stem()];
  // The vendor's program leaves copies of the logs in folders of its own.
  const auto is_deeper = [&](const auto& stack) { return stack.first.parent_path() != folder; };
  if (!others.empty() || !std::all_of(stacks.begin(), stacks.end(), is_deeper)) std::erase_if(stacks, is_deeper);
  if (stacks.size() != 1) return {};
  others.erase(stacks.begin()->first);
  return others.empty() ? stacks.begin()->second : std::vector<ScanPart>();
}

std::string scanner_files() {
  std::vector<std::string> names;
  for (const Scanner& scanner : kScanners) names.emplace_back(scanner.file);
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace tomonest::io
