// A dataset as an image.
#include <fmt/format.h>

#include <array>

#include "io/formats/hdf5/chunks.hpp"
#include "io/formats/hdf5/datasets.hpp"
#include "io/image/adapters.hpp"
#include "io/image/raw.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/series.hpp"

namespace tomonest::io {
namespace hdf {
namespace {

/// One thread at a time is in the library. What it takes there, up to this, is part of the program's own memory.
constexpr Index kLibraryBytes = 16 * kMiB;
constexpr const char* kUnwritten = "they were never written";

/// Of a dataset with filters.
struct Chunks {
  CellShape shape;
  /// Absent if only the library can decode them.
  std::optional<ChunkDecoder> decoder;
};

class DatasetImage : public Image {
 public:
  DatasetImage(ImageInfo info, Id dataset, HdfPath path, std::vector<fs::path> files, std::optional<Chunks> chunks = {})
      : Image(std::move(info), path.file),
        dataset_(std::move(dataset)),
        path_(std::move(path)),
        files_(std::move(files)),
        chunks_(std::move(chunks)) {}

  void read(const Box& box, void* out) const override {
    if (!chunks_ || !chunks_->decoder) return read_in_library(box, out);
    const Tiling parts(box, chunks_->shape);
    for (Index i = 0; i < parts.count(); ++i) {
      try {
        if (!chunks_->decoder->read(dataset_, path_.time_point.value_or(0), parts[i], box, out))
          return read_in_library(box, out);
      } catch (const Damaged&) {
        fail(parts[i]);
      }
    }
  }

  Index scratch_bytes() const override {
    if (!chunks_) return info().frame_bytes();
    if (chunks_->decoder) return chunks_->decoder->scratch_bytes();
    // The library holds a chunk as it is stored, and twice more on its way through the filters.
    return std::max(info().frame_bytes(), 3 * chunks_->shape.count() * bytes_of(info().type) - kLibraryBytes);
  }
  Index coded_rows() const override { return chunks_ ? chunks_->shape.y : 0; }
  std::vector<fs::path> files() const override { return files_; }

 private:
  [[noreturn]] void fail(const Box& box) const {
    throw InputError(fmt::format("{}: frame {} cannot be read; it is damaged", path_.text(), box.z.begin));
  }

  void read_in_library(const Box& box, void* out) const {
    const auto lock = enter();
    const Id space(H5Dget_space(*dataset_));
    const int rank = H5Sget_simple_extent_ndims(*space);
    const Coordinates start = Coordinates::corner_of(box, path_.time_point.value_or(0));
    const Coordinates count(1, box.z.size(), box.y.size(), box.x.size());
    H5Sselect_hyperslab(*space, H5S_SELECT_SET, start.last(rank), nullptr, count.last(rank), nullptr);
    const Id type(H5Tget_native_type(*Id(H5Dget_type(*dataset_)), H5T_DIR_ASCEND));
    if (H5Dread(*dataset_, *type, *Id(H5Screate_simple(3, count.last(3), nullptr)), *space, H5P_DEFAULT, out) < 0)
      fail(box);
  }

  Id dataset_;
  HdfPath path_;
  std::vector<fs::path> files_;
  std::optional<Chunks> chunks_;
};

ImageInfo info_of(const Id& dataset, const HdfPath& path) {
  std::vector<Index> sides = sides_of(Id(H5Dget_space(*dataset)));
  if (sides.size() == 4 && path.time_point.value_or(sides[0]) >= sides[0]) {
    throw InputError(
        fmt::format("{} has 4 dimensions, and so {} time points. Choose one from 0 with "
                    "projections.time_point, or reconstruct all with batch",
                    path.text(), sides[0]));
  }
  if (sides.size() == 4) sides.erase(sides.begin());
  if (sides.size() != 2 && sides.size() != 3)
    throw InputError(fmt::format("{} has {} dimensions, not 2, 3 or 4", path.text(), sides.size()));
  const std::optional<PixelType> type = pixel_type_of(dataset);
  if (!type)
    throw InputError(
        fmt::format("{}: the pixels' type is not one of {}", path.text(), fmt::join(Names<PixelType>::kAll, ", ")));
  ImageInfo info{.format = "HDF5", .type = *type};
  std::copy(sides.rbegin(), sides.rend(), info.size.begin());
  require_within_limits(info, path.file);
  read_volume_attributes(dataset, info);
  return info;
}

/// Returns whether it has any.
bool require_filters(const Id& properties, const HdfPath& path) {
  const int count = H5Pget_nfilters(*properties);
  for (int i = 0; i < count; ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(*properties, i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw InputError(fmt::format("{} is compressed with filter {} ({}), which needs a plugin on HDF5_PLUGIN_PATH",
                                 path.text(), filter, name[0] != 0 ? name.data() : "it has no name"));
  }
  return count > 0;
}

std::vector<Absence> unwritten_frames(const Id& dataset, const ImageInfo& info, CellShape chunk, Index first_time) {
  const Id space(H5Dget_space(*dataset));
  const Tiling chunks(info.box(), chunk);
  hsize_t written = 0;
  const int rank = H5Sget_simple_extent_ndims(*space);
  if (H5Dget_num_chunks(*dataset, *space, &written) >= 0 && rank < 4 && static_cast<Index>(written) == chunks.count())
    return {};
  const Index in_layer = chunks.count() / chunks.cells().z.size();

  const auto lacks_a_chunk = [&](Index layer) {
    for (Index i = layer * in_layer; i < (layer + 1) * in_layer; ++i) {
      const Coordinates corner = Coordinates::corner_of(chunks[i], first_time);
      hsize_t bytes = 0;
      if (written == 0 || H5Dget_chunk_storage_size(*dataset, corner.last(rank), &bytes) < 0 || bytes == 0) return true;
    }
    return false;
  };
  std::vector<Absence> absences;
  for (const Range layers : runs_where(chunks.cells().z.size(), lacks_a_chunk))
    absences.push_back(
        {.frames = Range{layers.begin * chunk.z, layers.end * chunk.z} & info.box().z, .cause = kUnwritten});
  return absences;
}

std::unique_ptr<Image> open_chunks(Id dataset, ImageInfo info, const HdfPath& path) {
  const Id properties(H5Dget_create_plist(*dataset));
  const bool filtered = require_filters(properties, path);
  std::array<hsize_t, 4> sides{};
  const int rank = H5Pget_chunk(*properties, 4, sides.data());
  const CellShape chunk{.x = static_cast<Index>(sides[rank - 1]),
                        .y = static_cast<Index>(sides[rank - 2]),
                        .z = rank >= 3 ? static_cast<Index>(sides[rank - 3]) : 1};
  const Index times = rank == 4 ? static_cast<Index>(sides[0]) : 1;
  info.absences = unwritten_frames(dataset, info, chunk, path.time_point.value_or(0) / times * times);
  std::optional<Chunks> chunks;
  if (filtered)
    chunks = {.shape = chunk, .decoder = times == 1 ? ChunkDecoder::of(dataset, info.type, chunk) : std::nullopt};
  const std::vector files{path.file, home_of(dataset)};
  auto image = std::make_unique<DatasetImage>(info, std::move(dataset), path, files, std::move(chunks));
  if (!filtered || std::min(chunk.z, info.size[2]) == 1) return image;
  return with_decoded_chunks(std::move(image), chunk);
}

/// A missing file of a numbered series of sources then ends the dataset, and does not leave a gap in it.
Id open_up_to_first_gap(const HdfPath& path) {
  const Id access(H5Pcreate(H5P_DATASET_ACCESS));
  H5Pset_virtual_view(*access, H5D_VDS_FIRST_MISSING);
  return Id(H5Dopen2(*open_file(path.file), path.dataset.c_str(), *access));
}

}  // namespace

std::unique_ptr<Image> open_frames(const HdfPath& path, int depth) {
  const auto lock = enter();
  std::vector<fs::path> files;
  {
    Id dataset = open_dataset(path);
    ImageInfo info = info_of(dataset, path);
    const H5D_layout_t layout = H5Pget_layout(*Id(H5Dget_create_plist(*dataset)));
    if (layout == H5D_CHUNKED) return open_chunks(std::move(dataset), info, path);
    if (auto image = open_external(dataset, info, path)) return image;
    if (layout != H5D_VIRTUAL) {
      // Plain pixels are read past the library, which lets only one thread in at a time.
      const Id type(H5Dget_type(*dataset));
      const haddr_t offset = H5Dget_offset(*dataset);
      const bool written = H5Dget_storage_size(*dataset) > 0;
      const Index earlier = path.time_point.value_or(0) * info.size[2] * info.frame_bytes();
      if (written && offset != HADDR_UNDEF && H5Tget_precision(*type) == 8 * H5Tget_size(*type))
        return open_payload(
            info, {home_of(dataset), static_cast<Index>(offset) + earlier, H5Tget_order(*type) == H5T_ORDER_BE},
            path.file);
      if (!written) info.absences = {{.frames = info.box().z, .cause = kUnwritten}};
      files = {path.file, home_of(dataset)};
      return std::make_unique<DatasetImage>(info, std::move(dataset), path, files);
    }
    if (auto image = path.time_point ? nullptr : open_virtual(dataset, info, path, depth)) return image;
    files = require_sources(dataset, depth);
  }
  files.push_back(path.file);
  Id dataset = open_up_to_first_gap(path);
  ImageInfo info = info_of(dataset, path);
  return std::make_unique<DatasetImage>(std::move(info), std::move(dataset), path, files);
}

}  // namespace hdf

std::unique_ptr<Image> open_hdf(const HdfPath& path) { return hdf::open_frames(path, 0); }

}  // namespace tomonest::io
