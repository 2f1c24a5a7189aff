#include "io/volume/writer.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <array>
#include <mutex>
#include <optional>

#include "io/text/patterns.hpp"
#include "io/volume/headers.hpp"
#include "io/volume/tiff_layout.hpp"
#include "io/volume/zarr_writer.hpp"
#include "reconstruction/data/sink.hpp"
#include "reconstruction/error.hpp"
#include "reconstruction/parallel.hpp"

namespace tomonest::io {
namespace {

enum class Format { mha, mhd, nrrd, nii, nii_gz, tiff, slices, zarr };

Format format_of(const fs::path& path) {
  const bool tiff = has_ending(path, ".tif") || has_ending(path, ".tiff");
  if (tiff) return NumberedName::parse(path.filename().string()) ? Format::slices : Format::tiff;
  constexpr std::array kEndings{std::pair{".mha", Format::mha},       std::pair{".mhd", Format::mhd},
                                std::pair{".nrrd", Format::nrrd},     std::pair{".nii", Format::nii},
                                std::pair{".nii.gz", Format::nii_gz}, std::pair{".zarr", Format::zarr}};
  for (const auto& [ending, format] : kEndings) {
    if (has_ending(path, ending) && !NumberedName::parse(path.filename().string())) return format;
  }
  throw InputError(path.string() +
                   ": a volume's name must end in .mha, .mhd, .nrrd, .nii, .nii.gz, .tif or .ome.zarr, or "
                   "number TIFF slices as in slices/slice_%04d.tif");
}

/// Dense pixels between a head and a tail, in one file.
class DenseWriter : public Writer {
 public:
  DenseWriter(fs::path path, ImageInfo info, std::string head, std::string tail = "")
      : path_(std::move(path)), info_(std::move(info)), head_(std::move(head)), tail_(std::move(tail)) {}

  CellShape piece() const override { return band_of_rows({info_.size, {}, {}}); }
  Index disk_bytes() const override { return file_bytes(); }
  bool owns(const std::string& name) const override { return name == path_.filename(); }

  void create() override {
    const File file = File::create(path_);
    file.resize(file_bytes());
    file.write(0, head_);
    file.write(file_bytes() - std::ssize(tail_), tail_);
    file.sync();
  }

  void write(const Box& box, const void* pixels) override {
    const Index size = bytes_of(info_.type);
    file().write(std::ssize(head_) + info_.box().offset(0, box.y.begin, box.z.begin) * size, pixels,
                 box.count() * size);
  }

  void sync() override { file().sync(); }

 protected:
  Index file_bytes() const { return std::ssize(head_) + info_.frame_bytes() * info_.size[2] + std::ssize(tail_); }

  const File& file() {
    const std::scoped_lock lock(mutex_);
    if (!file_) file_ = File::update(path_);
    return *file_;
  }

 private:
  fs::path path_;
  ImageInfo info_;
  std::string head_, tail_;
  std::mutex mutex_;
  std::optional<File> file_;
};

/// A header file, and the pixels in another beside it.
class MhdWriter : public DenseWriter {
 public:
  MhdWriter(const fs::path& path, const ImageInfo& info)
      : DenseWriter(path.parent_path() / raw_name(path), info, ""),
        header_path_(path),
        header_(metaimage_header(info, raw_name(path))) {}

  bool owns(const std::string& name) const override {
    return name == header_path_.filename() || DenseWriter::owns(name);
  }
  void finish(int /*lanes*/) override { save_file(header_path_, header_); }

 private:
  /// The header's reader gives a meaning to line breaks, to %, to leading blanks and to names that start with LIST.
  static std::string raw_name(const fs::path& path) {
    std::string name = path.stem().string() + ".raw";
    for (char& c : name) c = (c >= 0 && c < ' ') || c == '%' ? '_' : c;
    const bool odd_start = name.starts_with("LIST") || std::string_view(" =:~").find(name[0]) != std::string_view::npos;
    return odd_start ? "_" + name : name;
  }

  fs::path header_path_;
  std::string header_;
};

/// Writes plain NIfTI, and compresses it at the end, in parallel, as one gzip member after another.
class GzipWriter : public DenseWriter {
 public:
  GzipWriter(fs::path path, const ImageInfo& info, const fs::path& work_folder)
      : DenseWriter(work_folder / "plain.nii", info, nifti_header(info)), path_(std::move(path)) {}

  Index scratch_bytes() const override { return 2 * kMember; }
  Index disk_bytes() const override { return 2 * file_bytes(); }
  bool owns(const std::string& name) const override { return name == path_.filename(); }

  void finish(int lanes) override {
    const File out = File::create(path_);
    std::vector<std::string> members(lanes);
    Index written = 0;
    for (Index first = 0; first < file_bytes(); first += lanes * kMember) {
      parallel_for(lanes, [&](Index i) { members[i] = compress(file().read_some(first + i * kMember, kMember)); });
      for (const std::string& member : members) {
        out.write(written, member);
        written += std::ssize(member);
      }
    }
    out.sync();
  }

 private:
  static constexpr Index kMember = kMiB;

  static std::string compress(std::string plain) {
    if (plain.empty()) return plain;
    z_stream stream{};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, deflateEnd);
    std::string packed(deflateBound(&stream, plain.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef*>(plain.data());
    stream.avail_in = plain.size();
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw MachineError("zlib could not compress the volume");
    packed.resize(stream.total_out);
    return packed;
  }

  fs::path path_;
};

/// One TIFF for each slice. Many files take writes in parallel far better than one does.
class SliceWriter : public Writer {
 public:
  SliceWriter(const fs::path& path, ImageInfo info)
      : folder_(path.parent_path()),
        names_(NumberedName::parse(path.filename().string()).value_or(NumberedName{})),
        info_(std::move(info)) {}

  CellShape piece() const override { return {info_.size[0], info_.size[1], 1}; }
  Index disk_bytes() const override { return (info_.frame_bytes() + 4096) * info_.size[2]; }
  bool owns(const std::string& name) const override { return names_.matches(name); }
  void create() override {}

  void write(const Box& box, const void* pixels) override {
    const TiffLayout layout = tiff_layout(info_, box.z);
    const File file = File::create(folder_ / names_.name(box.z.begin));
    file.write(0, layout.head);
    file.write(std::ssize(layout.head), pixels, info_.frame_bytes());
    file.sync();
  }

  void sync() override { sync_folder(folder_); }

 private:
  fs::path folder_;
  NumberedName names_;
  ImageInfo info_;
};

}  // namespace

void require_volume_name(const fs::path& path) { format_of(path); }

std::unique_ptr<Writer> make_writer(const fs::path& path, const ImageInfo& info, const fs::path& work_folder) {
  switch (format_of(path)) {
    case Format::mha: return std::make_unique<DenseWriter>(path, info, metaimage_header(info, "LOCAL"));
    case Format::mhd: return std::make_unique<MhdWriter>(path, info);
    case Format::nrrd: return std::make_unique<DenseWriter>(path, info, nrrd_header(info));
    case Format::nii: return std::make_unique<DenseWriter>(path, info, nifti_header(info));
    case Format::nii_gz: return std::make_unique<GzipWriter>(path, info, work_folder);
    case Format::slices: return std::make_unique<SliceWriter>(path, info);
    case Format::zarr: return make_zarr_writer(path, info);
    case Format::tiff: break;
  }
  TiffLayout layout = tiff_layout(info, info.box().z);
  return std::make_unique<DenseWriter>(path, info, std::move(layout.head), std::move(layout.tail));
}

}  // namespace tomonest::io
