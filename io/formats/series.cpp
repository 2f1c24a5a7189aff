#include "io/formats/series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/image/adapters.hpp"
#include "io/image/image_pool.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest::io {
namespace {

using MemberOpener = std::function<std::unique_ptr<Image>(const fs::path& path)>;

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

std::string describe(const ImageInfo& info) {
  return fmt::format(
      "{} x {} {}{}{}", info.size[0], info.size[1], name_of(info.type),
      info.orientation == Orientation{} ? "" : " with an orientation of " + describe(info.orientation),
      info.scale.is_identity() ? "" : fmt::format(" scaled by {} from {}", info.scale.slope, info.scale.intercept));
}

class Series : public Image {
 public:
  Series(ImageInfo info, std::vector<Member> members, MemberOpener open)
      : Image(std::move(info), members[0].path),
        members_(std::move(members)),
        open_(std::move(open)),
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
    std::unique_ptr<Image> image = open_(member.path);
    if (image->info().size != member.info.size || describe(image->info()) != describe(member.info))
      throw InputError(member.path.string() + " has changed since it was opened");
    return image;
  }

  std::vector<Member> members_;
  MemberOpener open_;
  ImagePool stacks_;
};

Member member_of(const fs::path& path, const Image& image) {
  return {.path = path,
          .info = image.info(),
          .scratch_bytes = image.scratch_bytes(),
          .coded_rows = image.coded_rows(),
          .grain = image.grain(),
          .files = image.files()};
}

std::vector<Member> open_members(const std::vector<fs::path>& files, const MemberOpener& open) {
  std::vector<Member> members(files.size());
  parallel_for(std::ssize(files), [&](Index i) {
    std::unique_ptr<Image> image = open(files[i]);
    members[i] = member_of(files[i], *image);
    const Format* format = format_of(files[i]);
    if (format != nullptr && format->holds_no_file) members[i].image = std::move(image);
  });
  return members;
}

std::unique_ptr<Image> join(std::vector<Member> members, MemberOpener open) {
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
  return std::make_unique<Series>(info, std::move(members), std::move(open));
}

/// Of its first slice, and from one slice to the next, in mm or in pixels. Nothing unless we wrote it.
std::optional<std::pair<double, double>> height_and_step(const ImageInfo& info) {
  if (!info.ours) return std::nullopt;
  if (info.place_in_pixels) return std::pair{info.place_in_pixels->origin.z, info.place_in_pixels->spacing.z};
  return info.spacing && info.origin ? std::optional(std::pair{info.origin->z, info.spacing->z}) : std::nullopt;
}

void require_no_place_twice(const std::vector<Member>& members) {
  for (std::size_t i = 1; i < members.size(); ++i) {
    const auto below = height_and_step(members[i - 1].info);
    const auto above = height_and_step(members[i].info);
    if (!below || !above) continue;
    if (above->first > below->first + (static_cast<double>(members[i - 1].info.size[2]) - 0.5) * below->second)
      continue;
    throw InputError(fmt::format("{} does not lie above {}, so they are not slices of one volume; narrow the pattern",
                                 members[i].path.string(), members[i - 1].path.filename().string()));
  }
}

}  // namespace

std::unique_ptr<Image> open_stack(const std::vector<fs::path>& files, const std::optional<RawFormat>& raw) {
  const auto open = [raw](const fs::path& path) { return open_image(path, raw); };
  return files.size() == 1 ? open(files[0]) : join(open_members(files, open), open);
}

std::unique_ptr<Image> open_slices(const std::vector<fs::path>& files) {
  const auto open = [](const fs::path& path) { return unchanging(open_image(path)); };
  if (files.size() == 1) return open(files[0]);
  std::vector<Member> members = open_members(files, open);
  require_no_place_twice(members);
  return join(std::move(members), open);
}

std::unique_ptr<Image> stack_of(std::vector<std::unique_ptr<Image>> slices, double step_mm) {
  std::vector<Member> members;
  for (std::unique_ptr<Image>& slice : slices) {
    members.push_back(member_of(slice->files().front(), *slice));
    members.back().image = std::move(slice);
  }
  members[0].info.spacing->z = step_mm;
  return join(std::move(members), nullptr);
}

}  // namespace tomonest::io
