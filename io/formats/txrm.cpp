#include "io/formats/txrm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/formats/ole.hpp"

namespace tomonest::io {
namespace {

/// The flats' type may lie in referencedata/imageinfo.
constexpr int kDepth = 3;
constexpr Index kImagesInFolder = 100;

class TxrmImage : public Image {
 public:
  TxrmImage(ImageInfo info, const fs::path& path, std::unique_ptr<OleFile> file, std::vector<std::string> streams)
      : Image(std::move(info), path), path_(path), file_(std::move(file)), streams_(std::move(streams)) {
    for (const std::string& stream : streams_) {
      if (file_->size(stream) >= this->info().frame_bytes()) continue;
      file_->fail(fmt::format("its stream {} has {} bytes, but an image has {}", stream, file_->size(stream),
                              this->info().frame_bytes()));
    }
  }

  void read(const Box& box, void* out) const override {
    const Index pixel = bytes_of(info().type);
    const Index rows_at_once = box.x.size() == info().size[0] ? box.y.size() : 1;
    for (Index z = box.z.begin; z < box.z.end; ++z) {
      for (Index y = box.y.begin; y < box.y.end; y += rows_at_once) {
        file_->read(streams_[z], info().box().offset(box.x.begin, y, 0) * pixel,
                    static_cast<std::byte*>(out) + box.offset(box.x.begin, y, z) * pixel,
                    rows_at_once * box.x.size() * pixel);
      }
    }
  }

  std::vector<fs::path> files() const override { return {path_}; }

 private:
  fs::path path_;
  std::unique_ptr<OleFile> file_;
  std::vector<std::string> streams_;
};

Index count_in(const OleFile& file, const std::string& stream) { return file.numbers<std::uint32_t>(stream, 1)[0]; }

PixelType type_in(const OleFile& file, const std::string& stream) {
  switch (const Index code = count_in(file, stream)) {
    case 3: return PixelType::uint8;
    case 5: return PixelType::uint16;
    case 10: return PixelType::float32;
    default: file.fail(fmt::format("its {} is {}, and only 3, 5 and 10 can be read", stream, code));
  }
}

/// An aborted scan has fewer images than were planned.
ImageInfo info_of(const OleFile& file, const fs::path& path) {
  Index views = count_in(file, "imageinfo/noofimages");
  if (file.has("imageinfo/imagestaken")) views = std::min(views, count_in(file, "imageinfo/imagestaken"));
  ImageInfo info{.format = "Zeiss",
                 .size = {count_in(file, "imageinfo/imagewidth"), count_in(file, "imageinfo/imageheight"), views},
                 .type = type_in(file, "imageinfo/datatype")};
  require_within_limits(info, path);
  return info;
}

std::vector<double> finite_numbers(const OleFile& file, const std::string& stream, Index count) {
  const std::vector<float> numbers = file.numbers<float>(stream, count);
  if (!std::all_of(numbers.begin(), numbers.end(), [](float number) { return std::abs(number) < 1e9F; }))
    file.fail(fmt::format("its stream {} holds a number that is not finite, or is past 1e9", stream));
  return {numbers.begin(), numbers.end()};
}

std::optional<double> number_in(const OleFile& file, const std::string& stream) {
  return file.has(stream) ? std::optional(finite_numbers(file, stream, 1)[0]) : std::nullopt;
}

}  // namespace

bool is_txrm(const fs::path& path) { return has_ending(path, ".txrm"); }

std::unique_ptr<Image> open_txrm(const fs::path& path) {
  auto file = std::make_unique<OleFile>(path, kDepth);
  const ImageInfo info = info_of(*file, path);
  std::vector<std::string> streams;
  for (Index i = 1; i <= info.size[2]; ++i)
    streams.push_back(fmt::format("imagedata{}/image{}", ceil_div(i, kImagesInFolder), i));
  return std::make_unique<TxrmImage>(info, path, std::move(file), std::move(streams));
}

std::unique_ptr<Image> open_txrm_flats(const fs::path& path) {
  auto file = std::make_unique<OleFile>(path, kDepth);
  std::vector<std::string> streams;
  const auto next = [&] { return fmt::format("multireferencedata/image{}", streams.size() + 1); };
  while (file->has(next())) streams.push_back(next());
  const std::string folder = streams.empty() ? "referencedata/" : "multireferencedata/";
  if (streams.empty() && file->has("referencedata/image")) streams.emplace_back("referencedata/image");
  if (streams.empty()) return nullptr;

  ImageInfo info = info_of(*file, path);
  info.size[2] = std::ssize(streams);
  // Flats are often floats beside integer views. A file that does not say so shows it by their size.
  const std::array names{folder + "datatype", folder + "imageinfo/datatype"};
  const auto* stated =
      std::find_if(names.begin(), names.end(), [&](const std::string& name) { return file->has(name); });
  const Index bytes = file->size(streams[0]);
  if (stated != names.end()) {
    info.type = type_in(*file, *stated);
  } else if (bytes == info.size[0] * info.size[1] * kFloatBytes) {
    info.type = PixelType::float32;
  }
  if (bytes >= 2 * info.frame_bytes())
    file->fail(fmt::format("its flats have {} bytes each, which is not the size of its images", bytes));
  return std::make_unique<TxrmImage>(info, path, std::move(file), std::move(streams));
}

TxrmScan read_txrm(const fs::path& path) {
  const OleFile file(path, kDepth);
  const Index views = info_of(file, path).size[2];
  TxrmScan scan{.angles_deg = finite_numbers(file, "imageinfo/angles", views),
                .planned = count_in(file, "imageinfo/noofimages")};
  if (file.has("alignment/x-shifts") || file.has("alignment/y-shifts")) {
    const std::vector<double> across = finite_numbers(file, "alignment/x-shifts", views);
    const std::vector<double> down = finite_numbers(file, "alignment/y-shifts", views);
    // They say how far an image must be moved toward higher indices, so its axis lies that far the other way.
    for (Index view = 0; view < views; ++view) scan.shifts.push_back({-across[view], -down[view]});
  }
  const double to_source = std::abs(number_in(file, "imageinfo/storadistance").value_or(1));
  const double to_detector = std::abs(number_in(file, "imageinfo/dtoradistance").value_or(1));
  // XrayGeometry is 1 for a cone. A zone-plate microscope states 1 for both distances.
  const bool may_be_cone = !file.has("imageinfo/xraygeometry") || count_in(file, "imageinfo/xraygeometry") == 1;
  if (may_be_cone && (to_source != 1 || to_detector != 1))
    std::tie(scan.source_to_axis_mm, scan.axis_to_detector_mm) = std::pair{to_source, to_detector};
  if (const auto micrometres = number_in(file, "imageinfo/pixelsize"); micrometres > 0)
    scan.pixel_mm = *micrometres / 1000;
  scan.center_shift =
      number_in(file, file.has("autorecon/centershift") ? "autorecon/centershift" : "reconsettings/centershift");
  return scan;
}

}  // namespace tomonest::io
