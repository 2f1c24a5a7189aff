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
    shape.keys({"solid", "center_mm", "radii_mm", "rotation_deg", "per_mm"});
    phantom.shapes.push_back({shape["solid"].choice(Solid::ellipsoid),
                              shape["center_mm"] ? shape["center_mm"].vector() : Vec3{}, shape["radii_mm"].lengths(),
                              shape["rotation_deg"] ? shape["rotation_deg"].vector() : Vec3{},
                              shape["per_mm"].number()});
  }
  if (phantom.shapes.empty()) root["shapes"].fail("list at least one shape");
  return phantom;
}

}  // namespace tomonest::io
