#include "io/scanner/image_groups.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "io/formats/open.hpp"
#include "io/text/numbered_files.hpp"
#include "io/text/words.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

/// What comes before the name's last number, and that number.
std::pair<std::string, std::string> split_at_counter(const fs::path& file) {
  const std::string stem = file.stem().string();
  const std::size_t end = stem.find_last_of(kDigits) + 1;
  const std::size_t begin = end == 0 ? stem.size() : stem.find_last_not_of(kDigits, end - 1) + 1;
  return {stem.substr(0, begin), stem.substr(begin)};
}

std::vector<std::vector<fs::path>> split_where_counter_restarts(std::vector<fs::path> files) {
  std::map<std::string, std::vector<fs::path>> by_start;
  std::set<std::string> counters;
  for (const fs::path& file : files) {
    const auto [start, counter] = split_at_counter(file);
    // Digits after a point are a fraction, and no counter.
    by_start[start.ends_with('.') || start.ends_with(',') ? "" : start].push_back(file);
    counters.insert(counter);
  }
  // A few long sets are scans. Many short ones are the angles of one scan, with several frames at each.
  constexpr std::size_t kMostScans = 10;
  const bool few = by_start.size() < std::max(counters.size(), kMostScans);
  if (!few || counters.size() == files.size() || by_start.size() == files.size()) {
    sort_by_numbers(files);
    return {files};
  }
  std::vector<std::vector<fs::path>> parts;
  for (auto& [start, part] : by_start) parts.push_back(std::move(part));
  return parts;
}

/// The words and numbers that may name a scan, in a group's name and its folder's.
std::set<std::string> tags_of(const ImageGroup& group) {
  const fs::path& file = group.files[0];
  std::vector<std::string> words = words_of(file.stem().string());
  std::vector<std::string> last = words_of(group.files.back().stem().string());
  const auto has = [](const std::vector<std::string>& list, const std::string& word) {
    return std::find(list.begin(), list.end(), word) != list.end();
  };
  std::erase_if(words, [&](const std::string& word) { return !has(last, word); });
  std::ranges::copy(words_of(file.parent_path().filename().string()), std::back_inserter(words));
  std::erase_if(words, [](const std::string& word) {
    return role_of_word(word) ||
           is_one_of(word, {"before", "after", "pre", "post", "start", "end", "begin", "first", "last", "field",
                            "fields", "beam", "img", "image", "images", "frame", "frames"});
  });
  return {words.begin(), words.end()};
}

}  // namespace

std::string without_numbers(const std::string& name, const std::string& stand_in) {
  std::string out;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto digit = [&](std::size_t at) { return at < name.size() && name[at] >= '0' && name[at] <= '9'; };
    // A sign and a decimal point are parts of a number.
    const bool sign = (name[i] == '-' || name[i] == '+') && digit(i + 1);
    const bool point = (name[i] == '.' || name[i] == ',') && i > 0 && digit(i - 1) && digit(i + 1);
    if (sign || point) continue;
    if (!digit(i)) {
      out += name[i];
    } else if (!digit(i + 1) && !out.ends_with(stand_in)) {
      out += stand_in;
    }
  }
  return out;
}

std::vector<ImageGroup> group_images(const std::vector<fs::path>& files) {
  std::map<std::pair<fs::path, std::string>, std::vector<fs::path>> by_name;
  std::set<fs::path> folders;
  for (const fs::path& file : files) {
    if (!is_image_name(file)) continue;
    by_name[{file.parent_path(), lower_case(without_numbers(file.filename().string(), "/"))}].push_back(file);
    folders.insert(file.parent_path());
  }
  const auto is_higher = [](const auto& a, const auto& b) {
    return a.parent_path().native().size() < b.parent_path().native().size();
  };
  const fs::path top =
      files.empty() ? fs::path() : std::min_element(files.begin(), files.end(), is_higher)->parent_path();
  std::vector<ImageGroup> groups;
  std::optional<InputError> fault;
  for (auto& [key, alike] : by_name) {
    for (std::vector<fs::path>& part : split_where_counter_restarts(std::move(alike))) {
      ImageGroup group{.files = std::move(part)};
      const fs::path& middle = group.files[group.files.size() / 2];
      try {
        group.info = open_image(middle)->info();
      } catch (const InputError& error) {
        if (group.files.size() > 2 || files.size() == 1) fault = error;
        continue;  // a stray, such as a photograph
      }
      group.frames = group.info.size[2] * std::ssize(group.files);
      const bool own_folder = folders.size() > 1 && (key.first != top || role_in(top.filename().string()).has_value());
      const std::optional<Role> of_folder = own_folder ? role_in(key.first.filename().string()) : std::nullopt;
      group.role = role_in(middle.stem().string()).value_or(of_folder.value_or(Role::projections));
      groups.push_back(std::move(group));
    }
  }
  if (groups.empty() && fault) throw InputError(*fault);
  return groups;
}

std::vector<const ImageGroup*> references_of(const ImageGroup& views, Role role, const std::vector<ImageGroup>& all) {
  const auto kinship = [](const ImageGroup& a, const ImageGroup& b) {
    const std::set<std::string> tags = tags_of(a);
    const std::set<std::string> others = tags_of(b);
    return std::count_if(tags.begin(), tags.end(), [&](const std::string& tag) { return others.contains(tag); });
  };
  const auto is_of_another = [&](const ImageGroup& reference) {
    return std::any_of(all.begin(), all.end(), [&](const ImageGroup& other) {
      const bool scan = other.role == Role::projections && other.frames > 2 && other.has_size_of(views);
      return scan && kinship(reference, other) > kinship(reference, views);
    });
  };
  std::map<Index, std::vector<const ImageGroup*>> by_kinship;
  for (const ImageGroup& group : all) {
    if (&group != &views && group.role == role && group.has_size_of(views) && !is_of_another(group))
      by_kinship[kinship(group, views)].push_back(&group);
  }
  if (by_kinship.empty()) return {};

  // Sets taken before and after a scan may differ by a number, but not by a name.
  const std::set<std::string> own = tags_of(views);
  std::map<std::set<std::string>, std::vector<const ImageGroup*>> by_foreign_words;
  for (const ImageGroup* group : by_kinship.rbegin()->second) {
    std::set<std::string> foreign = tags_of(*group);
    std::erase_if(foreign, [&](const std::string& tag) { return own.contains(tag) || std::isdigit(tag[0]) != 0; });
    by_foreign_words[foreign].push_back(group);
  }
  const auto& [foreign, groups] = *by_foreign_words.begin();
  return foreign.empty() || by_foreign_words.size() == 1 ? groups : std::vector<const ImageGroup*>();
}

}  // namespace tomonest::io
