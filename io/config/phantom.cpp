#include "io/config/phantom.hpp"

#include "io/config/field.hpp"
#include "io/config/shepp_logan.hpp"

namespace tomonest::io {

PhantomFile load_phantom(const fs::path& path) {
  const Document document = path == "shepp-logan" ? Document(kSheppLogan, path) : Document::load(path);
  const Field root(document);
  root.keys({"extent_mm", "shapes"});
  PhantomFile phantom{{}, root["extent_mm"].positive()};
  for (const Field& shape : root["shapes"].items()) {
    shape.keys({"solid", "center_mm", "radii_mm", "rotation_deg", "per_mm", "material", "inside"});
    Shape& added = phantom.shapes.emplace_back();
    if (shape["solid"]) added.solid = shape["solid"].choice<Solid>();
    if (shape["center_mm"]) added.center_mm = shape["center_mm"].vector();
    added.radii_mm = shape["radii_mm"].lengths();
    if (shape["rotation_deg"]) added.rotation_deg = shape["rotation_deg"].vector();
    if (shape["material"]) added.material = shape["material"].choice<Material>();
    added.per_mm = shape["material"] && !shape["per_mm"] ? attenuation_of(added.material) : shape["per_mm"].number();
    if (added.material == Material::air && added.per_mm != 0) shape["per_mm"].fail("air attenuates nothing");
    if (!shape["inside"]) continue;
    Shape displaced = added;
    displaced.material = shape["inside"].choice<Material>();
    displaced.per_mm = -attenuation_of(displaced.material);
    phantom.shapes.push_back(displaced);
  }
  if (phantom.shapes.empty()) root["shapes"].fail("list at least one shape");
  return phantom;
}

}  // namespace tomonest::io
