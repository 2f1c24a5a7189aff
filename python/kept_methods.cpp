#include "python/kept_methods.hpp"

#include <algorithm>

namespace tomonest::python {
namespace {

constexpr std::size_t kMostEntries = 4;
/// Of the host's memory, and of a GPU's. Set-up is a small part of a job that needs more.
constexpr Index kMostEntryBytes = 256 * kMiB;

}  // namespace

io::Config KeptMethods::config_of(const std::string& keywords) {
  if (keywords != keywords_) config_ = io::config_of_keywords({keywords, {}});
  keywords_ = keywords;
  return config_;
}

KeptMethods::Entry KeptMethods::take(const Request& request) {
  validate(request.scan);
  Scan binned = binned_scan(request.scan, request.corrections);
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.settings == request.settings && entry.wanted == request.grid && entry.binned == binned;
  });
  if (found == entries_.end()) {
    return {std::move(binned), request.grid, request.settings, resolve_grid(request),
            make_reconstructor(request.grid, request.settings)};
  }
  Entry entry = std::move(*found);
  entries_.erase(found);
  return entry;
}

void KeptMethods::give_back(Entry entry) {
  const Memory bytes = entry.method->kept_bytes();
  if (bytes.host == 0 || !bytes.within({kMostEntryBytes, kMostEntryBytes})) return;
  if (entries_.size() == kMostEntries) entries_.erase(entries_.begin());
  entry.was_kept = true;
  entries_.push_back(std::move(entry));
}

}  // namespace tomonest::python
