#include "io/formats/open.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/formats/formats.hpp"
#include "io/formats/hdf5.hpp"
#include "io/guard/partial.hpp"
#include "io/image/image_pool.hpp"
#include "io/text/numbered_files.hpp"
#include "io/text/patterns.hpp"
#include "reconstruction/error.hpp"
#include "reconstruction/parallel.hpp"

namespace tomonest::io {
namespace {

struct Member {
  fs::path path;
  ImageInfo info;
  Index first_frame = 0;
  Index scratch_bytes = 0;
  Index coded_rows = 0;
  CellShape grain;
  std::vector<fs::path> files;
  /// Null for members that hold a file open. Those are opened again when they are read.
  std::unique_ptr<Image> image;
};

class Series : public Image {
 public:
  Series(ImageInfo info, std::vector<Member> members, const std::optional<RawFormat>& raw)
      : Image(std::move(info), members[0].path),
        members_(std::move(members)),
        raw_(raw),
        stacks_([this](std::size_t i) { return reopen(members_[i]); }) {}

  void read(const Box& box, void* out) const override {
    for (Index z = box.z.begin; z < box.z.end; ++z) {
      const Member& member = *std::prev(std::upper_bound(
          members_.begin(), members_.end(), z, [](Index frame, const Member& m) { return frame < m.first_frame; }));
      const Box frame{box.x, box.y, Range{z, z + 1}.shifted(-member.first_frame)};
      void* target = static_cast<std::byte*>(out) + (z - box.z.begin) * frame.count() * bytes_of(info().type);
      if (member.image) {
        member.image->read(frame, target);
      } else if (member.info.size[2] > 1) {
        stacks_.get(&member - members_.data())->read(frame, target);
      } else {
        reopen(member)->read(frame, target);
      }
    }
  }

  CellShape grain() const override {
    return members_[0].image || members_[0].info.size[2] > 1 ? members_[0].grain : Image::grain();
  }

  Index scratch_bytes() const override {
    Index most = 0;
    for (const Member& member : members_) most = std::max(most, member.scratch_bytes);
    return most;
  }

  /// The middle member speaks for all.
  Index coded_rows() const override { return members_[members_.size() / 2].coded_rows; }

  std::vector<fs::path> files() const override {
    std::vector<fs::path> all;
    for (const Member& member : members_) all.insert(all.end(), member.files.begin(), member.files.end());
    return all;
  }

 private:
  std::unique_ptr<Image> reopen(const Member& member) const {
    std::unique_ptr<Image> image = open_image(member.path, raw_);
    if (image->info().size != member.info.size || image->info().type != member.info.type)
      throw InputError(member.path.string() + " has changed since it was opened");
    return image;
  }

  std::vector<Member> members_;
  std::optional<RawFormat> raw_;
  ImagePool stacks_;
};

std::string describe(const ImageInfo& info) {
  return fmt::format(
      "{} x {} {}{}{}", info.size[0], info.size[1], name_of(info.type),
      info.orientation == Orientation{} ? "" : " with an orientation of " + describe(info.orientation),
      info.scale.is_identity() ? "" : fmt::format(" scaled by {} from {}", info.scale.slope, info.scale.intercept));
}

/// Of the first kind that it has.
std::vector<fs::path> slices_in(const fs::path& folder) {
  for (const char* pattern : {"*.tif*", "*.dcm", "*.png"}) {
    if (!Expander().matches_of(folder / pattern, false).empty()) return expand(folder / pattern);
  }
  throw InputError(folder.string() + " is a folder with no slices in .tif, .dcm or .png files");
}

std::unique_ptr<Image> open_slices(const fs::path& name) {
  if (const std::optional<HdfPath> hdf = HdfPath::parse(name.string()))
    return hdf->dataset.empty() && format_of(name) != nullptr ? format_of(name)->open(name) : open_image(name);
  if (const Format* format = format_of_folder(name)) return format->open(name);
  std::vector<fs::path> files = fs::is_directory(name) ? slices_in(name) : expand(name);
  if (files.size() > 1) std::erase_if(files, [](const fs::path& file) { return has_ending(file, ".resolved.yaml"); });
  if (files.empty()) throw InputError("no volume matches " + name.string());
  if (files[0] != fs::absolute(name)) require_published(files[0]);
  require_unbroken_numbers(files);
  return open_stack(files);
}

}  // namespace

bool is_image_name(const fs::path& path) {
  const Format* format = format_of(path);
  return format != nullptr && !format->only_volumes;
}

std::unique_ptr<Image> open_image(const fs::path& path, const std::optional<RawFormat>& raw) {
  if (raw && !is_image_name(path)) return open_raw(path, *raw);
  if (const std::optional<HdfPath> hdf = HdfPath::parse(path.string())) {
    if (hdf->dataset.empty()) throw InputError(path.string() + ": name the dataset too, as in file.h5:/exchange/data");
    return open_hdf(*hdf);
  }
  if (const Format* format = format_of(path)) return format->open(path);
  throw InputError(fmt::format("{}: the ending is not that of {} or HDF5; headerless projections need the key raw",
                               path.string(), format_names()));
}

std::unique_ptr<Image> open_stack(const std::vector<fs::path>& files, const std::optional<RawFormat>& raw) {
  if (files.size() == 1) return open_image(files[0], raw);
  std::vector<Member> members(files.size());
  parallel_for(std::ssize(files), [&](Index i) {
    std::unique_ptr<Image> image = open_image(files[i], raw);
    members[i] = {.path = files[i],
                  .info = image->info(),
                  .scratch_bytes = image->scratch_bytes(),
                  .coded_rows = image->coded_rows(),
                  .grain = image->grain(),
                  .files = image->files()};
    const Format* format = format_of(files[i]);
    if (format != nullptr && format->holds_no_file) members[i].image = std::move(image);
  });
  // The middle one is the model, so that a stray first file is the one that gets named.
  const Member& model = members[members.size() / 2];
  const std::string wanted = describe(model.info);
  ImageInfo info = members[0].info;
  info.size[2] = 0;
  info.absences.clear();
  for (Member& member : members) {
    if (describe(member.info) != wanted) {
      throw InputError(fmt::format("{} is {}, but {} is {}", member.path.string(), describe(member.info),
                                   model.path.filename().string(), wanted));
    }
    // Some writers call the frames of any stack channels, but no picture has more than these.
    constexpr Index kMostChannels = 4;
    if (member.info.only_channels && member.info.size[2] <= kMostChannels) {
      throw InputError(
          fmt::format("{} has {} channels; save one of them alone", member.path.string(), member.info.size[2]));
    }
    for (const Absence& absence : member.info.absences) {
      info.absences.push_back({.frames = absence.frames.shifted(info.size[2]),
                               .cause = fmt::format("in {}, {}", member.path.string(), absence.cause)});
    }
    member.first_frame = info.size[2];
    info.size[2] += member.info.size[2];
  }
  info.format += " series";
  return std::make_unique<Series>(info, std::move(members), raw);
}

std::unique_ptr<Image> open_volume(const fs::path& path) {
  std::unique_ptr<Image> image = open_slices(path.has_filename() ? path : path.parent_path());
  if (image->info().orientation != Orientation{}) {
    throw InputError(fmt::format("{} states an orientation of {}, which is not applied to volumes; save it upright",
                                 path.string(), describe(image->info().orientation)));
  }
  return image;
}

}  // namespace tomonest::io
