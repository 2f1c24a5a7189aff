#include "job/batch/relocation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/config/keys.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/hdf5.hpp"
#include "io/text/patterns.hpp"

namespace tomonest {
namespace {

/// A file with no dataset, too.
io::HdfPath taken_apart(const fs::path& input) {
  io::HdfPath parts = io::HdfPath::parse(input.string()).value_or(io::HdfPath{.file = input});
  parts.file = io::without_detours(parts.file);
  return parts;
}

bool is_folder_of_files(const fs::path& scan) { return fs::is_directory(scan) && io::format_of(scan) == nullptr; }

/// The keys, or their members, by which the config names files to read.
std::vector<std::string> input_keys(const io::Config& config) {
  std::vector<std::string> names;
  for (const io::Key& key : io::config_keys()) {
    if (!key.type.takes_paths() || key.section() == "output" || key.binding.write(config).kind == io::Node::Kind::empty)
      continue;
    const bool in_member = key.type.kind == io::ValueType::Kind::map;
    names.push_back(in_member ? key.name + "." + std::ranges::find_if(key.type.parts, &io::ValueType::takes_paths)->name
                              : key.name);
  }
  return names;
}

/// A config for files need not name any.
io::Document with_projections(io::Document config, const fs::path& scan) {
  if (config.find("projections.files") == nullptr && !is_folder_of_files(scan))
    config.set("projections.files", io::node_of(scan));
  return config;
}

/// The way from `folder` down to `path`, whichever links name the two. Nothing unless it is the folder, or lies below
/// it.
std::optional<fs::path> way_below(const fs::path& folder, const fs::path& path) {
  if (lies_in(path, folder)) return path.lexically_relative(folder);
  std::error_code fault;
  for (fs::path above = path; above.has_relative_path(); above = above.parent_path()) {
    if (fs::equivalent(above, folder, fault)) return path.lexically_relative(above);
  }
  return std::nullopt;
}

/// The scan that holds the projections, or the folder beside the scans that does, or else the config's own.
fs::path home_of(const fs::path& projections, const io::Document& config, const std::vector<fs::path>& scans) {
  fs::path own = io::without_detours(config.folder());
  for (const fs::path& scan : scans) {
    if (is_folder_of_files(scan) && way_below(scan, projections.parent_path())) return scan;
  }
  for (const fs::path& scan : scans) {
    const std::optional<fs::path> way = way_below(scan.parent_path(), projections.parent_path());
    if (!way || *way == ".") continue;
    fs::path folder = scan.parent_path() / *way->begin();
    // A folder that every scan has, such as "projections", is no scan itself. Nor is one above a config's own scan.
    const bool in_scans =
        std::ranges::any_of(scans, [&](const fs::path& other) { return fs::is_directory(other / folder.filename()); });
    const bool above_own = way_below(folder, own) && way_below(own, projections);
    if (fs::is_directory(folder) && !in_scans && !above_own) return folder;
  }
  return own;
}

/// With `to` wherever `from` stands between two ends of words.
fs::path renamed(const fs::path& path, const std::string& from, const std::string& to) {
  std::string text = path.string();
  const auto goes_on = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (std::size_t at = text.find(from); at != std::string::npos && !from.empty(); at = text.find(from, at + 1)) {
    if ((at > 0 && goes_on(at - 1)) || goes_on(at + from.size())) continue;
    text.replace(at, from.size(), to);
    at += to.size() - 1;
  }
  return text;
}

}  // namespace

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

fs::path stem_of(const fs::path& file) {
  const std::string name = file.filename().string();
  const std::size_t ending = io::ending_length(file);
  const fs::path stem = ending > 0 ? fs::path(name.substr(0, name.size() - ending)) : file.stem();
  return stem.string().find_first_not_of('.') == std::string::npos ? file.filename() : stem;
}

Relocation::Relocation(io::Document config, const std::vector<fs::path>& scans)
    : model_(with_projections(std::move(config), scans.at(0))),
      projections_(taken_apart(model_.projections.files[0]).file),
      home_(home_of(projections_, model_.document, scans)) {
  const io::Field files = io::Field(model_.document)["projections.files"];
  if (std::ranges::any_of(scans, is_folder_of_files) && !way_below(home_, projections_)) {
    files.fail(
        "they lie neither below the config nor in a folder beside the scans, so their place in each scan is not known");
  }
}

fs::path Relocation::moved(const fs::path& input, const fs::path& scan) const {
  const bool is_folder = is_folder_of_files(scan);
  const fs::path& own = is_folder ? home_ : projections_;
  if (const std::optional<fs::path> way = way_below(own, input)) return *way == "." ? scan : scan / *way;
  // As from a.mrc with a.tlt and flats/a.tif, to b.mrc with its own. The folders above the config's scan keep their
  // names.
  fs::path top = own.parent_path();
  while (!way_below(top, input)) top = top.parent_path();
  const auto name_of = [&](const fs::path& path) { return (is_folder ? path.filename() : stem_of(path)).string(); };
  const fs::path way = renamed(*way_below(top, input), name_of(own), name_of(scan));
  const bool is_beside = top == own.parent_path();
  return (is_beside && (!is_folder || way != way_below(top, input)) ? scan.parent_path() : top) / way;
}

std::vector<fs::path> inputs_of(const io::Document& config) {
  const io::Config read(config);
  std::vector<fs::path> files;
  io::Expander expander;
  for (const std::string& key : input_keys(read)) {
    for (const io::Field& field : io::Field(config)[key].items())
      std::ranges::copy(expander.matches_of(taken_apart(field.path()).file, false), std::back_inserter(files));
  }
  return files;
}

io::Document Relocation::config_for(const fs::path& scan) const {
  const io::Field root(model_.document);
  if (!is_folder_of_files(scan) && model_.projections.files.size() > 1)
    root["projections.files"].fail(fmt::format("it is a list, which the one file {} cannot replace", scan.string()));
  const auto is_absolute = [](const io::Field& field) {
    return field.text().starts_with('/') || field.text().starts_with("~/");
  };
  // Beside relative projections, an absolute path says that all scans share the file.
  const bool all_move = is_absolute(root["projections.files"].items()[0]);
  io::Document config = model_.document;
  for (const std::string& key : input_keys(model_)) {
    std::vector<fs::path> paths;
    for (const io::Field& field : root[key].items()) {
      io::HdfPath input = taken_apart(field.path());
      if (all_move || !is_absolute(field)) input.file = moved(input.file, scan);
      paths.push_back(input.dataset.empty() ? input.file : fs::path(input.text()));
    }
    io::Node value = io::node_of(paths);
    value.line = config.find(key)->line;
    value.binary = true;
    config.set(key, std::move(value));
  }
  return config;
}

}  // namespace tomonest
