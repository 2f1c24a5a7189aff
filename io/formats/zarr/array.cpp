#include "io/formats/zarr/array.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "io/guard/guard.hpp"
#include "io/image/raw.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest::io::zarr {
namespace {

/// `part` lies within one chunk.
fs::path file_of(const Array& array, const Box& part) {
  const Box cell = Tiling(part, array.shard ? array.shard->shape : array.chunk).cells();
  std::vector<Index> numbers;
  for (const int axis : array.axes) numbers.push_back(axis == kOtherAxis ? 0 : cell[axis].begin);
  return array.folder / fmt::format("{}{}", array.prefix, fmt::join(numbers, std::string(1, array.separator)));
}

[[noreturn]] void fail_damaged(const File& file) {
  throw InputError(file.path().string() + ": the chunk is damaged or cut short");
}

/// Where the chunk `whole` lies in its shard. Nothing if it was left out.
std::optional<Range> place_in_shard(const Array& array, const File& file, const Box& whole) {
  const Shard& shard = *array.shard;
  struct Entry {
    Index offset, bytes;
  };
  std::vector<Entry> index(shard.chunks.count);
  const std::span out = std::as_writable_bytes(std::span(index));
  const Index bytes = std::ssize(out) + (shard.index_has_checksum ? Index{sizeof(std::uint32_t)} : 0);
  const std::string stored = file.read_some(shard.index_first ? 0 : std::max<Index>(file.size() - bytes, 0), bytes);
  if (!decode({.checksum = shard.index_has_checksum}, stored, out)) fail_damaged(file);

  const Entry entry = index[shard.chunks.offset(whole.x.begin % shard.shape.x / array.chunk.x,
                                                whole.y.begin % shard.shape.y / array.chunk.y,
                                                whole.z.begin % shard.shape.z / array.chunk.z)];
  if (entry.offset == -1 && entry.bytes == -1) return std::nullopt;
  if (entry.offset < 0 || entry.bytes < 0 || entry.bytes > file.size() - entry.offset) fail_damaged(file);
  return Range{entry.offset, entry.offset + entry.bytes};
}

/// False if the array does not store it.
bool read_stored_chunk(const Array& array, const Box& whole, std::span<std::byte> chunk) {
  const fs::path path = file_of(array, whole);
  if (!fs::exists(fs::symlink_status(path))) return false;
  const File file = File::open(path);
  const std::optional<Range> place = array.shard ? place_in_shard(array, file, whole) : Range{0, file.size()};
  if (!place) return false;
  // No codec makes a chunk much larger.
  if (place->size() > 2 * std::ssize(chunk) + kMiB) fail_damaged(file);
  if (!decode(array.codecs, file.read_some(place->begin, place->size()), chunk)) fail_damaged(file);
  if (array.big_endian) swap_bytes(array.type, chunk.data(), array.voxels.count);
  return true;
}

void read_chunk(const Array& array, const Box& whole, std::span<std::byte> chunk) {
  if (read_stored_chunk(array, whole, chunk)) return;
  if (!array.fill) {
    throw InputError(file_of(array, whole).string() +
                     " is missing, and tomonest writes every chunk; was the copy of this volume cut short?");
  }
  visit_type(array.type, [&](auto zero) {
    using T = decltype(zero);
    std::fill_n(reinterpret_cast<T*>(chunk.data()), array.voxels.count, static_cast<T>(*array.fill));
  });
}

/// Copies `part` from the chunk `whole` into a dense array of `box`.
void copy_from_chunk(const Array& array, const Box& whole, const std::byte* chunk, const Box& part, const Box& box,
                     void* out) {
  const Index size = bytes_of(array.type);
  const Index run = array.voxels.steps[0] == 1 ? part.x.size() : 1;
  for (Index z = part.z.begin; z < part.z.end; ++z) {
    for (Index y = part.y.begin; y < part.y.end; ++y) {
      for (Index x = part.x.begin; x < part.x.end; x += run) {
        const Index from = array.voxels.offset(x - whole.x.begin, y - whole.y.begin, z - whole.z.begin);
        std::memcpy(static_cast<std::byte*>(out) + box.offset(x, y, z) * size, chunk + from * size, run * size);
      }
    }
  }
}

}  // namespace

bool Array::holds(const Box& box) const {
  const Tiling parts(box, chunk);
  std::atomic<bool> whole = true;
  parallel_for(parts.count(), [&](Index i) {
    if (Stamp::of(file_of(*this, parts[i])).bytes <= 0) whole = false;
  });
  return whole;
}

void Array::read(const Box& box, void* out) const {
  if (box.empty()) return;
  const Tiling parts(box, chunk);
  const auto bytes = static_cast<std::size_t>(chunk_bytes());
  if (voxels == Strides::x_fastest(chunk) && parts.count() == 1 && parts.whole_cells() == box)
    return read_chunk(*this, box, {static_cast<std::byte*>(out), bytes});
  std::vector<std::byte> buffer(bytes);
  for (Index i = 0; i < parts.count(); ++i) {
    const Box whole = Tiling(parts[i], chunk).whole_cells();
    read_chunk(*this, whole, buffer);
    copy_from_chunk(*this, whole, buffer.data(), parts[i], box, out);
  }
}

void Array::write(const Box& box, const void* values, const ChunkVisitor& visit) const {
  const Tiling parts(box, chunk);
  const ChunkEncoder encoder(chunk_bytes(), bytes_of(type));
  const std::span buffer = encoder.chunk();
  for (Index i = 0; i < parts.count(); ++i) {
    const Box whole = Tiling(parts[i], chunk).whole_cells();
    const fs::path path = file_of(*this, whole);
    if (parts[i] != whole) std::fill(buffer.begin(), buffer.end(), std::byte{});
    copy_overlap(box, values, whole, buffer.data(), bytes_of(type));
    if (visit) visit(whole, buffer.data());
    const std::span frame = encoder.frame();
    if (frame.empty()) throw MachineError(path.string() + ": Blosc could not compress the chunk");
    if (i == 0 || parts[i].x.begin <= parts[i - 1].x.begin) make_folders(path.parent_path());
    const File file = File::create(path);
    file.write(0, frame.data(), std::ssize(frame));
    file.sync();
    if (i + 1 < parts.count() && parts[i + 1].x.begin > parts[i].x.begin) continue;
    for (fs::path at = path; at != folder;) sync_folder(at = at.parent_path());
  }
}

}  // namespace tomonest::io::zarr
