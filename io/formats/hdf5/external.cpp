#include <fmt/format.h>

#include <algorithm>

#include "io/formats/hdf5/datasets.hpp"
#include "io/image/raw.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io::hdf {
namespace {

/// Some of a dataset's bytes, and where they start in their file.
struct Segment {
  Range bytes;
  fs::path file;
  Index offset = 0;
};

class ExternalImage : public Image {
 public:
  /// The first frame starts at the dataset's byte `start`.
  ExternalImage(ImageInfo info, std::vector<Segment> segments, Index start, bool big_endian,
                std::vector<fs::path> headers)
      : Image(std::move(info), headers[0]),
        segments_(std::move(segments)),
        start_(start),
        big_endian_(big_endian),
        headers_(std::move(headers)) {}

  void read(const Box& box, void* out) const override {
    const Index pixel = bytes_of(info().type);
    std::vector<std::byte> rows;
    for (Index z = box.z.begin; z < box.z.end; ++z) {
      const Box band{info().box().x, box.y, {z, z + 1}};
      rows.resize(band.count() * pixel);
      read_bytes(Range{0, std::ssize(rows)}.shifted(start_ + info().box().offset(0, box.y.begin, z) * pixel),
                 rows.data());
      copy_overlap(band, rows.data(), box, out, pixel);
    }
    if (big_endian_) swap_bytes(info().type, out, box.count());
  }

  Index scratch_bytes() const override { return info().frame_bytes(); }

  std::vector<fs::path> files() const override {
    std::vector<fs::path> all = headers_;
    for (const Segment& segment : segments_) all.push_back(segment.file);
    return all;
  }

 private:
  void read_bytes(Range wanted, std::byte* out) const {
    auto at =
        std::ranges::partition_point(segments_, [&](const Segment& each) { return each.bytes.end <= wanted.begin; });
    for (; at != segments_.end() && at->bytes.begin < wanted.end; ++at) {
      const Range part = at->bytes & wanted;
      File::open(at->file).read(at->offset + part.begin - at->bytes.begin, out + part.begin - wanted.begin,
                                part.size());
    }
  }

  std::vector<Segment> segments_;
  Index start_;
  bool big_endian_;
  std::vector<fs::path> headers_;
};

/// Beside the dataset's file, or else from the working folder.
fs::path find_external(const fs::path& home, const fs::path& name) {
  if (const std::optional<fs::path> found = find_from(home, name)) return *found;
  if (fs::exists(name)) return fs::absolute(name);
  if (const std::optional<fs::path> moved = find_from(home, name.filename())) return *moved;
  throw InputError(fmt::format("{} keeps its pixels in {}, which is missing", home.string(), name.string()));
}

}  // namespace

std::unique_ptr<Image> open_external(const Id& dataset, const ImageInfo& info, const HdfPath& path) {
  const Id properties(H5Dget_create_plist(*dataset));
  const int count = H5Pget_external_count(*properties);
  if (count <= 0) return nullptr;
  const fs::path home = home_of(dataset);
  const Index stack_bytes = info.frame_bytes() * info.size[2];
  const Index start = path.time_point.value_or(0) * stack_bytes;
  std::vector<Segment> segments;
  for (Index i = 0, at = 0; at < start + stack_bytes; ++i) {
    std::array<char, 4096> name{};
    off_t offset = 0;
    hsize_t room = 0;
    if (i >= count || H5Pget_external(*properties, i, name.size() - 1, name.data(), &offset, &room) < 0)
      throw InputError(path.text() + ": the list of the files that hold its pixels is damaged");
    const auto bytes = static_cast<Index>(std::min<hsize_t>(room, start + stack_bytes - at));
    segments.push_back({.bytes = {at, at + bytes}, .file = find_external(home, name.data()), .offset = offset});
    if (File::open(segments.back().file).size() - offset < bytes)
      throw InputError(
          fmt::format("{} keeps its pixels in {}, which is cut short", path.text(), segments.back().file.string()));
    at += bytes;
  }
  const bool big_endian = H5Tget_order(*Id(H5Dget_type(*dataset))) == H5T_ORDER_BE;
  return std::make_unique<ExternalImage>(info, std::move(segments), start, big_endian, std::vector{path.file, home});
}

}  // namespace tomonest::io::hdf
