#include "io/volume/difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/text/text_file.hpp"
#include "io/volume/region.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

ImageInfo reoriented_info(const ImageInfo& theirs, const Reorientation& how) {
  ImageInfo ours = theirs;
  ours.type = PixelType::float32;
  ours.scale = {1, 0, how.scale == 1 ? theirs.scale.unit : ""};
  const auto to_ours = [&](Vec3 v, bool with_sign) {
    Vec3 out;
    for (int i = 0; i < 3; ++i) out[i] = (with_sign && how.flipped[i] ? -1 : 1) * v[how.axes[i]];
    return out;
  };
  std::array<Index, 3> first{};
  for (int i = 0; i < 3; ++i) {
    ours.size[i] = theirs.size[how.axes[i]];
    ours.axes[i] = (how.flipped[i] ? -1 : 1) * to_ours(theirs.axes[how.axes[i]], true);
    if (how.flipped[i]) first[how.axes[i]] = ours.size[i] - 1;
  }
  if (theirs.spacing) ours.spacing = to_ours(*theirs.spacing, false);
  if (theirs.origin) ours.origin = to_ours(theirs.position(first), true);
  return ours;
}

class ReorientedImage : public Image {
 public:
  ReorientedImage(std::shared_ptr<const Image> image, const Reorientation& how)
      : Image(reoriented_info(image->info(), how), image->files().at(0)), image_(std::move(image)), how_(how) {}

  void read(const Box& box, void* out) const override {
    Box theirs;
    for (int i = 0; i < 3; ++i) {
      theirs[how_.axes[i]] =
          how_.flipped[i] ? Range{info().size[i] - box[i].end, info().size[i] - box[i].begin} : box[i];
    }
    const std::array<Index, 3> strides{1, theirs.x.size(), theirs.x.size() * theirs.y.size()};
    std::array<Index, 3> steps{};
    Index start = 0;
    for (int i = 0; i < 3; ++i) {
      steps[i] = how_.flipped[i] ? -strides[how_.axes[i]] : strides[how_.axes[i]];
      if (how_.flipped[i]) start -= steps[i] * (box[i].size() - 1);
    }
    const std::vector<float> values = image_->values(theirs);
    auto* target = static_cast<float*>(out);
    for (Index z = 0; z < box.z.size(); ++z) {
      for (Index y = 0; y < box.y.size(); ++y) {
        const Index line = start + y * steps[1] + z * steps[2];
        for (Index x = 0; x < box.x.size(); ++x)
          *target++ = static_cast<float>(values[line + x * steps[0]] * how_.scale);
      }
    }
  }

  CellShape grain() const override {
    const CellShape cell = image_->grain();
    const std::array sides{cell.x, cell.y, cell.z};
    return {sides[how_.axes[0]], sides[how_.axes[1]], sides[how_.axes[2]]};
  }
  std::vector<fs::path> files() const override { return image_->files(); }

 private:
  std::shared_ptr<const Image> image_;
  Reorientation how_;
};

std::string text_of(Vec3 v) { return fmt::format("({:.6g}, {:.6g}, {:.6g})", v.x, v.y, v.z); }

}  // namespace

Reorientation Reorientation::parse(std::string_view text) {
  Reorientation how;
  const std::vector<std::string_view> words = split(text, ',');
  unsigned seen = 0;
  for (std::size_t i = 0; words.size() == 3 && i < 3; ++i) {
    std::string word = lower_case(trim(words[i]));
    how.flipped[i] = word.starts_with('-');
    if (how.flipped[i] || word.starts_with('+')) word.erase(0, 1);
    if (word != "x" && word != "y" && word != "z") break;
    how.axes[i] = word[0] - 'x';
    seen |= 1U << how.axes[i];
  }
  if (seen != 7) throw InputError(fmt::format("--axes takes x, y and z once each, as in x,-z,y, not '{}'", text));
  return how;
}

std::unique_ptr<Image> reoriented(std::shared_ptr<const Image> image, const Reorientation& how) {
  return std::make_unique<ReorientedImage>(std::move(image), how);
}

void require_same_grid(const ImageInfo& volume, const ImageInfo& reference, bool geometry) {
  if (volume.size != reference.size) {
    throw InputError(fmt::format("the volumes differ in size: {} against {}", fmt::join(volume.size, " x "),
                                 fmt::join(reference.size, " x ")));
  }
  if (!geometry || !volume.spacing || !reference.spacing) return;
  const auto conflict = [](const char* what, Vec3 ours, Vec3 theirs) {
    throw InputError(fmt::format("the volumes differ in {}: {} against {}; --ignore-geometry compares them by index",
                                 what, text_of(ours), text_of(theirs)));
  };
  for (int i = 0; i < 3; ++i) {
    const double pitch = (*volume.spacing)[i];
    if (volume.size[i] > 1 && std::abs((*reference.spacing)[i] / pitch - 1) > 1e-4)
      conflict("spacing", *volume.spacing, *reference.spacing);
    if (norm(volume.axes[i] - reference.axes[i]) > 1e-4)
      conflict("the direction of an axis", volume.axes[i], reference.axes[i]);
    if (volume.origin && reference.origin && std::abs((*volume.origin - *reference.origin)[i]) > 0.01 * pitch) {
      conflict("origin", *volume.origin, *reference.origin);
    }
  }
}

Statistics compare_images(const Image& volume, const Image& reference, const Box& region, const Reducer& reduce) {
  const Tiling parts = parts_of(region, volume, reference);
  std::vector<Statistics> found(parts.count());
  for_each_part(parts, [&](Index i) {
    const Box box = parts[i];
    const std::vector<float> values = volume.values(box);
    found[i] = &volume == &reference ? reduce(values.data(), values.data(), box.count())
                                     : reduce(values.data(), reference.values(box).data(), box.count());
    if (found[i].count == 0) return;
    const auto [x, y, z] = voxel_at(box, found[i].largest_at);
    found[i].largest_at = volume.info().box().offset(x, y, z);
  });
  Statistics total;
  for (const Statistics& part : found) total.merge(part);
  return total;
}

}  // namespace tomonest::io
