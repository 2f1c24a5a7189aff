#include "reconstruction/estimation/motion/upright_pair.hpp"

#include <algorithm>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/tiling.hpp"

namespace tomonest::motion {
namespace {

/// A back-projection is split into about so many tasks, each with a slab of its own to sum into.
constexpr Index kSpreadingTasks = 32;

}  // namespace

UprightPair::UprightPair(double radius, int slices)
    : radius_(radius), slices_(slices), width_(2 * static_cast<int>(std::ceil(radius)) + 3) {}

Index UprightPair::slab_count() const { return ceil_div(slices_, slab_slices_); }
Index UprightPair::slab_floats() const { return Index{width_} * width_ * slab_slices_; }

Index UprightPair::offset_of(Index x, Index y, Index z) const {
  return z / slab_slices_ * slab_floats() + (y * width_ + x) * slab_slices_ + z % slab_slices_;
}

float UprightPair::value_at(const Voxels& volume, Vec3 place) const {
  const double middle = 0.5 * (width_ - 1);
  if (std::max(std::abs(place.x), std::abs(place.y)) >= middle) return 0;
  const Vec3 at{place.x + middle, place.y + middle, std::clamp(place.z + 0.5 * (slices_ - 1), 0.0, slices_ - 1.0)};
  const auto x = static_cast<Index>(at.x);
  const auto y = static_cast<Index>(at.y);
  const auto z = std::min<Index>(static_cast<Index>(at.z), slices_ - 2);
  const auto mix = [](float low, float high, double share) { return low + static_cast<float>(share) * (high - low); };
  const auto in_line = [&](Index j, Index k) {
    return mix(volume[offset_of(x, j, k)], volume[offset_of(x + 1, j, k)], at.x - static_cast<double>(x));
  };
  const auto in_slice = [&](Index k) { return mix(in_line(y, k), in_line(y + 1, k), at.y - static_cast<double>(y)); };
  return mix(in_slice(z), in_slice(z + 1), at.z - static_cast<double>(z));
}

UprightPair::Voxels UprightPair::filled(const std::function<float(Vec3)>& value) const {
  Voxels volume = zeros();
  const double middle = 0.5 * (width_ - 1);
  parallel_for(width_, [&](Index y) {
    for (int x = 0; x < width_; ++x) {
      for (int z = 0; z < slices_; ++z)
        volume[offset_of(x, y, z)] = value({x - middle, static_cast<double>(y) - middle, z - 0.5 * (slices_ - 1)});
    }
  });
  return volume;
}

SlabShape UprightPair::shape_of(Index slab) const {
  return {.radius = radius_,
          .width = width_,
          .slices = slab_slices_,
          .height = static_cast<double>(slab * slab_slices_) - 0.5 * (slices_ - 1)};
}

void UprightPair::project(const Voxels& volume, const UprightRays& rays, cv::Mat1f& image, cv::Mat1f* depths) const {
  image = 0;
  if (depths != nullptr) *depths = cv::Mat1f::zeros(image.size());
  for (Index slab = 0; slab < slab_count(); ++slab)
    project_slab(shape_of(slab), volume.data() + slab * slab_floats(), rays, image, depths);
}

void UprightPair::project(const Voxels& volume, std::span<const UprightRays> rays, std::span<cv::Mat1f> images) const {
  // A task takes each slab through all of its views, while the slab is in the cache.
  const Index tasks = std::min<Index>(std::ssize(rays), Index{2} * thread_count());
  parallel_for(tasks, [&](Index task) {
    const Range views = share_of({0, std::ssize(rays)}, task, tasks);
    for (Index view = views.begin; view < views.end; ++view) images[view] = 0;
    for (Index slab = 0; slab < slab_count(); ++slab) {
      for (Index view = views.begin; view < views.end; ++view)
        project_slab(shape_of(slab), volume.data() + slab * slab_floats(), rays[view], images[view], nullptr);
    }
  });
}

void UprightPair::backproject(std::span<const UprightRays> rays, std::span<const cv::Mat1f> images, Voxels& volume,
                              std::vector<Voxels>& scratch) const {
  const Index groups = std::max<Index>(kSpreadingTasks / slab_count(), 1);
  scratch.resize(slab_count() * groups);
  parallel_for(std::ssize(scratch), [&](Index task) {
    scratch[task].assign(slab_floats(), 0);
    const Range views = share_of({0, std::ssize(rays)}, task % groups, groups);
    for (Index view = views.begin; view < views.end; ++view)
      spread_over_slab(shape_of(task / groups), rays[view], images[view], scratch[task].data());
  });
  volume.resize(slab_count() * slab_floats());
  parallel_for(std::ssize(scratch), [&](Index task) {
    const Index slab = task / groups;
    const Range part = share_of({0, slab_floats()}, task % groups, groups);
    float* sums = volume.data() + slab * slab_floats() + part.begin;
    std::fill_n(sums, part.size(), 0.0F);
    for (const Voxels& some : std::span(scratch).subspan(slab * groups, groups))
      std::transform(sums, sums + part.size(), some.begin() + part.begin, sums, std::plus());
  });
}

}  // namespace tomonest::motion
