#include "job/batch/relocation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/config/keys.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/hdf5.hpp"

namespace tomonest {
namespace {

/// A file with no dataset, too.
io::HdfPath taken_apart(const fs::path& input) {
  io::HdfPath parts = io::HdfPath::parse(input.string()).value_or(io::HdfPath{.file = input});
  parts.file = io::without_detours(parts.file);
  return parts;
}

bool is_folder_of_files(const fs::path& scan) { return fs::is_directory(scan) && io::format_of(scan) == nullptr; }

/// A config for files need not name any.
io::Document with_projections(io::Document config, const fs::path& scan) {
  if (config.find("projections.files") == nullptr && !is_folder_of_files(scan))
    config.set("projections.files", io::node_of(scan));
  return config;
}

/// The folder beside the scans that holds the projections, or else the config's own.
fs::path home_of(const fs::path& projections, const io::Document& config, const std::vector<fs::path>& scans) {
  fs::path own = io::without_detours(config.folder());
  for (const fs::path& scan : scans) {
    const fs::path beside = scan.parent_path();
    if (!lies_in(projections.parent_path(), beside) || projections.parent_path() == beside) continue;
    fs::path folder = beside / *projections.lexically_relative(beside).begin();
    if (std::ranges::count(scans, folder) > 0) return folder;
    // A folder that every scan has, such as "projections", is no scan itself. Nor is one above a config's own scan.
    const bool in_scans =
        std::ranges::any_of(scans, [&](const fs::path& other) { return fs::is_directory(other / folder.filename()); });
    const bool above_own = lies_in(own, folder) && lies_in(projections, own);
    if (fs::is_directory(folder) && !in_scans && !above_own) return folder;
  }
  return own;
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
  if (std::ranges::any_of(scans, is_folder_of_files) && !lies_in(projections_, home_)) {
    files.fail(
        "they lie neither below the config nor in a folder beside the scans, so their place in each scan is not known");
  }
}

fs::path Relocation::moved(const fs::path& input, const fs::path& scan) const {
  if (is_folder_of_files(scan)) return lies_in(input, home_) ? scan / input.lexically_relative(home_) : input;
  if (input == projections_) return scan;
  const fs::path folder = projections_.parent_path();
  if (!lies_in(input, folder)) return input;
  // As from a.mrc and a.tlt, or a_flats.h5, to b.mrc and its own.
  std::string name = input.lexically_relative(folder).string();
  const std::string stem = stem_of(projections_).string();
  if (name.starts_with(stem) && std::isalnum(static_cast<unsigned char>(name[stem.size()])) == 0)
    name.replace(0, stem.size(), stem_of(scan).string());
  return scan.parent_path() / name;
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
  for (const io::Key& key : io::config_keys()) {
    if (!key.type.takes_paths() || key.section() == "output" || key.binding.write(model_).kind == io::Node::Kind::empty)
      continue;
    std::vector<fs::path> paths;
    for (const io::Field& field : root[key.name].items()) {
      io::HdfPath input = taken_apart(field.path());
      if (all_move || !is_absolute(field)) input.file = moved(input.file, scan);
      paths.push_back(input.dataset.empty() ? input.file : fs::path(input.text()));
    }
    io::Node value = io::node_of(paths);
    value.line = config.find(key.name)->line;
    value.binary = true;
    config.set(key.name, std::move(value));
  }
  return config;
}

}  // namespace tomonest
