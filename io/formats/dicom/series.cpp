#include "io/formats/dicom/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/formats/formats.hpp"
#include "io/formats/series.hpp"
#include "io/image/adapters.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest::io::dicom {
namespace {

constexpr Attribute kStoredClass{0x0002, 0x0002, gdcm::VR::UI};

/// What one file says of itself.
struct Entry {
  fs::path path;
  std::string kind, uid, number, description;
  bool has_pixels = false;
  /// Null if `fault` says why it cannot be read. That counts only in the series that is chosen.
  std::unique_ptr<Image> image;
  std::exception_ptr fault;
};

using Entries = std::vector<Entry>;

Entry entry_of(const fs::path& path) {
  const Header header(path);
  Entry entry{.path = path,
              .kind = header.text(kStoredClass),
              .uid = header.text(kSeriesUid),
              .number = header.text(kSeriesNumber),
              .description = header.text(kSeriesDescription),
              .has_pixels = header.pixel_bytes().has_value()};
  try {
    entry.image = unchanging(open_slice(header));
  } catch (const InputError&) {
    entry.fault = std::current_exception();
  }
  return entry;
}

/// By UID. Reports and directories are left out, but not an image that was cut off before its pixels.
std::map<std::string, Entries> sort_into_series(const std::vector<fs::path>& files) {
  Entries entries(files.size());
  parallel_for(std::ssize(files), [&](Index i) { entries[i] = entry_of(files[i]); });
  std::set<std::string> kinds;
  for (const Entry& entry : entries) {
    if (entry.has_pixels) kinds.insert(entry.kind);
  }
  std::map<std::string, Entries> series;
  for (Entry& entry : entries) {
    if (!entry.has_pixels && (kinds.empty() || kinds.contains(entry.kind))) std::rethrow_exception(entry.fault);
    if (entry.has_pixels) series[entry.uid].push_back(std::move(entry));
  }
  return series;
}

Entries choose_series(std::map<std::string, Entries> series, const fs::path& name, const std::string& choice) {
  if (series.size() == 1 && choice.empty()) return std::move(series.begin()->second);
  std::multiset<std::string> numbers;
  for (const auto& [uid, entries] : series) numbers.insert(entries[0].number);
  std::vector<std::string> offers;
  for (auto& [uid, entries] : series) {
    const Entry& first = entries[0];
    const std::string label = !first.number.empty() && numbers.count(first.number) == 1 ? first.number : uid;
    if (!choice.empty() && (choice == label || choice == uid)) return std::move(entries);
    offers.push_back(fmt::format("{}:{} ({}{} slices)", name.string(), label,
                                 first.description.empty() ? "" : fmt::format("{:?}, ", first.description),
                                 entries.size()));
  }
  throw InputError(
      fmt::format("{} holds {} DICOM series; name one of {}", name.string(), series.size(), fmt::join(offers, ", ")));
}

/// Scanners round directions and sizes, each time a little differently.
bool is_alike(const ImageInfo& one, const ImageInfo& other) {
  constexpr double kSlack = 1e-4;
  const auto agrees = [&](int axis) {
    return norm(one.axes[axis] - other.axes[axis]) < kSlack &&
           std::abs((*one.spacing)[axis] / (*other.spacing)[axis] - 1) < kSlack;
  };
  return agrees(0) && agrees(1);
}

/// Sorts them along their normal, and returns the step from one to the next.
double order_by_place(Entries& slices) {
  const ImageInfo model = slices[0].image->info();
  for (const Entry& slice : slices) {
    const ImageInfo& info = slice.image->info();
    if (!info.spacing || !info.origin) throw InputError(slice.path.string() + " does not state where its slice lies");
    if (!is_alike(info, model)) {
      throw InputError(fmt::format("{} and {} differ in their voxels' size or direction", slice.path.string(),
                                   slices[0].path.string()));
    }
  }
  const Vec3 normal = model.axes[2];
  const auto place = [](const Entry& slice) { return *slice.image->info().origin; };
  std::ranges::stable_sort(slices, {}, [&](const Entry& slice) { return dot(place(slice), normal); });
  const Vec3 first = place(slices[0]);
  const double step = dot(place(slices.back()) - first, normal) / static_cast<double>(slices.size() - 1);
  // Scanners round positions to a few decimals.
  constexpr double kSlack = 0.05;
  for (std::size_t i = 1; i < slices.size(); ++i) {
    if (norm(place(slices[i]) - first - static_cast<double>(i) * step * normal) < kSlack * step) continue;
    throw InputError(
        fmt::format("the slices beside {} do not lie evenly above one another; one is missing, or they are "
                    "tilted, or of several series",
                    slices[i].path.string()));
  }
  return step;
}

}  // namespace

bool is_dicom(const fs::path& path) {
  const Format* format = format_of(path);
  return format != nullptr ? format->name == "DICOM" : fs::is_regular_file(path) && has_mark(path);
}

std::unique_ptr<Image> open_series(const std::vector<fs::path>& files, const fs::path& name,
                                   const std::string& choice) {
  Entries slices = choose_series(sort_into_series(files), name, choice);
  for (const Entry& slice : slices) {
    if (slice.fault) std::rethrow_exception(slice.fault);
  }
  if (slices.size() == 1) return std::move(slices[0].image);
  const double step = order_by_place(slices);

  // Each slice may have a scale of its own.
  const ImageInfo first = slices[0].image->info();
  const bool one_scale = std::ranges::all_of(slices, [&](const Entry& slice) {
    const ImageInfo& info = slice.image->info();
    return info.type == first.type && info.scale.slope == first.scale.slope &&
           info.scale.intercept == first.scale.intercept;
  });
  std::vector<std::unique_ptr<Image>> images;
  for (Entry& slice : slices) images.push_back(one_scale ? std::move(slice.image) : as_floats(std::move(slice.image)));
  return stack_of(std::move(images), step);
}

}  // namespace tomonest::io::dicom
