#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <array>

#include "reconstruction/estimation/motion/upright_rays.hpp"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reconstruction/estimation/motion/upright_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tomonest::motion::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Index kMostLanes = 16;
using Floats = hn::CappedTag<float, kMostLanes>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;

Index lanes() { return static_cast<Index>(hn::Lanes(kFloats)); }
int slices_in_slab() { return static_cast<int>(lanes()); }

/// Vectors, one after another, all zero at first.
class Vectors {
 public:
  explicit Vectors(Index count) : floats_(hwy::AllocateAligned<float>(count * lanes())) { clear({0, count}); }

  float* operator[](Index i) const { return floats_.get() + i * lanes(); }
  void clear(Range some) const { std::fill_n((*this)[some.begin], some.size() * lanes(), 0.0F); }

 private:
  hwy::AlignedFreeUniquePtr<float[]> floats_;
};

/// Of a square of vectors. As many columns of a view go through the levels together as a pillar has slices, and this
/// turns their pillars into slices, and back.
HWY_INLINE void transpose(const float* from, float* to) {
#if HWY_TARGET == HWY_SCALAR
  *to = *from;
#else
  HWY_ALIGN float between[2][kMostLanes * kMostLanes];
  const Index count = lanes();
#pragma GCC unroll 4
  for (Index size = 1, turn = 0; size < count; size *= 2, turn = 1 - turn) {
    float* next = 2 * size == count ? to : between[turn];
#pragma GCC unroll 8
    for (Index i = 0; i < count / 2; ++i) {
      const Vector low = hn::Load(kFloats, from + 2 * i * count);
      const Vector high = hn::Load(kFloats, from + (2 * i + 1) * count);
      hn::Store(hn::ConcatEven(kFloats, high, low), kFloats, next + i * count);
      hn::Store(hn::ConcatOdd(kFloats, high, low), kFloats, next + (count / 2 + i) * count);
    }
    from = next;
  }
#endif
}

HWY_INLINE void add(Vector values, float* to) { hn::Store(hn::Add(hn::Load(kFloats, to), values), kFloats, to); }

HWY_INLINE Vector mix(const float* low, const float* high, float share) {
  const Vector first = hn::Load(kFloats, low);
  return hn::MulAdd(hn::Set(kFloats, share), hn::Sub(hn::Load(kFloats, high), first), first);
}

/// The transpose of that.
HWY_INLINE void share_out(Vector values, float share, float* low, float* high) {
  const Vector upper = hn::Mul(hn::Set(kFloats, share), values);
  add(hn::Sub(values, upper), low);
  add(upper, high);
}

/// Where a fan is after some steps.
struct Sample {
  Sample(const Fan& fan, int step) {
    const float place = fan.place + static_cast<float>(step) * fan.place_step;
    const float depth = fan.level + static_cast<float>(step) * fan.level_step;
    const auto pillar = static_cast<Index>(place);
    offset = fan.start + step * fan.plane_stride + pillar * fan.pillar_stride;
    pillar_share = place - static_cast<float>(pillar);
    level = static_cast<Index>(depth);
    level_share = depth - static_cast<float>(level);
  }

  Index offset, level;
  /// Of the next pillar, and of the next level.
  float pillar_share, level_share;
};

/// For each level: a pillar for each of a group of columns.
class Pillars {
 public:
  explicit Pillars(const Levels& levels) : vectors_(std::ssize(levels.all) * lanes()) {}

  float* at(Index level, Index column = 0) const { return vectors_[level * lanes() + column]; }
  void clear(Range levels) const { vectors_.clear({levels.begin * lanes(), levels.end * lanes()}); }

 private:
  Vectors vectors_;
};

/// Sets the column's pillar in each level that the fan crosses.
HWY_INLINE void gather(const Fan& fan, const float* voxels, const Pillars& sums, Index column) {
  // The sums so far for the levels on the two sides of the sample.
  Vector near = hn::Zero(kFloats);
  Vector far = near;
  auto level = static_cast<Index>(fan.level);
  for (int step = 0; step < fan.steps; ++step) {
    const Sample sample(fan, step);
    for (; level < sample.level; ++level) {
      hn::Store(near, kFloats, sums.at(level, column));
      near = far;
      far = hn::Zero(kFloats);
    }
    const Vector values = mix(voxels + sample.offset, voxels + sample.offset + fan.pillar_stride, sample.pillar_share);
    near = hn::MulAdd(hn::Set(kFloats, 1 - sample.level_share), values, near);
    far = hn::MulAdd(hn::Set(kFloats, sample.level_share), values, far);
  }
  hn::Store(near, kFloats, sums.at(level, column));
  hn::Store(far, kFloats, sums.at(level + 1, column));
}

void project(const SlabShape& slab, const float* voxels, const UprightRays& rays, cv::Mat1f& image, cv::Mat1f* depths) {
  const Levels levels(slab, rays, image.cols);
  if (levels.used.empty()) return;
  // The rays cross the slab in an order that the processor cannot foresee. Fetching it in its own order is far quicker.
  const Index floats = Index{slab.width} * slab.width * slab.slices;
  for (Index i = 0; depths != nullptr && i < floats; i += kMostLanes) __builtin_prefetch(voxels + i, 0, 2);
  const Pillars sums(levels);
  const Vectors slices(lanes() + 2);
  const std::array rows{Vectors(image.cols), Vectors(image.cols)};
  for (int first = 0; first < image.rows; first += slab.slices) {
    const int columns = std::min(slab.slices, image.rows - first);
    std::array<float, kMostLanes> weights{};
    sums.clear(levels.used);
    for (int column = 0; column < columns; ++column) {
      const Fan fan = fan_of(slab, rays, first + column, levels);
      gather(fan, voxels, sums, column);
      weights[column] = fan.weight;
    }
    for (Index level = levels.used.begin; level < levels.used.end; ++level) {
      transpose(sums.at(level), slices[1]);
      const auto [first_row, taps] = levels.all[level];
      const Vector depth = hn::Set(kFloats, static_cast<float>(levels.depth_of(level)));
      for (Index i = 0; i < taps.size(); ++i) {
        const auto [below, share] = levels.taps[taps.begin + i];
        const Vector values = mix(slices[below], slices[below + 1], share);
        add(values, rows[0][first_row + i]);
        if (depths != nullptr) add(hn::Mul(depth, values), rows[1][first_row + i]);
      }
    }
    for (int i = 0; i < (depths != nullptr ? 2 : 1); ++i) {
      for (int column = 0; column < columns; ++column) {
        float* pixels = (i == 0 ? image : *depths)[first + column];
        for (Index row = levels.rows.begin; row < levels.rows.end; ++row)
          pixels[row] += weights[column] * rows[i][row][column];
      }
      rows[i].clear(levels.rows);
    }
  }
}

void spread(const SlabShape& slab, const UprightRays& rays, const cv::Mat1f& image, float* voxels) {
  const Levels levels(slab, rays, image.cols);
  if (levels.used.empty()) return;
  const Pillars sums(levels);
  const Vectors slices(lanes() + 2);
  const Vectors rows(image.cols);
  for (int first = 0; first < image.rows; first += slab.slices) {
    const int columns = std::min(slab.slices, image.rows - first);
    std::array<Fan, kMostLanes> fans;
    for (int column = 0; column < columns; ++column) {
      fans[column] = fan_of(slab, rays, first + column, levels);
      const float* pixels = image[first + column];
      for (Index row = levels.rows.begin; row < levels.rows.end; ++row)
        rows[row][column] = fans[column].weight * pixels[row];
    }
    for (Index level = levels.used.begin; level < levels.used.end; ++level) {
      for (Index i = 0; i < lanes() + 2; ++i) hn::Store(hn::Zero(kFloats), kFloats, slices[i]);
      const auto [first_row, taps] = levels.all[level];
      for (Index i = 0; i < taps.size(); ++i) {
        const auto [below, share] = levels.taps[taps.begin + i];
        share_out(hn::Load(kFloats, rows[first_row + i]), share, slices[below], slices[below + 1]);
      }
      transpose(slices[1], sums.at(level));
    }
    for (int column = 0; column < columns; ++column) {
      const Fan fan = fans[column];
      for (int step = 0; step < fan.steps; ++step) {
        const Sample sample(fan, step);
        share_out(mix(sums.at(sample.level, column), sums.at(sample.level + 1, column), sample.level_share),
                  sample.pillar_share, voxels + sample.offset, voxels + sample.offset + fan.pillar_stride);
      }
    }
  }
}

}  // namespace tomonest::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tomonest::motion {

HWY_EXPORT(slices_in_slab);
HWY_EXPORT(project);
HWY_EXPORT(spread);

int slab_slices() { return HWY_DYNAMIC_DISPATCH(slices_in_slab)(); }

void project_slab(const SlabShape& slab, const float* voxels, const UprightRays& rays, cv::Mat1f& image,
                  cv::Mat1f* depths) {
  HWY_DYNAMIC_DISPATCH(project)(slab, voxels, rays, image, depths);
}

void spread_over_slab(const SlabShape& slab, const UprightRays& rays, const cv::Mat1f& image, float* voxels) {
  HWY_DYNAMIC_DISPATCH(spread)(slab, rays, image, voxels);
}

}  // namespace tomonest::motion
#endif
