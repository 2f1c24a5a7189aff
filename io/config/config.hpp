#pragma once

#include <optional>
#include <set>

#include "io/config/document.hpp"
#include "io/image/raw.hpp"
#include "io/output/output.hpp"
#include "reconstruction/alignment/alignment.hpp"
#include "reconstruction/core/finding.hpp"
#include "reconstruction/geometry/shift_rows.hpp"
#include "reconstruction/methods/request.hpp"

namespace tomonest::io {

inline constexpr Index kConfigVersion = 1;
/// The end of a region's columns or rows that a config leaves open.
inline constexpr Index kOpenEnd = kMaxSide + 1;

/// What one image holds.
enum class Layout { views, sinograms };
constexpr auto names_of(Layout) { return std::array{"views", "sinograms"}; }

struct ViewChoice {
  Index first = 0;
  std::optional<Index> last;
  Index step = 1;
  std::vector<Index> skip;
  /// At most one of the two is set.
  std::vector<Index> keep;
  std::optional<fs::path> keep_file;
};

struct ProjectionsConfig {
  /// Patterns or files, absolute.
  std::vector<fs::path> files, flats, darks;
  std::optional<fs::path> image_key;
  std::optional<RawFormat> raw;
  bool transpose = false;
  bool flip_columns = false;
  bool flip_rows = false;
  ViewChoice views;
  Layout layout = Layout::views;
  FlatsOverTime flats_over_time = FlatsOverTime::mean;
  std::optional<Index> time_point;
  std::vector<Index> skip_flats, skip_darks;
  bool finds_offset = false;
};

/// At most one of the ways is set.
struct AnglesConfig {
  double start = 0;
  std::optional<double> step, arc, last;
  /// With those three: the projections that there must be.
  std::optional<Index> count;
  std::vector<double> list;
  std::optional<fs::path> file;
};

struct GeometryConfig {
  /// Without its angles.
  CircularGeometry circular;
  bool has_pixel_size = false;
  AnglesConfig angles;
  /// The keys that say `auto`.
  Unknowns unknowns{.axis = false, .roll = false};
  std::optional<fs::path> vectors, rtk, shifts;
  /// The shifts, if the config lists them itself.
  ShiftRows listed_shifts;

  bool is_circular() const { return !vectors && !rtk; }
};

/// What a solver is told of the sample.
struct KnowledgeConfig {
  std::optional<fs::path> start, support;
  /// `support` says `auto`.
  bool carves_hull = false;
};

struct InspectionConfig {
  bool cure = true;
  /// The kinds of finding that do not withhold the volume.
  std::set<Fault> accepted;

  bool accepts_all() const { return accepted.size() == Names<Fault>::kAll.size(); }
};

/// A config's values, each checked on its own. No file but the config has been opened.
struct Config {
  /// No key has been read, not even its default.
  Config() = default;
  explicit Config(Document source);

  Document document;
  ProjectionsConfig projections;
  GeometryConfig geometry;
  /// Without flats and darks.
  Corrections corrections;
  GridRequest grid;
  /// Without its knowledge.
  Settings settings;
  KnowledgeConfig knowledge;
  InspectionConfig inspection;
  Output output;
};

/// From Python's keywords, given as a map of the keys' short names. The other keys are not read.
Config config_of_keywords(const Document& keywords);

/// The config as it was written, with the values that `config` now has for the keys that are resolved.
Document resolved_document(const Config& config);

/// What the config asks of the engine for `scan`, without flats and darks.
Request make_request(const Config& config, Scan scan);

/// For a command that takes a volume or a config.
inline bool is_config_name(const fs::path& path) { return has_ending(path, ".yaml") || has_ending(path, ".yml"); }

/// `assignments` are "section.key=value".
Document load_document(const fs::path& path, const std::vector<std::string>& assignments);
/// Adds to the kinds that are accepted; an entry may list several with commas. `as_given` accepts all, and cures
/// nothing.
void relax_inspection(Document& document, const std::vector<std::string>& accepted, bool as_given);
Config load_config(const fs::path& path, const std::vector<std::string>& assignments = {});

}  // namespace tomonest::io
