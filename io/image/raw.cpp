#include "io/image/raw.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <optional>

#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

static_assert(std::endian::native == std::endian::little, "files are read and written for a little-endian machine");

[[noreturn]] void fail_short(const fs::path& path, Index claimed, Index held) {
  throw InputError(fmt::format("{}: the header claims {} bytes of pixels, but the file holds {}; is it cut short?",
                               path.string(), claimed, std::max<Index>(held, 0)));
}

/// Takes any number of gzip members, and checks the checksum of each.
File inflate_to_temporary(const Payload& payload, Index bytes) {
  const File from = File::open(payload.path);
  File to = File::temporary();
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 32) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  std::string input;
  std::vector<Bytef> output(kMiB / 4);
  Index read = payload.offset;
  Index written = 0;
  const Index wanted = payload.inflated_offset + bytes;
  for (int status = Z_OK; written < wanted + kMiB && (written < wanted || status != Z_STREAM_END);) {
    if (status == Z_STREAM_END) inflateReset(&stream);
    if (stream.avail_in == 0) {
      input = from.read_some(read, kMiB / 4);
      read += std::ssize(input);
      stream.next_in = reinterpret_cast<Bytef*>(input.data());
      stream.avail_in = input.size();
    }
    stream.next_out = output.data();
    stream.avail_out = output.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) fail_short(payload.path, bytes, written - payload.inflated_offset);
    if (status != Z_OK && status != Z_STREAM_END)
      throw InputError(payload.path.string() + ": its compressed pixels are damaged");
    to.write(written, output.data(), std::ssize(output) - stream.avail_out);
    written += std::ssize(output) - stream.avail_out;
  }
  return to;
}

class PayloadImage : public Image {
 public:
  PayloadImage(ImageInfo info, Payload payload, const fs::path& header)
      : Image(std::move(info), header), payload_(std::move(payload)), header_(header) {
    const Index held = File::open(payload_.path).size();
    if (payload_.offset < 0) payload_.offset = std::max<Index>(held - bytes(), 0);
    constexpr Index kBestDeflateRatio = 1040;
    if (bytes() > (held - payload_.offset) * (payload_.compressed ? kBestDeflateRatio : 1)) {
      fail_short(payload_.path, bytes(), held - payload_.offset);
    }
  }

  void read(const Box& box, void* out) const override {
    const Index start = payload_.compressed ? payload_.inflated_offset : payload_.offset;
    const auto read_from = [&](const File& from) {
      read_dense(from, start + box.z.begin * info().frame_bytes(), info(), payload_.big_endian, box, out);
    };
    payload_.stays_open ? read_from(file()) : read_from(File::open(payload_.path));
  }

  CellShape grain() const override { return {info().size[0], 1, 1}; }
  std::vector<fs::path> files() const override {
    return header_ == payload_.path ? std::vector{header_} : std::vector{header_, payload_.path};
  }

 private:
  Index bytes() const { return info().frame_bytes() * info().size[2]; }

  const File& file() const {
    const std::scoped_lock lock(mutex_);
    if (!file_) file_ = payload_.compressed ? inflate_to_temporary(payload_, bytes()) : File::open(payload_.path);
    return *file_;
  }

  Payload payload_;
  fs::path header_;
  mutable std::mutex mutex_;
  mutable std::optional<File> file_;
};

}  // namespace

void read_dense(const File& file, Index frame_offset, const ImageInfo& info, bool big_endian, const Box& box,
                void* out) {
  const Index pixel = bytes_of(info.type);
  auto* bytes = static_cast<std::byte*>(out);
  const Index rows_at_once = box.x.size() == info.size[0] ? box.y.size() : 1;
  for (Index z = box.z.begin; z < box.z.end; ++z) {
    for (Index y = box.y.begin; y < box.y.end; y += rows_at_once) {
      file.read(frame_offset + info.box().offset(box.x.begin, y, z - box.z.begin) * pixel,
                bytes + box.offset(box.x.begin, y, z) * pixel, rows_at_once * box.x.size() * pixel);
    }
  }
  if (big_endian) swap_bytes(info.type, out, box.count());
}

void swap_bytes(PixelType type, void* pixels, Index count) {
  auto* bytes = static_cast<std::byte*>(pixels);
  visit_type(type, [&](auto zero) {
    constexpr Index kSize = sizeof(zero);
    for (Index i = 0; i < count; ++i) std::reverse(bytes + i * kSize, bytes + (i + 1) * kSize);
  });
}

std::unique_ptr<Image> open_payload(ImageInfo info, const Payload& payload, const fs::path& header) {
  return std::make_unique<PayloadImage>(std::move(info), payload, header);
}

std::unique_ptr<Image> open_raw(const fs::path& path, const RawFormat& format) {
  ImageInfo info;
  info.format = "raw";
  info.size = {format.columns, format.rows, 1};
  info.type = format.type;
  const Index held = File::open(path).size() - format.header_bytes;
  if (held <= 0 || held % info.frame_bytes() != 0) {
    throw InputError(fmt::format("{}: the {} bytes after the header are not whole frames of {} x {} {}; check raw",
                                 path.string(), held, format.columns, format.rows, name_of(format.type)));
  }
  info.size[2] = held / info.frame_bytes();
  return open_payload(info, {path, format.header_bytes, format.big_endian}, path);
}

}  // namespace tomonest::io
