#include "job/knowledge.hpp"

#include "io/config/field.hpp"
#include "io/formats/open.hpp"

namespace tomonest {
namespace {

KnownVolume open_known(const fs::path& path, bool needs_unit, const io::Config& config, io::Guard& guard) {
  const std::shared_ptr<const io::Image> image = io::open_volume(path);
  guard.watch(image->files());
  const io::ImageInfo& info = image->info();
  if (needs_unit && info.scale.unit == "HU") throw InputError(path.string() + " is in HU, and a start must be in 1/mm");
  if (info.axes != io::ImageInfo{}.axes)
    throw InputError(path.string() + " has axes that do not run along the volume's x, y and z");
  KnownVolume volume{.size = info.size, .read_slice = [image](Index z) {
                       return image->values({image->info().box().x, image->info().box().y, {z, z + 1}});
                     }};
  // A program that knows of no place writes an origin of 0.
  if (info.spacing && info.origin.value_or(Vec3{}) != Vec3{}) volume.place = info.grid();
  if (const std::optional<io::PlaceInPixels>& place = info.place_in_pixels; place && config.output.in_pixels)
    volume.place = io::ImageInfo{.size = info.size, .spacing = place->spacing, .origin = place->origin}.grid();
  return volume;
}

}  // namespace

std::shared_ptr<const Knowledge> open_knowledge(const io::Config& config, io::Guard& guard) {
  const io::KnowledgeConfig& given = config.knowledge;
  if (!given.start && !given.support && !given.carves_hull) return nullptr;
  const io::Field section = io::Field(config.document)["reconstruction"];
  Knowledge known{.whole = config.grid, .carves_hull = given.carves_hull};
  if (given.start) known.start = section["start"].blame([&] { return open_known(*given.start, true, config, guard); });
  if (given.support)
    known.support = section["support"].blame([&] { return open_known(*given.support, false, config, guard); });
  return std::make_shared<const Knowledge>(std::move(known));
}

}  // namespace tomonest
