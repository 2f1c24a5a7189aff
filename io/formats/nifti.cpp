#include <itkNiftiImageIO.h>
#include <nifti1_io.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "io/formats/itk.hpp"
#include "io/image/dense_writer.hpp"
#include "io/image/raw.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest::io {
namespace {

/// In the order of PixelType.
constexpr std::array<short, 8> kTypes{DT_UINT8,  DT_INT8,  DT_UINT16,  DT_INT16,
                                      DT_UINT32, DT_INT32, DT_FLOAT32, DT_FLOAT64};
/// Our description of such a volume. Other programs leave the unit out where they mean mm.
constexpr std::string_view kInPixels = "lengths in pixels";
constexpr std::string_view kGzipMagic = "\x1F\x8B";

std::string nifti_header(const ImageInfo& info) {
  constexpr std::size_t kBytes = sizeof(nifti_1_header) + 4;  // four zeros say that no extension follows
  nifti_1_header header{};
  header.sizeof_hdr = sizeof(header);
  std::fill_n(&header.dim[0], 8, 1);
  header.dim[0] = 3;
  header.datatype = kTypes.at(static_cast<std::size_t>(info.type));
  header.bitpix = static_cast<short>(8 * bytes_of(info.type));
  header.pixdim[0] = 1;
  header.vox_offset = kBytes;
  header.scl_slope = static_cast<float>(info.scale.slope);
  header.scl_inter = static_cast<float>(info.scale.intercept);
  header.xyzt_units = info.in_pixels ? NIFTI_UNITS_UNKNOWN : NIFTI_UNITS_MM;
  header.qform_code = header.sform_code = NIFTI_XFORM_SCANNER_ANAT;
  // NIfTI's world has x and y negated against the other formats': half a turn about z.
  header.quatern_d = 1;
  const std::array rows{&header.srow_x[0], &header.srow_y[0], &header.srow_z[0]};
  const std::array offsets{&header.qoffset_x, &header.qoffset_y, &header.qoffset_z};
  for (int axis = 0; axis < 3; ++axis) {
    const double sign = axis < 2 ? -1 : 1;
    header.dim[axis + 1] = static_cast<short>(info.size[axis]);
    header.pixdim[axis + 1] = static_cast<float>(info.spacing_or_one()[axis]);
    rows[axis][axis] = static_cast<float>(sign * info.spacing_or_one()[axis]);
    *offsets[axis] = static_cast<float>(sign * info.origin.value_or(Vec3{})[axis]);
    rows[axis][3] = *offsets[axis];
  }
  info.scale.unit.copy(&header.intent_name[0], sizeof(header.intent_name) - 1);
  if (info.in_pixels) kInPixels.copy(&header.descrip[0], kInPixels.size());
  std::memcpy(&header.magic[0], "n+1", 4);
  std::string bytes(kBytes, '\0');
  std::memcpy(bytes.data(), &header, sizeof(header));
  return bytes;
}

/// Writes plain NIfTI, and compresses it at the end, in parallel, as one gzip member after another.
class GzipWriter : public DenseWriter {
 public:
  GzipWriter(fs::path path, const ImageInfo& info, const fs::path& work_folder)
      : DenseWriter(work_folder / "plain.nii", info, nifti_header(info)), path_(std::move(path)) {}

  Index scratch_bytes() const override { return 2 * kMember; }
  Index disk_bytes() const override { return 2 * file_bytes(); }
  bool owns(const std::string& name) const override { return name == path_.filename(); }

  void finish(int lanes, const Observer& observer) override {
    const File plain = File::open(file_path());
    const File out = File::create(path_);
    std::vector<std::string> members(lanes);
    Index written = 0;
    for (Index first = 0; first < file_bytes(); first += lanes * kMember) {
      observer.check_stop();
      parallel_for(lanes, [&](Index i) { members[i] = compress(plain.read_some(first + i * kMember, kMember)); });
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
    constexpr int kGzipWindow = MAX_WBITS + 16;  // zlib's way to ask for a gzip header
    constexpr int kDefaultMemoryLevel = 8;
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, kDefaultMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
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

}  // namespace

std::unique_ptr<Image> open_nifti(const fs::path& path) {
  const auto lock = enter_itk();
  ImageInfo info = read_grey_header(*itk::NiftiImageIO::New(), path, "NIfTI");
  // ITK reports scaled pixels as floats, and hides how they are stored.
  int swapped = 0;
  const std::unique_ptr<nifti_1_header, void (*)(void*)> header(nifti_read_header(path.c_str(), &swapped, 1),
                                                                std::free);
  const auto* type = header ? std::find(kTypes.begin(), kTypes.end(), header->datatype) : kTypes.end();
  if (type == kTypes.end() || !(header->vox_offset >= 0 && header->vox_offset < 1e12F)) {
    throw InputError(path.string() + ": it is not a NIfTI-1 file of integers or floats");
  }
  info.type = static_cast<PixelType>(type - kTypes.begin());
  if (header->scl_slope != 0 && std::isfinite(header->scl_slope + header->scl_inter)) {
    info.scale = {.slope = header->scl_slope, .intercept = header->scl_inter};
  }
  const std::string_view name(static_cast<const char*>(header->intent_name), sizeof(header->intent_name));
  for (const char* unit : {"1/mm", "1/pixel", "HU"}) {
    if (name.substr(0, name.find('\0')) == unit) info.scale.unit = unit;
  }
  if (info.scale.unit == "1/pixel" || std::string_view(&header->descrip[0], kInPixels.size()) == kInPixels)
    info.move_lengths_to_pixels();
  const bool compressed = File::open(path).read_some(0, 2) == kGzipMagic;
  const Index offset = std::max<Index>(static_cast<Index>(header->vox_offset), sizeof(nifti_1_header));
  return open_payload(info,
                      {.path = path,
                       .offset = compressed ? 0 : offset,
                       .big_endian = swapped != 0,
                       .compressed = compressed,
                       .inflated_offset = offset},
                      path);
}

std::unique_ptr<Writer> write_nifti(const fs::path& path, const ImageInfo& info, const fs::path& /*work_folder*/) {
  return std::make_unique<DenseWriter>(path, info, nifti_header(info));
}

std::unique_ptr<Writer> write_gzipped_nifti(const fs::path& path, const ImageInfo& info, const fs::path& work_folder) {
  return std::make_unique<GzipWriter>(path, info, work_folder);
}

}  // namespace tomonest::io
