#include "volume/registration.hpp"

#include <algorithm>
#include <opencv2/core.hpp>

#include "reconstruction/core/numerics.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/series.hpp"

namespace tomonest {
namespace {

/// A binomial blur, of a standard deviation of 1.2 voxels. After it, interpolation no longer changes the noise, which
/// would pull the fit to half voxels.
constexpr std::array kBlur{1 / 64.0F, 6 / 64.0F, 15 / 64.0F, 20 / 64.0F, 15 / 64.0F, 6 / 64.0F, 1 / 64.0F};
/// What that leaves of the variance of white noise, and how much more is allowed for noise that neighbouring slices
/// share.
constexpr double kBlurredNoise = 924.0 / 4096;
constexpr double kNoiseAllowance = 4;
/// Two sound reconstructions of one place differ by up to this share of their RMS, since they see it at other angles of
/// the cone.
constexpr double kUsualDifference = 0.04;
/// Blocks disagree if more than this share of the variance along z is left between them, beyond noise and that.
constexpr double kMostLeft = 0.25;
/// Structure along z counts from this share of the RMS.
constexpr double kLeastStructure = 0.01;
constexpr int kMostRounds = 12;
constexpr double kSettledVoxels = 0.002;

/// Along one axis, voxel i of `range` becomes the sum of taps[k] * block(i + first + k). The edges repeat.
template <std::size_t kCount>
VoxelBlock filtered(const VoxelBlock& block, int axis, Range range, Index first,
                    const std::array<float, kCount>& taps) {
  VoxelBlock result{.box = block.box};
  result.box[axis] = range;
  result.voxels.resize(result.box.count());
  const Box& box = result.box;
  const Range held = block.box[axis];
  parallel_for(box.y.size() * box.z.size(), [&](Index line) {
    const std::array start{box.x.begin, box.y.begin + line % box.y.size(), box.z.begin + line / box.y.size()};
    float* out = &result.voxels[line * box.x.size()];
    for (std::size_t k = 0; k < kCount; ++k) {
      const auto nearest = [&](Index i) {
        return std::clamp(i + first + static_cast<Index>(k), held.begin, held.end - 1);
      };
      const float* row = &block.voxels[block.box.offset(block.box.x.begin, axis == 1 ? nearest(start[1]) : start[1],
                                                        axis == 2 ? nearest(start[2]) : start[2])];
      for (Index x = 0; taps[k] != 0 && x < box.x.size(); ++x)
        out[x] += taps[k] * row[axis == 0 ? nearest(start[0] + x) - held.begin : x];
    }
  });
  return result;
}

VoxelBlock blurred(const VoxelBlock& block, int axis) { return filtered(block, axis, block.box[axis], -3, kBlur); }

/// The standard deviation of what is independent from slice to slice.
double noise_of(const VoxelBlock& block) {
  constexpr Index kSample = 100'003;
  const Index slice = block.box.x.size() * block.box.y.size();
  const Index count = block.box.count() - 2 * slice;
  Series bends;
  for (Index i = 0; i < std::min(count, kSample); ++i) {
    const float* voxel = &block.voxels[i * count / std::min(count, kSample)];
    if (voxel[0] != 0) bends.push_back(voxel[0] - 2 * voxel[slice] + voxel[2 * slice]);  // 0 is the mask
  }
  return spread(bends) / std::sqrt(6);
}

/// The voxels that both blocks have seen, with the upper one moved by `rise`, and how much each counts.
class Overlap {
 public:
  Overlap(const VoxelBlock& lower, const VoxelBlock& upper, Index rise)
      : lower_(lower), upper_(upper), rise_(rise), box_(lower.box) {
    box_.z = lower.box.z & upper.box.z.shifted(rise);
    double total = 0;
    for_each([&](double weight, Index /*x*/, Index /*y*/, Index /*z*/) { total += weight; });
    scale_ = 1 / total;
  }

  const Box& box() const { return box_; }

  /// Calls use(weight, x, y, z) for its inner voxels. The weights add up to 1.
  template <class Use>
  void for_each(const Use& use) const {
    const auto slices = static_cast<double>(box_.z.size() - 1);
    for (Index z = box_.z.begin + 1; z + 1 < box_.z.end; ++z) {
      const double weight = scale_ * std::pow(std::sin(kPi * static_cast<double>(z - box_.z.begin) / slices), 4);
      for (Index y = box_.y.begin; y < box_.y.end; ++y) {
        for (Index x = box_.x.begin; x < box_.x.end; ++x) {
          if (lower_.has_seen(x, y, z) && upper_.has_seen(x, y, z - rise_)) use(weight, x, y, z);
        }
      }
    }
  }

 private:
  const VoxelBlock& lower_;
  const VoxelBlock& upper_;
  Index rise_;
  Box box_;
  double scale_ = 1;
};

double at(const VoxelBlock& block, Index x, Index y, Index z) { return block.voxels[block.box.offset(x, y, z)]; }

/// 0 at the block's edge.
double slope(const VoxelBlock& block, int axis, std::array<Index, 3> voxel) {
  if (voxel[axis] == block.box[axis].begin || voxel[axis] + 1 == block.box[axis].end) return 0;
  std::array<Index, 3> before = voxel;
  --before[axis];
  ++voxel[axis];
  return (at(block, voxel[0], voxel[1], voxel[2]) - at(block, before[0], before[1], before[2])) / 2;
}

/// A sample that repeats along z, like a screw, matches as well a period farther on. So of the peaks that are about as
/// high as the highest, this is the nearest to the middle.
Index nearest_high_peak(const Series& scores) {
  constexpr double kAboutAsHigh = 0.95;
  const Index count = std::ssize(scores);
  const Index best = std::ranges::max_element(scores) - scores.begin();
  Index nearest = best;
  for (Index i = 1; i + 1 < count; ++i) {
    const double bend = 2 * scores[i] - scores[i - 1] - scores[i + 1];
    if (scores[i] < std::max(scores[i - 1], scores[i + 1]) || !(bend > 0)) continue;
    // The top of a parabola, since the peak may lie between two slices.
    const double top = scores[i] + std::pow(scores[i + 1] - scores[i - 1], 2) / (8 * bend);
    if (top >= kAboutAsHigh * scores[best] && std::abs(i - count / 2) < std::abs(nearest - count / 2)) nearest = i;
  }
  return nearest;
}

/// The whole rise at which the slopes along z correlate best. A thin overlap may do so by chance, and counts less.
Index best_rise(const VoxelBlock& lower, const VoxelBlock& upper, Index reach) {
  Series scores(2 * reach + 1);
  parallel_for(std::ssize(scores), [&](Index i) {
    const Index rise = i - reach;
    const Overlap overlap(lower, upper, rise);
    double both = 0;
    double each = std::numeric_limits<double>::min();
    overlap.for_each([&](double weight, Index x, Index y, Index z) {
      const double a = slope(lower, 2, {x, y, z});
      const double b = slope(upper, 2, {x, y, z - rise});
      both += 2 * weight * a * b;
      each += weight * (a * a + b * b);
    });
    scores[i] = both / each - 1 / static_cast<double>(std::max<Index>(overlap.box().z.size(), 1));
  });
  return nearest_high_peak(scores) - reach;
}

/// Gauss and Newton's method on the squared difference. Large differences count less, by Cauchy's weights.
Vec3 refine(const VoxelBlock& lower, const VoxelBlock& upper, const Overlap& overlap, Vec3 place, bool with_z) {
  double scale = INFINITY;
  for (int round = 0; round < kMostRounds; ++round) {
    const VoxelBlock other = moved(upper, place, overlap.box());
    cv::Matx33d normal;
    cv::Vec3d right;
    double squares = 0;
    double total = 0;
    overlap.for_each([&](double weight, Index x, Index y, Index z) {
      const auto mean = [&](int axis) { return (slope(lower, axis, {x, y, z}) + slope(other, axis, {x, y, z})) / 2; };
      const cv::Vec3d slopes(mean(0), mean(1), with_z ? mean(2) : 0);
      const double difference = at(other, x, y, z) - at(lower, x, y, z);
      weight /= 1 + difference * difference / scale;
      normal += weight * slopes * slopes.t();
      right += weight * difference * slopes;
      squares += weight * slopes.dot(slopes) * difference * difference;
      total += weight * slopes.dot(slopes);
    });
    if (!(squares > 0)) break;
    scale = 9 * squares / total;
    const cv::Vec3d step = normal.solve(right, cv::DECOMP_SVD);
    for (int axis = 0; axis < 3; ++axis) place[axis] += std::clamp(step[axis], -1.0, 1.0);
    if (cv::norm(step) < kSettledVoxels) break;
  }
  return place;
}

/// Mean squares over an overlap: of the values, of their difference, and of how they depart from their means along z.
struct Energies {
  double values = 0, difference = 0, structure = 0;
};

Energies energies_of(const VoxelBlock& lower, const VoxelBlock& other, const Overlap& overlap) {
  const Box& box = overlap.box();
  const Box plane{box.x, box.y, {0, 1}};
  Series means(plane.count());
  Series weights(plane.count());
  overlap.for_each([&](double weight, Index x, Index y, Index z) {
    means[plane.offset(x, y, 0)] += weight * (at(lower, x, y, z) + at(other, x, y, z)) / 2;
    weights[plane.offset(x, y, 0)] += weight;
  });
  Energies energies;
  overlap.for_each([&](double weight, Index x, Index y, Index z) {
    const double a = at(lower, x, y, z);
    const double b = at(other, x, y, z);
    energies.values += weight * (a * a + b * b) / 2;
    energies.difference += weight * (a - b) * (a - b);
    energies.structure +=
        weight * std::pow((a + b) / 2 - means[plane.offset(x, y, 0)] / weights[plane.offset(x, y, 0)], 2);
  });
  return energies;
}

}  // namespace

VoxelBlock moved(const VoxelBlock& block, Vec3 place, const Box& box) {
  VoxelBlock result;
  for (int axis = 2; axis >= 0; --axis) {
    const double first = std::floor(-place[axis]);
    result = filtered(axis == 2 ? block : result, axis, box[axis], std::llround(first) - 1,
                      cubic_weights(static_cast<float>(-place[axis] - first)));
  }
  Box inside = block.box;
  for (int axis = 0; axis < 3; ++axis) inside[axis] = inside[axis].shifted(std::llround(place[axis]));
  for (Index line = 0; line < box.y.size() * box.z.size(); ++line) {
    const bool held =
        inside.y.contains(box.y.begin + line % box.y.size()) && inside.z.contains(box.z.begin + line / box.y.size());
    for (Index x = 0; x < box.x.size(); ++x) {
      if (!held || !inside.x.contains(box.x.begin + x)) result.voxels[line * box.x.size() + x] = 0;
    }
  }
  return result;
}

Registration register_blocks(VoxelBlock lower, VoxelBlock upper, Index reach) {
  double noise = 0;
  for (VoxelBlock* block : {&lower, &upper}) {
    std::vector<Range> seen = std::move(block->seen);
    *block = blurred(blurred(*block, 0), 1);
    noise += kNoiseAllowance * kBlurredNoise * std::pow(noise_of(*block), 2);
    *block = blurred(*block, 2);
    block->seen = std::move(seen);
  }
  const auto attempt = [&](Index rise, bool with_z) {
    const Overlap overlap(lower, upper, rise);
    const Vec3 place = refine(lower, upper, overlap, {0, 0, static_cast<double>(rise)}, with_z);
    const Energies energies = energies_of(lower, moved(upper, place, overlap.box()), overlap);
    const double left = std::max(energies.difference - noise, 0.0);
    // The mean of the two has a quarter of their difference's noise.
    const double structure = std::max(energies.structure - noise / 4, 0.0);
    return Registration{.place = place,
                        .found = with_z && structure > std::pow(kLeastStructure, 2) * energies.values &&
                                 structure > energies.difference,
                        .difference = energies.values > 0 ? std::sqrt(left / energies.values) : 0,
                        .agree = left <= kMostLeft * structure + std::pow(kUsualDifference, 2) * energies.values};
  };
  const Registration best = attempt(best_rise(lower, upper, reach), true);
  return best.found && best.agree ? best : attempt(0, false);
}

}  // namespace tomonest
