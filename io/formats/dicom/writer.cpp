// Only the part of GDCM that encodes data sets is used, because its dictionaries would slow the start of every command.
#include <fmt/format.h>
#include <gdcmWriter.h>

#include <array>
#include <sstream>

#include "io/formats/dicom/attributes.hpp"
#include "io/image/dense_writer.hpp"
#include "io/text/patterns.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest::io {
namespace dicom {
namespace {

using gdcm::VR;

constexpr Attribute kImageType{0x0008, 0x0008, VR::CS};
constexpr Attribute kSopClassUid{0x0008, 0x0016, VR::UI};
constexpr Attribute kSopInstanceUid{0x0008, 0x0018, VR::UI};
constexpr Attribute kPatientId{0x0010, 0x0020, VR::LO};
constexpr Attribute kCharacterSet{0x0008, 0x0005, VR::CS};
constexpr Attribute kSoftwareVersions{0x0018, 0x1020, VR::LO};
constexpr Attribute kStudyUid{0x0020, 0x000D, VR::UI};
constexpr Attribute kStudyId{0x0020, 0x0010, VR::SH};
constexpr Attribute kInstanceNumber{0x0020, 0x0013, VR::IS};
constexpr Attribute kFrameOfReferenceUid{0x0020, 0x0052, VR::UI};
constexpr std::string_view kCtImageStorage = "1.2.840.10008.5.1.4.1.1.2";

/// A CT image must have these, and leaves them empty where they are not known.
constexpr std::array kUnknown{
    Attribute{0x0018, 0x0060, VR::DS},  // the tube's voltage
    Attribute{0x0018, 0x5100, VR::CS},  // the patient's position
    Attribute{0x0020, 0x0012, VR::IS},  // acquisition number
    Attribute{0x0020, 0x0060, VR::CS},  // laterality
    Attribute{0x0020, 0x1040, VR::LO},  // position reference
};

/// Each number has as many digits as fit in a decimal string's 16 characters.
std::string decimals(std::initializer_list<double> values) {
  std::vector<std::string> words;
  for (const double value : values) {
    int digits = 15;
    while (fmt::formatted_size("{:.{}g}", value, digits) > 16) --digits;
    words.push_back(fmt::format("{:.{}g}", value, digits));
  }
  return fmt::format("{}", fmt::join(words, "\\"));
}

std::size_t digest_of(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

/// Under the root 2.25, a UID is a UUID. This one is of version 8, whose other bits are the maker's own.
std::string uid_of(const std::string& name) {
  const std::uint64_t high = (digest_of("high " + name) & ~0xF000ULL) | 0x8000U;
  const std::uint64_t low = digest_of("low " + name) >> 2U | 1ULL << 63U;
  return fmt::format("2.25.{}", static_cast<__uint128_t>(high) << 64U | low);
}

/// What the user has not said follows from `volume`, or stays empty.
std::vector<std::pair<Attribute, std::string>> study_attributes(const Study& study, const std::string& volume) {
  const auto given_or = [](const std::string& given, const std::string& otherwise) {
    return given.empty() ? otherwise : given;
  };
  // Series of one patient and one study belong together.
  const bool named = !study.patient_id.empty() && !study.study_id.empty();
  const std::string which =
      named ? fmt::format("{}\\{}\\{}", study.patient_id, study.study_id, study.study_date) : volume;
  return {{{0x0008, 0x0020, VR::DA}, study.study_date},
          {{0x0008, 0x0030, VR::TM}, study.study_time},
          {{0x0008, 0x0050, VR::SH}, study.accession_number},
          {{0x0008, 0x0090, VR::PN}, study.referring_physician},
          {{0x0008, 0x1030, VR::LO}, study.study_description},
          {{0x0010, 0x0010, VR::PN}, study.patient_name},
          {{0x0010, 0x0030, VR::DA}, study.patient_birth_date},
          {{0x0010, 0x0040, VR::CS}, study.patient_sex},
          // Viewers group series by it, so two samples must not share it.
          {kPatientId, given_or(study.patient_id, volume)},
          {kStudyUid, given_or(study.study_uid, uid_of("study " + which))},
          {kStudyId, given_or(study.study_id, "1")},
          {kSeriesNumber, given_or(study.series_number, "1")},
          {kSeriesDescription, study.series_description}};
}

/// `volume` tells this volume from all others.
std::string encode_slice(const ImageInfo& info, const std::string& volume, Index slice, std::string pixels) {
  gdcm::Writer writer;
  writer.GetFile().GetHeader().SetDataSetTransferSyntax(gdcm::TransferSyntax::ExplicitVRLittleEndian);
  const auto set = [&](Attribute attribute, const std::string& value) {
    gdcm::DataElement element(gdcm::Tag(attribute.tag()), 0, attribute.form);
    element.SetByteValue(value.data(), static_cast<std::uint32_t>(value.size()));
    writer.GetFile().GetDataSet().Insert(element);
  };
  const auto text = [&](Attribute attribute, std::string_view value) {
    const char padding = attribute.form == VR::UI ? '\0' : ' ';
    set(attribute, std::string(value).append(value.size() % 2, padding));
  };
  const auto word = [&](Attribute attribute, Index value) {
    set(attribute, std::string{static_cast<char>(value), static_cast<char>(value >> 8)});
  };
  for (const Attribute attribute : kUnknown) text(attribute, "");
  for (const auto& [attribute, value] : study_attributes(info.study, volume)) text(attribute, value);
  text(kCharacterSet, "ISO_IR 192");  // UTF-8
  text(kSopClassUid, kCtImageStorage);
  text(kSopInstanceUid, uid_of(fmt::format("slice {} {}", slice, volume)));
  text(kSeriesUid, uid_of("series " + volume));
  text(kFrameOfReferenceUid, uid_of("frame " + volume));
  text(kModality, "CT");
  text(kManufacturer, kOurName);
  text(kSoftwareVersions, TOMONEST_VERSION);
  text(kInstanceNumber, std::to_string(slice + 1));

  const Vec3 spacing = info.spacing_or_one();
  const Vec3 corner = info.position({0, 0, slice});
  text(kImagePosition, decimals({corner.x, corner.y, corner.z}));
  text(kImageOrientation, decimals({1, 0, 0, 0, 1, 0}));
  text(kPixelSpacing, decimals({spacing.y, spacing.x}));
  text(kSliceThickness, decimals({spacing.z}));

  // An original CT image must be in Hounsfield units.
  const bool hounsfield = info.scale.unit == "HU";
  text(kImageType, hounsfield ? R"(ORIGINAL\PRIMARY\AXIAL)" : R"(DERIVED\SECONDARY\AXIAL)");
  text(kRescaleType, hounsfield ? "HU" : "US");
  text(kRescaleSlope, decimals({info.scale.slope}));
  text(kRescaleIntercept, decimals({info.scale.intercept}));
  text(kImageComments, std::string(kUnitMark) + info.scale.unit);

  text(kPhotometric, "MONOCHROME2");
  word(kSamplesPerPixel, 1);
  word(kRows, info.size[1]);
  word(kColumns, info.size[0]);
  word(kBitsAllocated, 16);
  word(kBitsStored, 16);
  word(kHighBit, 15);
  word(kPixelRepresentation, info.type == PixelType::int16 ? 1 : 0);
  set(kPixelData, pixels);
  std::string().swap(pixels);

  std::ostringstream bytes;
  writer.SetStream(bytes);
  if (!writer.Write()) throw MachineError("GDCM cannot encode a slice");
  return std::move(bytes).str();
}

/// The voxels wait in one plain file, because each slice's identifiers follow from all of them. So one volume always
/// gives the same bytes, and no archive takes two volumes for one.
class SeriesWriter : public DenseWriter {
 public:
  SeriesWriter(const fs::path& path, const ImageInfo& info, const fs::path& work_folder)
      : DenseWriter(work_folder / "voxels.raw", info, ""),
        folder_(path.parent_path()),
        names_(NumberedName::parse(path.filename().string()).value_or(NumberedName{})) {}

  Index scratch_bytes() const override { return 4 * info().frame_bytes(); }
  Index disk_bytes() const override { return 2 * file_bytes() + kMostHeadBytes * info().size[2]; }
  bool owns(const std::string& name) const override { return names_.matches(name); }

  void finish(int lanes, const Observer& observer) override {
    const File voxels = File::open(file_path());
    const auto read = [&](Index slice) {
      observer.check_stop();
      return voxels.read_some(slice * info().frame_bytes(), info().frame_bytes());
    };
    std::vector<std::size_t> digests(info().size[2]);
    parallel_lanes(std::ssize(digests), lanes,
                   [&](Index slice, int /*lane*/) { digests[slice] = digest_of(read(slice)); });
    const std::string header = encode_slice(info(), "", 0, "");
    const std::string volume = fmt::format("{:016x}", digest_of(fmt::format("{}{}", header, fmt::join(digests, " "))));
    parallel_lanes(std::ssize(digests), lanes, [&](Index slice, int /*lane*/) {
      write_file(folder_ / names_.name(slice), encode_slice(info(), volume, slice, read(slice)));
    });
  }

 private:
  static constexpr Index kMostHeadBytes = 4096;

  fs::path folder_;
  NumberedName names_;
};

}  // namespace
}  // namespace dicom

std::unique_ptr<Writer> write_dicom_slices(const fs::path& path, const ImageInfo& info, const fs::path& work_folder) {
  return std::make_unique<dicom::SeriesWriter>(path, info, work_folder);
}

}  // namespace tomonest::io
