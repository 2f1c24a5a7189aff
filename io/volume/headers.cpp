#include "io/volume/headers.hpp"

#include <fmt/format.h>
#include <nifti1.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace tomonest::io {
namespace {

Vec3 spacing_of(const ImageInfo& info) { return info.spacing.value_or(Vec3{1, 1, 1}); }
Vec3 origin_of(const ImageInfo& info) { return info.origin.value_or(Vec3{}); }
std::size_t type_index(const ImageInfo& info) { return static_cast<std::size_t>(info.type); }

}  // namespace

std::string metaimage_header(const ImageInfo& info, const std::string& data_file) {
  constexpr std::array kTypes{"UCHAR", "CHAR", "USHORT", "SHORT", "UINT", "INT", "FLOAT", "DOUBLE"};
  const Vec3 s = spacing_of(info);
  const Vec3 o = origin_of(info);
  std::string text = fmt::format(
      "ObjectType = Image\nNDims = 3\nBinaryData = True\nBinaryDataByteOrderMSB = False\nCompressedData = False\n"
      "TransformMatrix = 1 0 0 0 1 0 0 0 1\nOffset = {} {} {}\nElementSpacing = {} {} {}\nDimSize = {}\nValueUnit = "
      "{}\n",
      o.x, o.y, o.z, s.x, s.y, s.z, fmt::join(info.size, " "), info.scale.unit);
  if (!info.scale.is_identity()) {
    text += fmt::format("ElementToIntensityFunctionSlope = {}\nElementToIntensityFunctionOffset = {}\n",
                        info.scale.slope, info.scale.intercept);
  }
  return text + fmt::format("ElementType = MET_{}\nElementDataFile = {}\n", kTypes.at(type_index(info)), data_file);
}

std::string nrrd_header(const ImageInfo& info) {
  const Vec3 s = spacing_of(info);
  const Vec3 o = origin_of(info);
  const std::string type = is_integer(info.type)             ? name_of(info.type)
                           : info.type == PixelType::float32 ? "float"
                                                             : "double";
  return fmt::format(
      "NRRD0004\ntype: {}\ndimension: 3\nspace: left-posterior-superior\nsizes: {}\n"
      "space directions: ({},0,0) (0,{},0) (0,0,{})\nkinds: domain domain domain\nendian: little\nencoding: raw\n"
      "space units: \"mm\" \"mm\" \"mm\"\nspace origin: "
      "({},{},{})\nvalue_unit:={}\nvalue_slope:={}\nvalue_intercept:={}\n\n",
      type, fmt::join(info.size, " "), s.x, s.y, s.z, o.x, o.y, o.z, info.scale.unit, info.scale.slope,
      info.scale.intercept);
}

std::string nifti_header(const ImageInfo& info) {
  constexpr std::array<short, 8> kTypes{DT_UINT8,  DT_INT8,  DT_UINT16,  DT_INT16,
                                        DT_UINT32, DT_INT32, DT_FLOAT32, DT_FLOAT64};
  constexpr std::size_t kBytes = sizeof(nifti_1_header) + 4;
  nifti_1_header header{};
  header.sizeof_hdr = sizeof(header);
  std::fill_n(&header.dim[0], 8, 1);
  header.dim[0] = 3;
  header.datatype = kTypes.at(type_index(info));
  header.bitpix = static_cast<short>(8 * bytes_of(info.type));
  header.pixdim[0] = 1;
  header.vox_offset = kBytes;
  header.scl_slope = static_cast<float>(info.scale.slope);
  header.scl_inter = static_cast<float>(info.scale.intercept);
  header.xyzt_units = NIFTI_UNITS_MM;
  header.qform_code = header.sform_code = NIFTI_XFORM_SCANNER_ANAT;
  // NIfTI's world has x and y negated against the other formats': half a turn about z.
  header.quatern_d = 1;
  const std::array rows{&header.srow_x[0], &header.srow_y[0], &header.srow_z[0]};
  const std::array offsets{&header.qoffset_x, &header.qoffset_y, &header.qoffset_z};
  for (int axis = 0; axis < 3; ++axis) {
    const double sign = axis < 2 ? -1 : 1;
    header.dim[axis + 1] = static_cast<short>(info.size[axis]);
    header.pixdim[axis + 1] = static_cast<float>(spacing_of(info)[axis]);
    rows[axis][axis] = static_cast<float>(sign * spacing_of(info)[axis]);
    rows[axis][3] = *offsets[axis] = static_cast<float>(sign * origin_of(info)[axis]);
  }
  info.scale.unit.copy(&header.intent_name[0], sizeof(header.intent_name) - 1);
  std::memcpy(&header.magic[0], "n+1", 4);
  std::string bytes(kBytes, '\0');
  std::memcpy(bytes.data(), &header, sizeof(header));
  return bytes;
}

}  // namespace tomonest::io
