#include "io/formats/hdf5/chunks.hpp"

#include "io/image/raw.hpp"

namespace tomonest::io::hdf {
namespace {

/// The pixels differ from this machine's at most in the order of their bytes.
bool is_plain(const Id& type) {
  const Id turned(H5Tcopy(*type));
  H5Tset_order(*turned, H5T_ORDER_LE);
  return H5Tequal(*turned, *Id(H5Tget_native_type(*type, H5T_DIR_ASCEND))) > 0;
}

}  // namespace

std::optional<ChunkDecoder> ChunkDecoder::of(const Id& dataset, PixelType type, CellShape chunk) {
  const Id properties(H5Dget_create_plist(*dataset));
  const Id stored_type(H5Dget_type(*dataset));
  // Its one option leaves the chunks at the edges unfiltered.
  unsigned options = 0;
  if (H5Pget_chunk_opts(*properties, &options) < 0 || options != 0 || !is_plain(stored_type)) return std::nullopt;
  ChunkDecoder decoder;
  for (int i = 0; i < H5Pget_nfilters(*properties); ++i) {
    std::vector<unsigned> parameters(32);
    std::size_t count = parameters.size();
    const Decoder decode =
        decoder_of(H5Pget_filter2(*properties, i, nullptr, &count, parameters.data(), 0, nullptr, nullptr));
    if (decode == nullptr || count > parameters.size()) return std::nullopt;
    parameters.resize(count);
    decoder.filters_.push_back({.decode = decode, .parameters = std::move(parameters)});
  }
  decoder.type_ = type;
  decoder.big_endian_ = H5Tget_order(*stored_type) == H5T_ORDER_BE;
  decoder.rank_ = H5Sget_simple_extent_ndims(*Id(H5Dget_space(*dataset)));
  decoder.chunk_ = chunk;
  // Noise grows a little when it is compressed.
  const Index bytes = chunk.count() * bytes_of(type);
  decoder.room_ = bytes + bytes / 16 + 4096;
  return decoder;
}

bool ChunkDecoder::read(const Id& dataset, Index time_point, const Box& part, const Box& box, void* out) const {
  const Box whole = Tiling(part, chunk_).whole_cells();
  const Coordinates corner = Coordinates::corner_of(whole, time_point);
  // Each filter reads one half and fills the other.
  const auto memory = std::make_unique_for_overwrite<char[]>(scratch_bytes());
  const Bytes both(memory.get(), scratch_bytes());
  hsize_t stored_bytes = 0;
  std::uint32_t skipped = 0;
  {
    const auto lock = enter();
    if (H5Dget_chunk_storage_size(*dataset, corner.last(rank_), &stored_bytes) < 0) return false;
    if (stored_bytes == 0 || stored_bytes > static_cast<hsize_t>(room_)) return false;
    if (H5Dread_chunk(*dataset, H5P_DEFAULT, corner.last(rank_), &skipped, both.data()) < 0) throw Damaged();
  }
  Bytes bytes = both.first(stored_bytes);
  const auto other_half = [&](std::size_t wanted) {
    if (wanted > static_cast<std::size_t>(room_)) throw Damaged();
    return bytes.data() == both.data() ? both.last(room_) : both.first(room_);
  };
  for (std::size_t i = filters_.size(); i-- > 0;) {
    if ((skipped >> i & 1U) == 0) bytes = filters_[i].decode(filters_[i].parameters, bytes, other_half);
  }
  if (std::ssize(bytes) != whole.count() * bytes_of(type_)) throw Damaged();
  if (big_endian_) swap_bytes(type_, bytes.data(), whole.count());
  copy_overlap(whole, bytes.data(), box, out, bytes_of(type_));
  return true;
}

}  // namespace tomonest::io::hdf
