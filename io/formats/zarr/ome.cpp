// What OME adds to Zarr: the names of the axes, a voxel's size and place, and the levels.

#include <algorithm>
#include <cmath>

#include "io/formats/zarr/metadata.hpp"
#include "io/text/words.hpp"

namespace tomonest::io {
namespace zarr {
namespace {

/// By their names. Axes of other names take the free places, from x for the last one. A series in time stands for z if
/// nothing else does.
Axes axes_of(const nlohmann::json& stated) {
  Axes axes;
  for (const nlohmann::json& axis : stated) {
    const std::string name = lower_case(axis.value("name", ""));
    const int place = name == "x" || name == "y" || name == "z" ? name[0] - 'x' : kOtherAxis;
    axes.push_back(std::ranges::count(axes, place) == 0 ? place : kOtherAxis);
  }
  for (int place = 0; place < 3; ++place) {
    for (std::size_t i = axes.size(); i-- > 0 && std::ranges::count(axes, place) == 0;) {
      const bool is_channel =
          stated[i].value("type", "") == "channel" || lower_case(stated[i].value("name", "")) == "c";
      if (axes[i] == kOtherAxis && !is_channel) axes[i] = place;
    }
  }
  return axes;
}

/// Applies a list of OME's transformations to a voxel's size and to the first voxel's place.
void transform(const nlohmann::json& steps, const Axes& axes, Vec3& spacing, std::optional<Vec3>& origin) {
  for (const nlohmann::json& step : steps) {
    const std::string kind = step.at("type");
    if (kind != "scale" && kind != "translation") continue;
    if (kind == "translation" && !origin) origin.emplace();
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const int axis = axes[i];
      if (axis == kOtherAxis) continue;
      const double value = step.at(kind).at(i);
      if (kind == "scale") spacing[axis] *= value;
      if (origin) (*origin)[axis] = kind == "scale" ? (*origin)[axis] * value : (*origin)[axis] + value;
    }
  }
}

/// Millimetres in the unit of x, y and z. An axis that has none takes that of x.
std::optional<Vec3> units_of(const nlohmann::json& stated, const Axes& axes) {
  std::array<std::optional<double>, 3> mm;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const nlohmann::json unit = stated[i].value("unit", nlohmann::json());
    if (axes[i] != kOtherAxis && unit.is_string()) mm[axes[i]] = millimetres_in(unit.get<std::string>());
  }
  const auto [x, y, z] = mm;
  return x ? std::optional(Vec3{*x, y.value_or(*x), z.value_or(*x)}) : std::nullopt;
}

void read_place(const nlohmann::json& image, const Axes& axes, Vec3 units, ImageInfo& info) {
  Vec3& spacing = info.spacing.emplace(Vec3{1, 1, 1});
  transform(image.at("datasets").at(0).at("coordinateTransformations"), axes, spacing, info.origin);
  transform(image.value("coordinateTransformations", nlohmann::json()), axes, spacing, info.origin);
  for (int axis = 0; axis < 3; ++axis) {
    spacing[axis] *= units[axis];
    if (info.origin) (*info.origin)[axis] *= units[axis];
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
  ZarrImage(ImageInfo info, Array array, fs::path metadata)
      : Image(std::move(info), array.folder), array_(std::move(array)), metadata_(std::move(metadata)) {}

  void read(const Box& box, void* out) const override { array_.read(box, out); }
  CellShape grain() const override { return array_.chunk; }
  Index coded_rows() const override { return array_.chunk.y; }
  Index scratch_bytes() const override { return 2 * array_.chunk_bytes(); }
  std::vector<fs::path> files() const override { return {metadata_}; }

 private:
  Array array_;
  fs::path metadata_;
};

/// The finest level.
std::unique_ptr<Image> open_group(const fs::path& path) {
  const bool version_3 = fs::exists(path / "zarr.json");
  return with_json(
      path / (version_3 ? "zarr.json" : ".zattrs"), [&](const nlohmann::json& whole) -> std::unique_ptr<Image> {
        const nlohmann::json& attributes = version_3 ? whole.at("attributes") : whole;
        const nlohmann::json ome = attributes.value("ome", attributes);
        // That program puts each image in a numbered folder.
        if (ome.contains("bioformats2raw.layout") && !ome.contains("multiscales")) {
          if (!fs::exists(path / "1")) return open_group(path / "0");
          throw InputError(
              fmt::format("{} holds several images; name one, as in {}", path.string(), (path / "0").string()));
        }
        const nlohmann::json& image = ome.at("multiscales").at(0);
        const fs::path metadata =
            path / image.at("datasets").at(0).at("path").get<std::string>() / (version_3 ? "zarr.json" : ".zarray");
        Array array = open_array(metadata, axes_of(image.at("axes")));

        const nlohmann::json values = attributes.value("values", nlohmann::json::object());
        ImageInfo info{.format = "OME-Zarr", .size = array.size, .type = array.type};
        info.scale = {values.value("slope", 1.0), values.value("intercept", 0.0), values.value("unit", "")};
        const bool written_here = values.contains("slope") && !version_3;
        info.ours = written_here && holds_only_levels(path);
        if (written_here) array.fill.reset();
        if (const std::optional<Vec3> units = units_of(image.at("axes"), array.axes)) {
          read_place(image, array.axes, *units, info);
        } else if (written_here) {
          read_place(image, array.axes, {1, 1, 1}, info);
          info.move_lengths_to_pixels();
        }
        return std::make_unique<ZarrImage>(info, array, metadata);
      });
}

}  // namespace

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
  write_file(path / ".zattrs", attributes.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

}  // namespace zarr

std::unique_ptr<Image> open_ome_zarr(const fs::path& path) { return zarr::open_group(path); }

}  // namespace tomonest::io
