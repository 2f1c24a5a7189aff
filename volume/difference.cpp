#include "volume/difference.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/core/error.hpp"
#include "volume/region.hpp"

namespace tomonest {
namespace {

io::ImageInfo as_floats(io::ImageInfo info) {
  info.type = PixelType::float32;
  info.scale = {.unit = info.scale.unit};
  return info;
}

class DifferenceImage : public io::Image {
 public:
  DifferenceImage(std::shared_ptr<const io::Image> volume, std::shared_ptr<const io::Image> reference)
      : io::Image(as_floats(volume->info()), "the difference"),
        volume_(std::move(volume)),
        reference_(std::move(reference)) {}

  void read(const Box& box, void* out) const override {
    std::ranges::transform(volume_->values(box), reference_->values(box), static_cast<float*>(out), std::minus());
  }
  CellShape grain() const override { return shared_grain(*volume_, *reference_); }
  std::vector<fs::path> files() const override { return {}; }

 private:
  std::shared_ptr<const io::Image> volume_, reference_;
};

std::string text_of(Vec3 v) { return fmt::format("({:.6g}, {:.6g}, {:.6g})", v.x, v.y, v.z); }

}  // namespace

void require_same_grid(const io::ImageInfo& volume, const io::ImageInfo& reference, bool geometry) {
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

std::unique_ptr<io::Image> difference_of(std::shared_ptr<const io::Image> volume,
                                         std::shared_ptr<const io::Image> reference) {
  require_same_grid(volume->info(), reference->info(), false);
  return std::make_unique<DifferenceImage>(std::move(volume), std::move(reference));
}

Statistics compare_images(const io::Image& volume, const io::Image& reference, const Box& region,
                          const Reducer& reduce) {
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

}  // namespace tomonest
