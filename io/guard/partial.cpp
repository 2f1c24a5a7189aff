#include "io/guard/partial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/text/text_file.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

struct Done {
  Range slices;
  Index clipped = 0;
};

std::vector<Done> read_done(const fs::path& folder) {
  std::vector<Done> all;
  std::error_code fault;
  for (const auto& entry : fs::directory_iterator(folder, fault)) {
    const std::string name = entry.path().filename().string();
    const std::vector<std::string_view> ends = split(name, '-');
    const auto first = parse_number(ends.front());
    const auto end = parse_number(ends.back());
    const auto clipped = first && end ? parse_number(read_file(entry.path())) : std::nullopt;
    if (first && end && clipped)
      all.push_back({{static_cast<Index>(*first), static_cast<Index>(*end)}, static_cast<Index>(*clipped)});
  }
  std::sort(all.begin(), all.end(), [](const Done& a, const Done& b) { return a.slices.begin < b.slices.begin; });
  return all;
}

}  // namespace

Partial::Partial(const fs::path& output) : folder_(without_detours(output).string() + ".partial") {}

void Partial::lock() {
  std::error_code fault;
  if (fs::exists(folder_, fault) && !fs::exists(folder_ / "lock", fault) && !fs::is_empty(folder_, fault)) {
    throw InputError(folder_.string() + " is in the way, and is not an unfinished output; move it");
  }
  created_ = make_folders(folder_);
  File file = File::touch(folder_ / "lock");
  if (!file.try_lock()) throw InputError(folder_.string() + " is locked: another run is writing this output");
  lock_ = std::move(file);
}

std::string Partial::job() const { return fs::exists(folder_ / "job") ? read_file(folder_ / "job") : ""; }

void Partial::clear() const {
  for (const char* name : {"job", "done", "result", "work", "replaced"}) fs::remove_all(folder_ / name);
  for (const char* name : {"done", "result", "work"}) make_folders(folder_ / name);
}

void Partial::start(const std::string& job) const {
  for (const char* name : {"result", "work"}) sync_folder(folder_ / name);
  save_file(folder_ / "job", job);
  sync_folder(folder_);
}

void Partial::mark_done(Range slices, Index clipped) const {
  save_file(folder_ / "done" / fmt::format("{}-{}", slices.begin, slices.end), fmt::format("{}\n", clipped));
}

std::vector<Range> Partial::remaining(Range slices) const {
  std::vector<Range> left;
  for (const Done& done : read_done(folder_ / "done")) {
    left.push_back(slices & Range{0, done.slices.begin});
    slices.begin = std::max(slices.begin, done.slices.end);
  }
  left.push_back(slices);
  std::erase_if(left, [](Range range) { return range.empty(); });
  return left;
}

Index Partial::clipped() const {
  Index total = 0;
  for (const Done& done : read_done(folder_ / "done")) total += done.clipped;
  return total;
}

void Partial::publish(const std::function<bool(const std::string&)>& is_stale) {
  const fs::path home = folder_.parent_path();
  // Once files start to move, the record no longer describes this folder.
  fs::remove(folder_ / "job");
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(result_folder())) names.insert(entry.path().filename().string());
  for (const std::string& name : names) {
    if (fs::is_directory(home / name)) fs::rename(home / name, folder_ / "replaced");
    fs::rename(result_folder() / name, home / name);
  }
  for (const auto& entry : fs::directory_iterator(home)) {
    const std::string name = entry.path().filename().string();
    if (!names.contains(name) && is_stale(name)) fs::remove(entry.path());
  }
  sync_folder(home);
  discard();
}

void Partial::discard() noexcept {
  std::error_code fault;
  fs::remove_all(folder_, fault);
  lock_.reset();
  // A network file system keeps an open file, under another name, until it is closed.
  if (fault) fs::remove_all(folder_, fault);
  for (fs::path at = folder_; !created_.empty() && at != created_;) fs::remove(at = at.parent_path(), fault);
}

}  // namespace tomonest::io
