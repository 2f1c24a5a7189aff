#include "io/image/open.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "io/image/hdf5.hpp"
#include "io/image/medical.hpp"
#include "io/image/png.hpp"
#include "io/image/tiff.hpp"
#include "io/image/zarr.hpp"
#include "io/text/patterns.hpp"
#include "reconstruction/error.hpp"
#include "reconstruction/parallel.hpp"

namespace tomonest::io {
namespace {

using Opener = std::unique_ptr<Image> (*)(const fs::path&);

Opener opener_for(const fs::path& path) {
  constexpr std::array<std::pair<const char*, Opener>, 11> kOpeners{{{".tif", open_tiff},
                                                                     {".tiff", open_tiff},
                                                                     {".btf", open_tiff},
                                                                     {".png", open_png},
                                                                     {".mha", open_metaimage},
                                                                     {".mhd", open_metaimage},
                                                                     {".nrrd", open_nrrd},
                                                                     {".nhdr", open_nrrd},
                                                                     {".nii", open_nifti},
                                                                     {".nii.gz", open_nifti},
                                                                     {".zarr", open_ome_zarr}}};
  for (const auto& [ending, opener] : kOpeners) {
    if (has_ending(path, ending)) return opener;
  }
  return nullptr;
}

struct Member {
  fs::path path;
  ImageInfo info;
  Index first_frame = 0;
  Index scratch_bytes = 0;
  CellShape grain;
  std::vector<fs::path> files;
  /// Null for members that are opened for each read, so that a long series holds no descriptors.
  std::unique_ptr<Image> image;
};

class Series : public Image {
 public:
  Series(ImageInfo info, std::vector<Member> members, const std::optional<RawFormat>& raw)
      : Image(std::move(info), members[0].path), members_(std::move(members)), raw_(raw) {}

  void read(const Box& box, void* out) const override {
    for (Index z = box.z.begin; z < box.z.end; ++z) {
      const Member& member = *std::prev(std::upper_bound(
          members_.begin(), members_.end(), z, [](Index frame, const Member& m) { return frame < m.first_frame; }));
      const Box frame{box.x, box.y, Range{z, z + 1}.shifted(-member.first_frame)};
      void* target = static_cast<std::byte*>(out) + (z - box.z.begin) * frame.count() * bytes_of(info().type);
      if (member.image) {
        member.image->read(frame, target);
        continue;
      }
      const std::unique_ptr<Image> image = open_image(member.path, raw_);
      if (image->info().size != member.info.size || image->info().type != member.info.type) {
        throw InputError(member.path.string() + " has changed since it was opened");
      }
      image->read(frame, target);
    }
  }

  CellShape grain() const override { return members_[0].image ? members_[0].grain : Image::grain(); }

  Index scratch_bytes() const override {
    Index most = 0;
    for (const Member& member : members_) most = std::max(most, member.scratch_bytes);
    return most;
  }

  std::vector<fs::path> files() const override {
    std::vector<fs::path> all;
    for (const Member& member : members_) all.insert(all.end(), member.files.begin(), member.files.end());
    return all;
  }

 private:
  std::vector<Member> members_;
  std::optional<RawFormat> raw_;
};

std::string describe(const ImageInfo& info) {
  return fmt::format(
      "{} x {} {}{}", info.size[0], info.size[1], name_of(info.type),
      info.scale.is_identity() ? "" : fmt::format(" scaled by {} from {}", info.scale.slope, info.scale.intercept));
}

}  // namespace

bool is_image_name(const fs::path& path) { return opener_for(path) != nullptr; }

std::unique_ptr<Image> open_image(const fs::path& path, const std::optional<RawFormat>& raw) {
  if (raw && !is_image_name(path)) return open_raw(path, *raw);
  if (const std::optional<HdfPath> hdf = HdfPath::parse(path.string())) {
    if (hdf->dataset.empty()) throw InputError(path.string() + ": name the dataset too, as in file.h5:/exchange/data");
    return open_hdf(*hdf);
  }
  if (const Opener opener = opener_for(path)) return opener(path);
  throw InputError(path.string() +
                   ": the ending is not that of TIFF, PNG, MetaImage, NRRD, NIfTI, HDF5 or OME-Zarr; "
                   "headerless projections need the key raw");
}

std::unique_ptr<Image> open_stack(const std::vector<fs::path>& files, const std::optional<RawFormat>& raw) {
  if (files.size() == 1) return open_image(files[0], raw);
  std::vector<Member> members(files.size());
  parallel_for(std::ssize(files), [&](Index i) {
    std::unique_ptr<Image> image = open_image(files[i], raw);
    members[i] = {files[i], image->info(), 0, image->scratch_bytes(), image->grain(), image->files(), nullptr};
    const std::string& format = image->info().format;
    if (format == "TIFF" || format == "PNG" || (image->info().size[2] > 1 && files.size() <= 256))
      members[i].image = std::move(image);
  });
  // The middle one is the model, so that a stray first file is the one that gets named.
  const Member& model = members[members.size() / 2];
  const std::string wanted = describe(model.info);
  ImageInfo info = members[0].info;
  info.size[2] = 0;
  for (Member& member : members) {
    if (describe(member.info) != wanted) {
      throw InputError(fmt::format("{} is {}, but {} is {}", member.path.string(), describe(member.info),
                                   model.path.filename().string(), wanted));
    }
    member.first_frame = info.size[2];
    info.size[2] += member.info.size[2];
  }
  info.format += " series";
  return std::make_unique<Series>(info, std::move(members), raw);
}

std::unique_ptr<Image> open_volume(const fs::path& path) {
  const fs::path name = path.has_filename() ? path : path.parent_path();
  if (HdfPath::parse(name.string())) return open_image(name);
  if (fs::exists(name / ".zattrs")) return open_ome_zarr(name);
  std::vector<fs::path> files = expand(fs::is_directory(name) ? name / "*.tif*" : name);
  if (files.size() > 1) std::erase_if(files, [](const fs::path& file) { return has_ending(file, ".resolved.yaml"); });
  require_unbroken_numbers(files);
  return open_stack(files);
}

}  // namespace tomonest::io
