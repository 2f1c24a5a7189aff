#include "job/init/init.hpp"

#include <fmt/format.h>

#include "io/config/keys.hpp"
#include "io/scanner/scanners.hpp"
#include "io/text/patterns.hpp"
#include "io/text/text_file.hpp"
#include "job/job.hpp"

namespace tomonest {
namespace {

bool settles_air(const std::string& key, const io::Node* value) {
  if (value == nullptr) return false;
  if (key == "projections.values") return lower_case(value->text) == name_of(Values::line_integrals);
  return key == "projections.flats" || key == "projections.white_level";
}

void apply(const std::vector<std::string>& assignments, const fs::path& config, io::Draft& draft) {
  for (const std::string& assignment : assignments) {
    io::Document document(draft.text(), config);
    document.apply(assignment);
    const std::vector<std::string_view> parts = io::split(io::trim(io::split(assignment, '=')[0]), '.');
    if (parts.size() < 2) throw InputError(fmt::format("--set takes section.key=value, not '{}'", assignment));
    choose("--set", parts[0], io::config_sections());
    const std::string key = fmt::format("{}.{}", parts[0], parts[1]);
    if (key == "projections.files" || key == "projections.image_key" || key == "projections.layout") draft.views = 0;
    if (settles_air(key, document.find(key))) draft.forget_guess_at_air();
    if (const io::Node* value = document.find(key)) {
      draft.set(key, *value);
    } else {
      draft.erase(key);
    }
  }
  const io::Node* beam = draft.value("geometry.beam");
  if (beam == nullptr || lower_case(beam->text) != name_of(Beam::parallel)) return;
  for (const std::string& key : draft.unknown_keys()) {
    if (key.starts_with("geometry.source_to")) draft.erase(key);
  }
}

void protect_files_named(const io::Node& value, const fs::path& folder, io::Guard& guard) {
  for (const io::Node& item : value.items) protect_files_named(item, folder, guard);
  if (value.kind != io::Node::Kind::scalar || io::parse_number(value.text)) return;
  try {
    const fs::path path = io::resolve_path(value.text, folder);
    const std::optional<io::HdfPath> hdf = io::HdfPath::parse(path.string());
    for (const fs::path& file : io::expand(hdf ? hdf->file : path)) guard.protect(file);
  } catch (const InputError&) {
    return;  // it is a word, or names no file yet
  }
}

/// Tries the draft on the data, and notes what that shows.
void check_against_data(const fs::path& config, io::Draft& draft, const Observer& observer) {
  const io::Config settings(io::Document(draft.text(), config));
  const Observer quiet{.should_stop = observer.should_stop};
  try {
    const Job job(settings, quiet);
    for (const auto& [path, stamp] : job.guard.stamps()) draft.guard.protect(path);
    if (!job.circular || !settings.geometry.unknowns.axis) return;
    const Alignment found = job.find_alignment(settings.geometry.unknowns, quiet);
    if (!found.doubt.empty()) draft.warnings.push_back("alignment has low confidence: " + found.doubt);
    if (found.axis_found)
      draft.set("geometry.axis_column", io::Node::word("auto"),
                fmt::format("init found {:.2f} in the data", found.axis_column));
    const char* confirmed = "the data confirm this sense of rotation";
    const io::Node* angles = draft.value("geometry.angles_deg");
    if (found.sense == Sense::reversed)
      draft.set("geometry.angles_deg", job.changes_for(found).back().second, confirmed);
    if (found.sense == Sense::as_given && angles != nullptr) draft.set("geometry.angles_deg", *angles, confirmed);
  } catch (const InputError& error) {
    draft.warnings.push_back(fmt::format("the config does not run yet: {}", error.what()));
  }
}

}  // namespace

io::Draft draft_config(const fs::path& scan, const fs::path& config, const std::vector<std::string>& assignments,
                       const std::string& volume, const Observer& observer) {
  io::Draft draft(config);
  io::Document given;
  for (const std::string& assignment : assignments) given.apply(assignment);
  draft.sinograms = io::Field(given)["projections.layout"].is("sinograms");
  io::draft_scan(scan, draft);
  draft.set("output.volume", io::Node::string(volume));
  apply(assignments, config, draft);
  draft.count_views();
  draft.complete_paganin();
  const io::Document document(draft.text(), config);
  for (const io::Node& section : document.root().items) {
    if (section.key != "output") protect_files_named(section, io::without_detours(config).parent_path(), draft.guard);
  }
  if (draft.unknown_keys().empty()) check_against_data(config, draft, observer);
  return draft;
}

}  // namespace tomonest
