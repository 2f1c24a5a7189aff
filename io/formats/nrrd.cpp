#include <NrrdIO.h>
#include <fmt/format.h>
#include <itkNrrdImageIO.h>

#include <array>
#include <cmath>

#include "io/formats/itk.hpp"
#include "io/image/dense_writer.hpp"
#include "io/image/raw.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"

namespace tomonest::io {
namespace {

/// What ITK's NrrdIO knows of a header and its ImageIO does not pass on: which keys it has, and where the pixels are.
class NrrdHeader {
 public:
  explicit NrrdHeader(const fs::path& path) : path_(path) {
    state_->skipData = AIR_TRUE;
    state_->keepNrrdDataFileOpen = AIR_TRUE;
    if (nrrdLoad(nrrd_.get(), path.c_str(), state_.get()) != 0) {
      std::free(biffGetDone(NRRD));
      throw InputError(path.string() + ": it is damaged or cut short");
    }
    data_.reset(state_->dataFile);
  }

  bool has_spacing() const {
    return std::any_of(&nrrd_->axis[0], &nrrd_->axis[nrrd_->dim], [](const NrrdAxisInfo& axis) {
      return !std::isnan(axis.spacing) || !std::isnan(axis.spaceDirection[0]);
    });
  }
  bool has_origin() const { return !std::isnan(nrrd_->spaceOrigin[0]); }

  /// Of its lengths along an axis of space.
  std::string_view unit(int axis) const {
    const char* name = nrrd_->spaceDim > 0 ? nrrd_->spaceUnits[axis] : nrrd_->axis[axis].units;
    return name == nullptr || *name == 0 ? "mm" : name;
  }

  /// ITK takes such an axis for the values of one pixel, and leaves it out of the size.
  bool ends_in_list() const { return nrrd_->dim == 3 && nrrd_->axis[2].kind == nrrdKindList; }

  Payload payload() const {
    const bool compressed = state_->encoding == nrrdEncodingGzip;
    if (!compressed && state_->encoding != nrrdEncodingRaw) {
      throw InputError(path_.string() + ": only NRRD's raw and gzip encodings are supported");
    }
    if (!data_ || state_->dataFNFormat != nullptr) refuse_split_pixels(path_);
    return {.path = state_->dataFNArr->len > 0 ? path_.parent_path() / state_->dataFN[0] : path_,
            .offset = std::ftell(data_.get()),
            .big_endian = state_->endian == airEndianBig,
            .compressed = compressed,
            .inflated_offset = compressed ? std::max<Index>(state_->byteSkip, 0) : 0};
  }

 private:
  fs::path path_;
  std::unique_ptr<Nrrd, Nrrd* (*)(Nrrd*)> nrrd_{nrrdNew(), nrrdNuke};
  std::unique_ptr<NrrdIoState, NrrdIoState* (*)(NrrdIoState*)> state_{nrrdIoStateNew(), nrrdIoStateNix};
  /// It stands where the stored pixels start.
  std::unique_ptr<std::FILE, std::FILE* (*)(std::FILE*)> data_{nullptr, airFclose};
};

std::string nrrd_header(const ImageInfo& info) {
  constexpr std::array kTypes{"uint8", "int8", "uint16", "int16", "uint32", "int32", "float", "double"};
  const Vec3 s = info.spacing_or_one();
  const Vec3 o = info.origin.value_or(Vec3{});
  const std::string type = kTypes.at(static_cast<std::size_t>(info.type));
  return fmt::format(
      "NRRD0004\ntype: {}\ndimension: 3\nspace: left-posterior-superior\nsizes: {}\n"
      "space directions: ({},0,0) (0,{},0) (0,0,{})\nkinds: domain domain domain\nendian: little\nencoding: raw\n"
      "space units: {}\nspace origin: ({},{},{})\n"
      "value_unit:={}\nvalue_slope:={}\nvalue_intercept:={}\n\n",
      type, fmt::join(info.size, " "), s.x, s.y, s.z,
      info.in_pixels ? R"("pixel" "pixel" "pixel")" : R"("mm" "mm" "mm")", o.x, o.y, o.z, info.scale.unit,
      info.scale.slope, info.scale.intercept);
}

}  // namespace

std::unique_ptr<Image> open_nrrd(const fs::path& path) {
  const auto lock = enter_itk();
  const auto reader = itk::NrrdImageIO::New();
  File::open(path);
  ImageInfo info = read_itk_header(*reader, path, "NRRD");
  const NrrdHeader header(path);
  if (header.ends_in_list()) {
    info.size[2] = reader->GetNumberOfComponents();
  } else {
    require_grey(*reader, path);
  }
  const bool in_pixels = header.unit(0) == "pixel";
  for (int axis = 0; !in_pixels && axis < static_cast<int>(std::min(reader->GetNumberOfDimensions(), 3U)); ++axis) {
    const double mm = millimetres_in(header.unit(axis)).value_or(NAN);
    (*info.spacing)[axis] *= mm;
    (*info.origin)[axis] *= mm;
  }
  if (std::isnan(norm(*info.spacing))) {
    info.spacing.reset();
    info.origin.reset();
  }
  if (!header.has_spacing()) info.spacing.reset();
  if (!header.has_origin()) info.origin.reset();
  if (in_pixels) info.move_lengths_to_pixels();
  info.scale = {.slope = parse_number(extra_entry(*reader, "value_slope")).value_or(1),
                .intercept = parse_number(extra_entry(*reader, "value_intercept")).value_or(0),
                .unit = extra_entry(*reader, "value_unit")};
  return open_payload(info, header.payload(), path);
}

std::unique_ptr<Writer> write_nrrd(const fs::path& path, const ImageInfo& info, const fs::path& /*work_folder*/) {
  return std::make_unique<DenseWriter>(path, info, nrrd_header(info));
}

}  // namespace tomonest::io
