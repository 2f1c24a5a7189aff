#include "io/image/writer.hpp"

#include <algorithm>
#include <array>

#include "io/formats/zarr/metadata.hpp"
#include "reconstruction/core/encoding.hpp"
#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest::io {
namespace {

/// A MiB of float32, which a viewer fetches quickly. It is shallow, because no slab can be thinner than a chunk.
constexpr CellShape kChunk{.x = 128, .y = 128, .z = 16};
/// Level 1 is made from each piece while that is in memory, so a halved piece must be whole chunks of it.
constexpr CellShape kLevel1Chunk{.x = 2 * kChunk.x, .y = kChunk.y / 2, .z = kChunk.z / 2};
/// Levels are halved until no side is longer than this.
constexpr Index kCoarsestSide = 64;

template <class T>
T mean_of(const std::array<const T*, 4>& rows, Index left, Index right) {
  using Real = std::conditional_t<std::is_same_v<T, float>, float, double>;
  // In pairs, so that equal voxels have their own value as their mean. In eighths, so that no sum overflows.
  const auto pair = [&](int i) { return static_cast<Real>(rows[i][left]) / 8 + static_cast<Real>(rows[i][right]) / 8; };
  const Real mean = (pair(0) + pair(1)) + (pair(2) + pair(3));
  if constexpr (std::is_integral_v<T>) return static_cast<T>(nearest_whole(mean));
  return static_cast<T>(mean);
}

Range halved(Range range) { return {range.begin / 2, ceil_div(range.end, 2)}; }
Box halved(const Box& box) { return {halved(box.x), halved(box.y), halved(box.z)}; }
Range doubled(Range range) { return {2 * range.begin, 2 * range.end}; }

/// Halves the part `from` of the array `voxels` of `held`, into the array `means` of `into`. Each mean is of the up to
/// eight voxels that it covers.
template <class T>
void halve(const Box& from, const Box& held, const T* voxels, const Box& into, T* means) {
  const Box to = halved(from);
  for (Index line = 0; line < to.y.size() * to.z.size(); ++line) {
    const Index y = to.y.begin + line % to.y.size();
    const Index z = to.z.begin + line / to.y.size();
    // At an odd end the last voxel stands in twice, which leaves the mean as it is.
    std::array<const T*, 4> rows{};
    for (int i = 0; i < 4; ++i)
      rows[i] = &voxels[held.offset(from.x.begin, std::min(2 * y + i % 2, from.y.end - 1),
                                    std::min(2 * z + i / 2, from.z.end - 1))];
    T* out = &means[into.offset(to.x.begin, y, z)];
    const Index pairs = from.x.size() / 2;
    for (Index x = 0; x < pairs; ++x) out[x] = mean_of(rows, 2 * x, 2 * x + 1);
    if (pairs < to.x.size()) out[pairs] = mean_of(rows, 2 * pairs, 2 * pairs);
  }
}

/// Makes the chunk `box` of `coarse` from the files of `fine`. `scratch` has room for two chunks.
template <class T>
void write_from_finer(const zarr::Array& fine, const zarr::Array& coarse, const Box& box, T* scratch) {
  T* means = scratch;
  T* voxels = scratch + kChunk.count();
  const Tiling parts(Box{doubled(box.x), doubled(box.y), doubled(box.z)} & fine.box(), fine.chunk);
  for (Index part = 0; part < parts.count(); ++part) {
    fine.read(parts[part], voxels);
    halve(parts[part], parts[part], voxels, box, means);
  }
  coarse.write(box, means);
}

/// Levels 0 and 1 are written slab by slab, and each coarser one from the one before, at the end.
class ZarrWriter : public Writer {
 public:
  ZarrWriter(fs::path path, ImageInfo info) : path_(std::move(path)), info_(std::move(info)) {
    std::array size = info_.size;
    while (true) {
      levels_.push_back({.folder = path_ / std::to_string(levels_.size()),
                         .size = size,
                         .chunk = levels_.size() == 1 ? kLevel1Chunk : kChunk,
                         .type = info_.type});
      if (std::max({size[0], size[1], size[2]}) <= kCoarsestSide) break;
      for (Index& side : size) side = ceil_div(side, 2);
    }
  }

  CellShape piece() const override { return {info_.size[0], std::min(kChunk.y, info_.size[1]), kChunk.z}; }
  Index scratch_bytes() const override {
    return 5 * levels_[0].chunk_bytes() + ceil_div(piece().count(), 8) * bytes_of(info_.type);
  }
  Index disk_bytes() const override { return info_.frame_bytes() * info_.size[2] / 3 * 4 + kMiB; }
  bool owns(const std::string& name) const override { return name == path_.filename(); }

  bool holds(Range slices) const override {
    const auto described = [](const zarr::Array& level) { return fs::exists(level.folder / ".zarray"); };
    if (!fs::exists(path_ / ".zattrs") || !std::all_of(levels_.begin(), levels_.end(), described)) return false;
    const Box box{info_.box().x, info_.box().y, slices};
    return levels_[0].holds(box) && (levels_.size() == 1 || levels_[1].holds(halved(box)));
  }

  void create() override {
    for (const zarr::Array& level : levels_) zarr::create_array(level);
    zarr::write_ome_metadata(path_, info_, static_cast<int>(levels_.size()));
  }

  void write(const Box& box, const void* pixels) override {
    if (levels_.size() == 1) return levels_[0].write(box, pixels);
    visit_type(info_.type, [&](auto zero) {
      using T = decltype(zero);
      const Box half = halved(box);
      const auto means = std::make_unique_for_overwrite<T[]>(half.count());
      levels_[0].write(box, pixels, [&](const Box& whole, const void* chunk) {
        halve(whole & box, whole, static_cast<const T*>(chunk), half, means.get());
      });
      levels_[1].write(half, means.get());
    });
  }

  void sync() override { sync_folder(path_); }

  void finish(int lanes, const Observer& observer) override {
    const Index scratch_bytes = 2 * levels_[0].chunk_bytes();
    const HostBuffer scratch(lanes * scratch_bytes);
    for (std::size_t level = 2; level < levels_.size(); ++level) {
      const Tiling chunks(levels_[level].box(), kChunk);
      parallel_lanes(chunks.count(), lanes, [&](Index i, int lane) {
        observer.check_stop();
        visit_type(info_.type, [&](auto zero) {
          auto* own = reinterpret_cast<decltype(zero)*>(scratch.data() + lane * scratch_bytes);
          write_from_finer(levels_[level - 1], levels_[level], chunks[i], own);
        });
      });
    }
  }

 private:
  fs::path path_;
  ImageInfo info_;
  std::vector<zarr::Array> levels_;
};

}  // namespace

std::unique_ptr<Writer> write_ome_zarr(const fs::path& path, const ImageInfo& info, const fs::path& /*work_folder*/) {
  return std::make_unique<ZarrWriter>(path, info);
}

}  // namespace tomonest::io
