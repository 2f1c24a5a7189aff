#include "io/formats/zarr.hpp"

#include <blosc.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "io/guard/guard.hpp"
#include "io/text/lengths.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

/// The last bits of noisy voxels do not compress, so level 5 takes longer and saves only 2%.
constexpr int kLevel = 1;

/// NumPy's name, in the order of PixelType.
constexpr std::array kDtypes{"|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<f4", "<f8"};

/// Calls `use` with the parsed file, and blames the file for whatever is missing from it.
template <class Use>
auto with_json(const fs::path& path, const Use& use) {
  try {
    return use(nlohmann::json::parse(read_file(path, 16 * kMiB)));
  } catch (const nlohmann::json::exception& error) {
    throw InputError(fmt::format("{}: it is not OME-Zarr 0.4 metadata ({})", path.string(), error.what()));
  }
}

/// The whole chunk that holds `part`, and its file.
std::pair<Box, fs::path> chunk_of(const ZarrArray& array, const Box& part) {
  const Tiling chunk(part, array.chunk);
  const Box at = chunk.cells();
  const std::array<Index, 5> key{0, 0, at.z.begin, at.y.begin, at.x.begin};
  return {chunk.whole_cells(), array.folder / fmt::format("{}", fmt::join(key.end() - array.axes, key.end(),
                                                                          std::string(1, array.separator)))};
}

/// JSON has no such numbers, so Zarr spells them.
double fill_of(const nlohmann::json& value, PixelType type) {
  if (value.is_number()) return value.get<double>();
  if (is_integer(type) || !value.is_string()) return 0;
  return value == "Infinity" ? INFINITY : value == "-Infinity" ? -INFINITY : NAN;
}

/// Applies a list of OME's transformations to a voxel's size and to the first voxel's place.
void transform(const nlohmann::json& steps, Vec3& spacing, std::optional<Vec3>& origin) {
  for (const nlohmann::json& step : steps) {
    const std::string kind = step.at("type");
    if (kind != "scale" && kind != "translation") continue;
    const auto values = step.at(kind).get<std::vector<double>>();
    if (kind == "translation" && !origin) origin.emplace();
    for (int axis = 0; axis < std::min<Index>(3, std::ssize(values)); ++axis) {
      const double value = values[values.size() - 1 - axis];
      if (kind == "scale") spacing[axis] *= value;
      if (origin) (*origin)[axis] = kind == "scale" ? (*origin)[axis] * value : (*origin)[axis] + value;
    }
  }
}

void read_chunk(const ZarrArray& array, const fs::path& path, std::span<std::byte> chunk) {
  if (!fs::exists(path)) {
    return visit_type(array.type, [&](auto zero) {
      using T = decltype(zero);
      std::fill_n(reinterpret_cast<T*>(chunk.data()), chunk.size() / sizeof(T), static_cast<T>(array.fill));
    });
  }
  const File file = File::open(path);
  if (!array.compressed) return file.read(0, chunk.data(), std::ssize(chunk));
  const Index size = file.size();
  const auto packed = std::make_unique_for_overwrite<char[]>(size);
  file.read(0, packed.get(), size);
  std::size_t bytes = 0;
  if (blosc_cbuffer_validate(packed.get(), size, &bytes) != 0 ||
      blosc_decompress_ctx(packed.get(), chunk.data(), chunk.size(), 1) != std::ssize(chunk)) {
    throw InputError(path.string() + ": the chunk is damaged or cut short");
  }
}

/// A volume of ours holds its numbered levels, and hidden files.
bool holds_only_levels(const fs::path& folder) {
  const auto belongs = [](const fs::directory_entry& entry) {
    const std::string name = entry.path().filename().string();
    return name.starts_with('.') ? !entry.is_directory() : parse_number(name) && fs::exists(entry.path() / ".zarray");
  };
  return std::all_of(fs::directory_iterator(folder), {}, belongs);
}

class ZarrImage : public Image {
 public:
  ZarrImage(ImageInfo info, ZarrArray array) : Image(std::move(info), array.folder), array_(std::move(array)) {}

  void read(const Box& box, void* out) const override { array_.read(box, out); }
  CellShape grain() const override { return array_.chunk; }
  Index coded_rows() const override { return array_.chunk.y; }
  Index scratch_bytes() const override { return 2 * array_.chunk_bytes(); }
  std::vector<fs::path> files() const override { return {array_.folder / ".zarray"}; }

 private:
  ZarrArray array_;
};

}  // namespace

ZarrArray ZarrArray::open(const fs::path& folder) {
  return with_json(folder / ".zarray", [&](const nlohmann::json& about) {
    auto shape = about.at("shape").get<std::vector<Index>>();
    auto chunks = about.at("chunks").get<std::vector<Index>>();
    const Index axes = std::ssize(shape);
    for (auto* sides : {&shape, &chunks}) {
      if (sides->size() == 2) sides->insert(sides->begin(), 1);
      while (sides->size() > 3 && axes <= 5 && sides->front() == 1) sides->erase(sides->begin());
    }
    if (shape.size() > 3)
      throw InputError(folder.string() + ": it has several channels or times; save one of them alone");
    const nlohmann::json& compressor = about.at("compressor");
    const auto sane = [](Index side) { return side >= 1 && side <= kMaxSide; };
    if (shape.size() != 3 || chunks.size() != 3 || !std::all_of(chunks.begin(), chunks.end(), sane) ||
        chunks[0] * chunks[1] * chunks[2] > 128 * kMiB || about.at("order") != "C" ||
        !about.value("filters", nlohmann::json()).empty() ||
        !(compressor.is_null() || compressor.at("id") == "blosc")) {
      throw InputError(folder.string() +
                       ": only arrays of z, y, x in C order, with Blosc or no compression, are supported");
    }
    const std::size_t type =
        choose(folder.string() + ": dtype", about.at("dtype").get<std::string>(), {kDtypes.begin(), kDtypes.end()});
    return ZarrArray{.folder = folder,
                     .size = {shape[2], shape[1], shape[0]},
                     .chunk = {chunks[2], chunks[1], chunks[0]},
                     .type = static_cast<PixelType>(type),
                     .compressed = !compressor.is_null(),
                     .separator = about.value("dimension_separator", ".") == "/" ? '/' : '.',
                     .fill = fill_of(about.at("fill_value"), static_cast<PixelType>(type)),
                     .axes = axes};
  });
}

void ZarrArray::create() const {
  const nlohmann::json about{
      {"zarr_format", 2},
      {"shape", {size[2], size[1], size[0]}},
      {"chunks", {chunk.z, chunk.y, chunk.x}},
      {"dtype", kDtypes.at(static_cast<std::size_t>(type))},
      {"order", "C"},
      {"fill_value", 0},
      {"filters", nullptr},
      {"dimension_separator", "/"},
      {"compressor", {{"id", "blosc"}, {"cname", "lz4"}, {"clevel", kLevel}, {"shuffle", 1}, {"blocksize", 0}}}};
  write_file(folder / ".zarray", about.dump(2) + "\n");
}

bool ZarrArray::holds(const Box& box) const {
  const Tiling parts(box, chunk);
  for (Index i = 0; i < parts.count(); ++i) {
    if (Stamp::of(chunk_of(*this, parts[i]).second).bytes <= 0) return false;
  }
  return true;
}

void ZarrArray::read(const Box& box, void* out) const {
  if (box.empty()) return;
  const Tiling parts(box, chunk);
  if (const auto [whole, path] = chunk_of(*this, parts[0]); whole == box)
    return read_chunk(*this, path, {static_cast<std::byte*>(out), static_cast<std::size_t>(chunk_bytes())});
  std::vector<std::byte> buffer(chunk_bytes());
  for (Index i = 0; i < parts.count(); ++i) {
    const auto [whole, path] = chunk_of(*this, parts[i]);
    read_chunk(*this, path, buffer);
    copy_overlap(whole, buffer.data(), box, out, bytes_of(type));
  }
}

void ZarrArray::write(const Box& box, const void* voxels) const {
  const Tiling parts(box, chunk);
  // Two blocks of this size would go back to the system after each call. One stays with the thread.
  const auto size = static_cast<std::size_t>(chunk_bytes());
  const auto memory = std::make_unique_for_overwrite<std::byte[]>(2 * size + BLOSC_MAX_OVERHEAD);
  const std::span buffer(memory.get(), size);
  const std::span packed(memory.get() + size, size + BLOSC_MAX_OVERHEAD);
  for (Index i = 0; i < parts.count(); ++i) {
    const auto [whole, path] = chunk_of(*this, parts[i]);
    if (parts[i] != whole) std::fill(buffer.begin(), buffer.end(), std::byte{});
    copy_overlap(box, voxels, whole, buffer.data(), bytes_of(type));
    const int bytes = blosc_compress_ctx(kLevel, BLOSC_SHUFFLE, bytes_of(type), buffer.size(), buffer.data(),
                                         packed.data(), packed.size(), "lz4", 0, 1);
    if (bytes <= 0) throw MachineError(path.string() + ": Blosc could not compress the chunk");
    if (i == 0 || parts[i].x.begin <= parts[i - 1].x.begin) make_folders(path.parent_path());
    const File file = File::create(path);
    file.write(0, packed.data(), bytes);
    file.sync();
    if (i + 1 < parts.count() && parts[i + 1].x.begin > parts[i].x.begin) continue;
    for (fs::path at = path; at != folder;) sync_folder(at = at.parent_path());
  }
}

/// The finest level of an OME-Zarr 0.4 image.
std::unique_ptr<Image> open_ome_zarr(const fs::path& path) {
  return with_json(path / ".zattrs", [&](const nlohmann::json& attributes) -> std::unique_ptr<Image> {
    const nlohmann::json& image = attributes.at("multiscales").at(0);
    const nlohmann::json& finest = image.at("datasets").at(0);
    const ZarrArray array = ZarrArray::open(path / finest.at("path").get<std::string>());
    ImageInfo info;
    info.format = "OME-Zarr";
    info.size = array.size;
    info.type = array.type;
    const nlohmann::json& axes = image.at("axes");
    if (array.axes > 2 && array.size[2] > 1 && axes.at(array.axes - 3).value("type", "") == "channel")
      throw InputError(path.string() + ": it has several channels; save one of them alone");
    if (const std::optional<double> mm = millimetres_in(axes.at(array.axes - 1).value("unit", ""))) {
      Vec3 spacing{1, 1, 1};
      transform(finest.at("coordinateTransformations"), spacing, info.origin);
      transform(image.value("coordinateTransformations", nlohmann::json::array()), spacing, info.origin);
      for (int axis = 0; axis < std::min<Index>(3, array.axes); ++axis) {
        const double unit = millimetres_in(axes.at(array.axes - 1 - axis).value("unit", "")).value_or(*mm);
        spacing[axis] *= unit;
        if (info.origin) (*info.origin)[axis] *= unit;
      }
      info.spacing = spacing;
    }
    const nlohmann::json values = attributes.value("values", nlohmann::json::object());
    info.scale = {values.value("slope", 1.0), values.value("intercept", 0.0), values.value("unit", "")};
    info.ours = values.contains("slope") && holds_only_levels(path);
    return std::make_unique<ZarrImage>(info, array);
  });
}

void write_ome_metadata(const fs::path& path, const ImageInfo& info, int levels) {
  const Vec3 spacing = info.spacing_or_one();
  nlohmann::json datasets = nlohmann::json::array();
  for (int level = 0; level < levels; ++level) {
    const double factor = std::ldexp(1.0, level);
    const Vec3 scale = factor * spacing;
    const Vec3 shift = info.origin.value_or(Vec3{}) + (factor - 1) / 2 * spacing;
    datasets.push_back({{"path", std::to_string(level)},
                        {"coordinateTransformations",
                         {{{"type", "scale"}, {"scale", {scale.z, scale.y, scale.x}}},
                          {{"type", "translation"}, {"translation", {shift.z, shift.y, shift.x}}}}}});
  }
  nlohmann::json axes = nlohmann::json::array();
  for (const char* name : {"z", "y", "x"}) {
    axes.push_back({{"name", name}, {"type", "space"}});
    if (!info.in_pixels) axes.back()["unit"] = "millimeter";
  }
  const nlohmann::json image{
      {"version", "0.4"}, {"name", "volume"}, {"type", "mean"}, {"axes", axes}, {"datasets", datasets}};
  const nlohmann::json attributes{
      {"multiscales", nlohmann::json::array({image})},
      {"values", {{"slope", info.scale.slope}, {"intercept", info.scale.intercept}, {"unit", info.scale.unit}}}};
  write_file(path / ".zgroup", "{\"zarr_format\": 2}\n");
  write_file(path / ".zattrs", attributes.dump(2) + "\n");
}

}  // namespace tomonest::io
