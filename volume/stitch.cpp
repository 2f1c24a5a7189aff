#include "volume/stitch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/image/image_pool.hpp"
#include "io/output/file_sink.hpp"
#include "io/output/replace.hpp"
#include "reconstruction/core/error.hpp"
#include "volume/distribution.hpp"
#include "volume/seams.hpp"

namespace tomonest {
namespace {

/// In voxels. A part that is nearer than this to a whole place is copied, and not interpolated.
constexpr double kWholeEnough = 0.05;

using Parts = std::vector<StackedPart>;

/// The first volume's voxel is every part's. Their places count from the frame's origin.
Parts open_parts(const std::vector<fs::path>& volumes, const io::ImagePool& pool, io::Guard& guard) {
  Parts parts;
  for (const fs::path& path : volumes) {
    StackedPart part{.path = path, .image = [&pool, number = parts.size()] { return pool.get(number); }};
    part.info = part.image()->info();
    guard.watch(part.image()->files());
    const io::ImageInfo& info = part.info;
    if (!info.spacing || !info.origin || info.axes != io::ImageInfo{}.axes)
      throw InputError(path.string() + " does not state its voxel's size and its place in mm, along x, y and z");
    const io::ImageInfo& first = parts.empty() ? info : parts[0].info;
    for (int axis = 0; axis < 3; ++axis) {
      const double drift = ((*info.spacing)[axis] / (*first.spacing)[axis] - 1) * static_cast<double>(info.size[axis]);
      if (std::abs(drift) > 2 * kWholeEnough) {
        throw InputError(fmt::format("{} has voxels of {} mm, but {} of {}; reconstruct both with one volume.voxel_mm",
                                     path.string(), (*info.spacing)[axis], volumes[0].string(),
                                     (*first.spacing)[axis]));
      }
      part.place[axis] = (*info.origin)[axis] / (*first.spacing)[axis];
      if (!(std::abs(part.place[axis]) < 1e12)) throw InputError(path.string() + " states a place that is not finite");
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

/// The one that the parts name, or else HU if the first looks like that. Otherwise empty.
std::string common_unit(const Parts& parts) {
  const auto names_one = [](const StackedPart& part) { return !part.info.scale.unit.empty(); };
  const auto first = std::ranges::find_if(parts, names_one);
  if (first == parts.end())
    return looks_like_hounsfield(summary_of(*parts[0].image(), parts[0].info.box())) ? "HU" : "";
  for (const StackedPart& part : parts) {
    if (!names_one(part) || part.info.scale.unit == first->info.scale.unit) continue;
    throw InputError(fmt::format("{} is in {}, but {} in {}", part.path.string(), part.info.scale.unit,
                                 first->path.string(), first->info.scale.unit));
  }
  return first->info.scale.unit;
}

void sort_by_height(Parts& parts) {
  std::stable_sort(parts.begin(), parts.end(),
                   [](const StackedPart& a, const StackedPart& b) { return a.place.z < b.place.z; });
}

void require_overlaps(const Parts& parts) {
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::string names = fmt::format("{} and {}", parts[i - 1].path.string(), parts[i].path.string());
    const double shared = parts[i - 1].top() - parts[i].place.z + 1;
    if (parts[i].place.z < parts[i - 1].place.z + 1 || parts[i].top() < parts[i - 1].top() + 1)
      throw InputError(names +
                       " state the same height, or one holds the other; reconstruct each with its geometry.height_mm");
    if (shared < kFewestSharedSlices)
      throw InputError(
          fmt::format("{} overlap by {:.1f} slices, and at least {} are needed", names, shared, kFewestSharedSlices));
  }
}

std::vector<Registration> compare_all(const Parts& parts, const Observer& observer) {
  std::vector<Registration> seams;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    observer.check_stop();
    seams.push_back(compare_parts(parts[i - 1], parts[i]));
  }
  return seams;
}

/// With the height of each part's middle negated.
Parts in_other_order(Parts parts) {
  for (StackedPart& part : parts) part.place.z = -part.top();
  sort_by_height(parts);
  return parts;
}

/// Moves the parts to where the seams say, and counts their places from the first voxel of the grid that holds them
/// all.
Grid settle(Parts& parts, const std::vector<Registration>& seams) {
  const Vec3 first = parts[0].place;
  Vec3 correction;
  Box all = parts[0].info.box();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) correction = correction + seams[i - 1].place;
    Vec3& place = parts[i].place = parts[i].place - first + correction;
    for (int axis = 0; axis < 3; ++axis) {
      if (std::abs(std::remainder(place[axis], 1)) < kWholeEnough) place[axis] = std::round(place[axis]);
      all[axis] = all[axis] | parts[i].box()[axis];
    }
  }
  Grid grid{.size = {all.x.size(), all.y.size(), all.z.size()}, .voxel_mm = *parts[0].info.spacing};
  for (int axis = 0; axis < 3; ++axis) {
    grid.center_mm[axis] =
        (first[axis] + static_cast<double>(all[axis].begin) + grid.middle(axis)) * grid.voxel_mm[axis];
    for (StackedPart& part : parts) part.place[axis] -= static_cast<double>(all[axis].begin);
  }
  validate(grid);
  return grid;
}

/// How far slice `z` has passed from the part below to part `number`. That happens in the middle third of their
/// overlap, away from the ends that a cone spoils.
float share_from(const Parts& parts, std::size_t number, Index z) {
  if (number == 0) return 1;
  const double into =
      (static_cast<double>(z) - parts[number].place.z) / (parts[number - 1].top() - parts[number].place.z);
  return static_cast<float>(std::pow(std::sin(kPi / 2 * std::clamp(3 * into - 1, 0.0, 1.0)), 2));
}

/// Each part takes its share from those below it, and all of a voxel that they lack or have masked. What none has is
/// air.
void blend(const Parts& parts, const Box& box, float* voxels) {
  std::fill_n(voxels, box.count(), parts[0].air);
  std::vector<bool> is_held(box.count());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Box shared = parts[i].box() & box;
    for (Index z = shared.z.begin; !shared.empty() && z < shared.z.end; ++z) {
      const float share = share_from(parts, i, z);
      const VoxelBlock own = parts[i].at({shared.x, shared.y, {z, z + 1}});
      for (Index y = shared.y.begin; y < shared.y.end; ++y) {
        for (Index x = shared.x.begin; x < shared.x.end; ++x) {
          const Index at = box.offset(x, y, z);
          const float value = own.voxels[own.box.offset(x, y, z)];
          if (std::isnan(value)) continue;
          if (!is_held[at] || share == 1) {
            voxels[at] = value;
          } else if (share > 0) {
            voxels[at] += share * (value - voxels[at]);
          }
          is_held[at] = true;
        }
      }
    }
  }
}

Json describe(const StackedPart& lower, const StackedPart& upper, const Registration& seam, const Observer& observer) {
  const std::string names = fmt::format("{} and {}", lower.path.string(), upper.path.string());
  if (!seam.agree) {
    observer.warn(fmt::format(
        "{} do not agree: where they overlap, they differ by {:.0f}% beyond their noise. They are joined at "
        "their stated places; check their heights, their order and their angles",
        names, 100 * seam.difference));
  } else if (!seam.found) {
    observer.warn(names + " show too little along z to refine their offset, so the stated one is kept");
  }
  return {{"lower", lower.path.string()},
          {"upper", upper.path.string()},
          {"overlap_slices", lower.top() - upper.place.z + 1},
          {"correction_voxels", {seam.place.x, seam.place.y, seam.place.z}},
          {"refined", seam.found},
          {"difference", seam.difference},
          {"agree", seam.agree}};
}

}  // namespace

Json stitch(const std::vector<fs::path>& volumes, const fs::path& output, bool force, const Observer& observer) {
  const Stopwatch watch;
  if (volumes.size() < 2) throw InputError("stitch needs two volumes or more");
  io::writer_for(output);
  io::Guard guard;
  const io::ImagePool pool([&](std::size_t number) { return io::open_volume(volumes[number]); });
  Parts parts = open_parts(volumes, pool, guard);
  const std::string unit = common_unit(parts);
  for (StackedPart& part : parts) part.air = static_cast<float>(io::air_in(unit));
  io::require_free_volume(output, guard, force);
  sort_by_height(parts);
  require_overlaps(parts);

  std::vector<Registration> seams = compare_all(parts, observer);
  const auto agrees = [](const Registration& seam) { return seam.agree; };
  const auto is_sure = [](const Registration& seam) { return seam.found; };
  if (std::none_of(seams.begin(), seams.end(), is_sure)) {
    // No scanner's file says whether its heights rise with the rows.
    const Parts others = in_other_order(parts);
    const std::vector<Registration> other_seams = compare_all(others, observer);
    if (std::all_of(other_seams.begin(), other_seams.end(), is_sure)) {
      observer.warn("the parts agree only in the other order than their heights say, so the heights were negated");
      parts = others;
      seams = other_seams;
    }
  }

  const Grid grid = settle(parts, seams);
  Json report{
      {"output", output.string()}, {"size", grid.size}, {"agree", std::all_of(seams.begin(), seams.end(), agrees)}};
  for (std::size_t i = 0; i < seams.size(); ++i)
    report["seams"].push_back(describe(parts[i], parts[i + 1], seams[i], observer));
  io::save_volume({.path = output, .type = io::usual_type(output), .unit = unit}, grid, guard, force, observer,
                  [&](const Box& box, float* voxels) { blend(parts, box, voxels); });
  report["seconds"] = watch.seconds();
  return report;
}

}  // namespace tomonest
