#include "io/guard/partial.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "io/text/patterns.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

/// In the order in which they are removed, so that what a kill leaves of them is never taken for finished slices.
constexpr std::array kContents{"job", "done", "result", "work", "replaced", "arriving"};

struct Done {
  Range slices;
  Index clipped = 0;
};

std::vector<Done> read_done(const fs::path& folder) {
  std::vector<Done> all;
  for (const fs::path& entry : entries_of(folder)) {
    const std::string name = entry.filename().string();
    const std::vector<std::string_view> ends = split(name, '-');
    const auto first = parse_number(ends.front());
    const auto end = parse_number(ends.back());
    const auto clipped = first && end ? parse_number(read_file(entry)) : std::nullopt;
    if (first && end && clipped)
      all.push_back({{static_cast<Index>(*first), static_cast<Index>(*end)}, static_cast<Index>(*clipped)});
  }
  std::sort(all.begin(), all.end(), [](const Done& a, const Done& b) { return a.slices.begin < b.slices.begin; });
  return all;
}

fs::path done_name(Range slices) { return fs::path("done") / fmt::format("{}-{}", slices.begin, slices.end); }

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
  if (!is_publishing()) return;
  move_into_place();
  clear();
}

std::string Partial::job() const { return fs::exists(folder_ / "job") ? read_file(folder_ / "job") : ""; }

Index Partial::disk_bytes() const {
  Index bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder_)) {
    struct stat status {};
    if (lstat(entry.path().c_str(), &status) == 0) bytes += status.st_blocks * S_BLKSIZE;
  }
  return bytes;
}

std::optional<Index> Partial::free_bytes() const {
  std::error_code fault;
  const fs::space_info space = fs::space(folder_, fault);
  if (fault || space.capacity == 0) return std::nullopt;
  return static_cast<Index>(space.available);
}

void Partial::clear() const {
  for (const char* name : kContents) fs::remove_all(folder_ / name);
  for (const char* name : {"done", "result", "work"}) make_folders(folder_ / name);
}

void Partial::start(const std::string& job) const {
  for (const char* name : {"result", "work"}) sync_folder(folder_ / name);
  save_file(folder_ / "job", job);
  sync_folder(folder_);
}

void Partial::mark_done(Range slices, Index clipped) const {
  save_file(folder_ / done_name(slices), fmt::format("{}\n", clipped));
}

void Partial::mark_undone(Range slices) const {
  fs::remove(folder_ / done_name(slices));
  sync_folder(folder_ / "done");
}

std::vector<Range> Partial::done() const {
  std::vector<Range> slabs;
  for (const Done& done : read_done(folder_ / "done")) slabs.push_back(done.slices);
  return slabs;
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

void Partial::publish(const std::vector<fs::path>& results, const std::vector<fs::path>& old) {
  const std::set<fs::path> wanted(results.begin(), results.end());
  for (const fs::path& file : entries_of(result_folder())) {
    if (!wanted.contains(file)) fs::remove_all(file);
  }
  // A single file is replaced in one step. Several go first, so that no reader ever finds old and new ones together.
  const bool single = old.size() == 1 && fs::is_regular_file(result_folder() / old[0].filename());
  std::string names;
  for (const fs::path& file : old) names += file.filename().string() + '/';
  sync_folder(result_folder());
  save_file(folder_ / "leaving", single ? "" : names);
  sync_folder(folder_);
  move_into_place();
  discard();
}

bool Partial::is_publishing() const {
  std::error_code fault;
  return fs::exists(folder_ / "leaving", fault) || fs::exists(folder_ / "arriving", fault);
}

void Partial::move_into_place() const {
  const fs::path home = folder_.parent_path();
  if (fs::exists(folder_ / "leaving")) {
    make_folders(folder_ / "replaced");
    const std::string names = read_file(folder_ / "leaving");
    for (const std::string_view name : split(names, '/')) {
      if (!name.empty() && fs::exists(fs::symlink_status(home / name)))
        fs::rename(home / name, folder_ / "replaced" / name);
    }
    sync_folder(home);
    fs::rename(folder_ / "leaving", folder_ / "arriving");
    sync_folder(folder_);
  }
  for (const fs::path& file : entries_of(result_folder())) fs::rename(file, home / file.filename());
  sync_folder(home);
}

void Partial::complete_publishing() {
  std::error_code fault;
  const bool half_removed = fs::is_empty(folder_, fault) || (fs::exists(folder_ / "lock", fault) && job().empty());
  if (!is_publishing() && !half_removed) return;
  lock();
  discard();
}

void Partial::abandon() noexcept {
  if (entries_of(folder_ / "done").empty() && !is_publishing()) discard();
}

void Partial::discard() noexcept {
  if (!lock_) return;
  std::error_code fault;
  for (const char* name : kContents) fs::remove_all(folder_ / name, fault);
  for (const fs::path& file : entries_of(folder_)) {
    if (file.filename() != "lock") fs::remove_all(file, fault);
  }
  fs::remove(folder_ / "lock", fault);
  // A network file system keeps an open file, under another name, until it is closed. From here on another run may
  // have begun, so only empty folders are removed.
  lock_.reset();
  fs::path at = folder_;
  while (rmdir(at.c_str()) == 0 && !created_.empty() && at != created_) at = at.parent_path();
}

void require_published(const fs::path& slice) {
  for (const fs::path& entry : entries_of(slice.parent_path())) {
    if (entry.extension() != ".partial") continue;
    const std::optional<NumberedName> series = NumberedName::parse(entry.stem().string());
    if (!series || !series->matches(slice.filename().string())) continue;
    if (!Partial(entry.parent_path() / entry.stem()).is_publishing()) continue;
    throw InputError(
        fmt::format("{} is not whole, because its slices are still being moved out of {}; if that run has "
                    "ended, reconstruct --resume completes it",
                    entry.stem().string(), entry.string()));
  }
}

}  // namespace tomonest::io
