#include "io/image/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest::io {
namespace {

bool is_a_size(Vec3 spacing) { return std::min({spacing.x, spacing.y, spacing.z}) > 0 && norm(spacing) < 1e30; }

/// Cuts rising picks into the runs that fall in one cell.
std::vector<Range> runs_of(const std::vector<Index>& picks, Index cell) {
  std::vector<Range> runs;
  for (Index i = 0; i < std::ssize(picks); ++i) {
    if (runs.empty() || picks[i] / cell != picks[i - 1] / cell) runs.push_back({i, i});
    runs.back().end = i + 1;
  }
  return runs;
}

}  // namespace

std::vector<std::string> Orientation::flips() const {
  std::vector<std::string> names;
  if (flip_columns) names.emplace_back("columns");
  if (flip_rows) names.emplace_back("rows");
  return names;
}

std::string describe(Orientation orientation) {
  return fmt::format("transpose: {}, flip: [{}]", orientation.transpose, fmt::join(orientation.flips(), ", "));
}

void ImageInfo::move_lengths_to_pixels() {
  if (spacing && is_a_size(*spacing)) place_in_pixels = {.spacing = *spacing, .origin = origin.value_or(Vec3{})};
  spacing.reset();
  origin.reset();
}

Vec3 ImageInfo::position(std::array<Index, 3> voxel) const {
  Vec3 at = origin.value_or(Vec3{});
  for (int axis = 0; axis < 3; ++axis) {
    at = at + static_cast<double>(voxel[axis]) * spacing_or_one()[axis] * axes[axis];
  }
  return at;
}

Grid ImageInfo::grid() const {
  Grid grid{.size = size, .voxel_mm = spacing_or_one()};
  grid.center_mm = origin.value_or(Vec3{}) - grid.origin();
  return grid;
}

void require_within_limits(const ImageInfo& info, const fs::path& path) {
  const auto [columns, rows, frames] = info.size;
  if (std::min({columns, rows, frames}) < 1 || std::max(columns, rows) > kMaxSide || frames > kMaxViews) {
    throw InputError(fmt::format("{}: a size of {} x {} x {} is outside the limits of {} pixels a side and {} frames",
                                 path.string(), columns, rows, frames, kMaxSide, kMaxViews));
  }
}

Image::Image(ImageInfo info, const fs::path& path) : info_(std::move(info)) {
  require_within_limits(info_, path);
  if (!is_a_size(info_.spacing_or_one())) info_.spacing.reset();
}

std::vector<float> Image::values(const Box& box) const {
  std::vector<float> out(box.count());
  if (info_.type == PixelType::float32) {
    read(box, out.data());
  } else {
    std::vector<std::byte> stored(box.count() * bytes_of(info_.type));
    read(box, stored.data());
    StoredPixels{stored.data(), info_.type}.read({0, box.count()}, out.data());
  }
  if (!info_.scale.is_identity()) {
    for (float& value : out) value = static_cast<float>(value * info_.scale.slope + info_.scale.intercept);
  }
  return out;
}

void copy_overlap(const Box& from, const void* source, const Box& to, void* target, Index voxel_bytes) {
  const Box both = from & to;
  if (both.empty()) return;
  for (Index z = both.z.begin; z < both.z.end; ++z) {
    for (Index y = both.y.begin; y < both.y.end; ++y) {
      std::memcpy(static_cast<std::byte*>(target) + to.offset(both.x.begin, y, z) * voxel_bytes,
                  static_cast<const std::byte*>(source) + from.offset(both.x.begin, y, z) * voxel_bytes,
                  both.x.size() * voxel_bytes);
    }
  }
}

std::vector<float> sample(const Image& image, const std::array<std::vector<Index>, 3>& picks) {
  const CellShape grain = image.grain();
  const std::array runs{runs_of(picks[0], grain.x), runs_of(picks[1], grain.y), runs_of(picks[2], grain.z)};
  const Box all{{0, std::ssize(picks[0])}, {0, std::ssize(picks[1])}, {0, std::ssize(picks[2])}};
  const Tiling cells({{0, std::ssize(runs[0])}, {0, std::ssize(runs[1])}, {0, std::ssize(runs[2])}}, {});
  std::vector<float> out(all.count());
  parallel_for(cells.count(), [&](Index cell) {
    Box wanted;
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
      wanted[axis] = runs[axis][cells[cell][axis].begin];
      box[axis] = {picks[axis][wanted[axis].begin], picks[axis][wanted[axis].end - 1] + 1};
    }
    const std::vector<float> values = image.values(box);
    for (Index k = wanted.z.begin; k < wanted.z.end; ++k) {
      for (Index j = wanted.y.begin; j < wanted.y.end; ++j) {
        for (Index i = wanted.x.begin; i < wanted.x.end; ++i) {
          out[all.offset(i, j, k)] = values[box.offset(picks[0][i], picks[1][j], picks[2][k])];
        }
      }
    }
  });
  return out;
}

}  // namespace tomonest::io
