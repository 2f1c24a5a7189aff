#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/config/document.hpp"
#include "io/guard/guard.hpp"
#include "io/image/image.hpp"

namespace tomonest::io {

/// A config as `init` pieces it together, with a comment on where each value came from.
class Draft {
 public:
  /// `config` is where it will be saved.
  explicit Draft(const fs::path& config);

  /// What was read, as in "Nikon .xtekct".
  std::string origin;
  /// Both become comments, and the first are also printed.
  std::vector<std::string> warnings, notes;
  /// The projections that were found, or 0.
  Index views = 0;
  /// The user has said that the images are sinograms.
  bool sinograms = false;
  /// It knows the scan's images and the scanner's files.
  Guard guard;

  /// `key` is "section.key". Setting a key again replaces it.
  void set(const std::string& key, Node value, std::string comment = "");
  /// Marks the value as a guess.
  void guess(const std::string& key, Node value, const std::string& reason);
  /// Marks the value as one that the user must give.
  void unknown(const std::string& key, const std::string& what);
  /// The value with its `source` as the comment, or if it is absent, a mark that asks for `what`.
  void number(const std::string& key, std::optional<double> value, const std::string& source, const std::string& what);
  /// Sets the axis and the roll to `auto`.
  void leave_to_alignment();
  /// The same, unless the angles span too little for any ray to be measured twice. The axis is then put in the middle.
  void align_if_it_can(const std::vector<double>& angles_deg, Index columns);
  /// Keeps what the files say of phase retrieval, and shows it in a comment. Only the user knows `delta_beta`.
  void offer_paganin(std::optional<double> energy_kev, std::optional<double> distance_mm);
  /// Adds those to the user's `paganin`, where it lacks them.
  void complete_paganin();
  /// Sets `transpose` and `flip` as the images' file states them, if it does.
  void orient(Orientation stated);
  /// For a scan with no flats. If some files look like flats and cannot serve, the user must decide.
  void without_flats(const std::vector<std::string>& suspects, const std::string& reason);
  /// Undoes that, and any other guess at the white level.
  void forget_guess_at_air();
  /// Adds `count` to evenly spaced angles, so that a run on more or fewer files is refused.
  void count_views();
  void erase(const std::string& key);

  /// `name`, a file or a pattern in `folder`, as seen from the config.
  Node path(const fs::path& folder, const std::string& name) const;

  /// Null if the key is not set.
  const Node* value(const std::string& key) const;
  std::vector<std::string> guessed_keys() const;
  std::vector<std::string> unknown_keys() const;
  std::string text() const;

 private:
  struct Entry {
    std::string key;
    Node value;
  };

  fs::path folder_;
  std::vector<Entry> entries_;
  Node::Remarks remarks_;
  Node offered_ = Node::map({});
};

}  // namespace tomonest::io
