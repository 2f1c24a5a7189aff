// Many files as one image.
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/image/image_pool.hpp"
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

std::vector<Member> open_members(const std::vector<fs::path>& files, const std::optional<RawFormat>& raw) {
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
  return members;
}

std::unique_ptr<Image> join(std::vector<Member> members, const std::optional<RawFormat>& raw) {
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

/// Sorts them along their normal. The first then has the spacing of all.
void order_by_place(std::vector<Member>& members) {
  const ImageInfo model = members[0].info;
  for (const Member& member : members) {
    if (!member.info.spacing || !member.info.origin)
      throw InputError(member.path.string() + " does not state where its slice lies");
    if (member.info.spacing != model.spacing || member.info.axes != model.axes)
      throw InputError(fmt::format("{} and {} differ in their voxels' size or direction", member.path.string(),
                                   members[0].path.string()));
  }
  const Vec3 normal = model.axes[2];
  std::ranges::stable_sort(members, {}, [&](const Member& member) { return dot(*member.info.origin, normal); });
  const Vec3 first = *members[0].info.origin;
  const double step = dot(*members.back().info.origin - first, normal) / static_cast<double>(members.size() - 1);
  // Scanners round positions to a few decimals.
  constexpr double kSlack = 0.05;
  for (std::size_t i = 1; i < members.size(); ++i) {
    if (norm(*members[i].info.origin - first - static_cast<double>(i) * step * normal) < kSlack * step) continue;
    throw InputError(
        fmt::format("the slices beside {} do not lie evenly above one another; one is missing, or they are "
                    "tilted, or of several series",
                    members[i].path.string()));
  }
  members[0].info.spacing->z = step;
}

}  // namespace

std::unique_ptr<Image> open_stack(const std::vector<fs::path>& files, const std::optional<RawFormat>& raw) {
  return files.size() == 1 ? open_image(files[0], raw) : join(open_members(files, raw), raw);
}

std::unique_ptr<Image> open_placed_slices(const std::vector<fs::path>& files) {
  if (files.size() == 1) return open_image(files[0]);
  std::vector<Member> members = open_members(files, std::nullopt);
  order_by_place(members);
  return join(std::move(members), std::nullopt);
}

}  // namespace tomonest::io
