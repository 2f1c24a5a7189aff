#pragma once

#include "reconstruction/estimation/inspected.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {

/// One method takes scans of one geometry that differ in all that it must follow: their unit, how far the object
/// overfills the detector, and their white level. One of them fails. Each volume must be that of a method of its own.
inline void expect_kept_method_as_fresh(const Settings& settings, Index slices) {
  Rig rig{.columns = 64, .rows = slices, .grid = {{48, 48, slices}, {0.5, 0.5, 0.5}, {}}};
  rig.geometry.angles_deg = even_angles(150, 0, 1);  // too short an arc, which the set-up warns of
  Request request = rig.request();
  request.settings = settings;
  const std::unique_ptr<Reconstructor> method = make_reconstructor(request.grid, settings);
  struct Variant {
    double radius_mm;
    float unit;
    std::optional<double> white_level;
  };
  for (const auto& [radius_mm, unit, white_level] : {Variant{10, 1},
                                                     {10, 1e6F},
                                                     {17, 1},
                                                     {17.5, 1e-6F},
                                                     {40, 1},
                                                     {10, 3e38F},
                                                     {12, 1},
                                                     {12, 1, 900},
                                                     {12, 1, 5e4}}) {
    SCOPED_TRACE(testing::Message() << radius_mm << " mm, times " << unit << ", white " << white_level.value_or(0));
    rig.phantom = {{Solid::cylinder, {1, 0, 0}, {radius_mm, radius_mm, 1000}, {}, kWater}};
    std::vector<float> views = rig.projections(1);
    for (float& value : views) value = white_level ? static_cast<float>(*white_level * std::exp(-value)) : unit * value;
    request.corrections = {.values = white_level ? Values::intensity : Values::line_integrals,
                           .white_level = white_level};
    const ArraySource source(views.data(), {rig.columns, rig.rows, 150});
    std::vector<float> voxels(rig.grid.voxels(), NAN);
    ArraySink sink(voxels.data(), rig.grid);
    Warnings kept;
    if (unit > 1e30F) {
      EXPECT_THROW(reconstruct_request(request, source, *method, sink, {}), InputError);
      continue;
    }
    reconstruct_request(request, source, *method, sink, {kept.observer()});
    Warnings fresh;
    EXPECT_TRUE(voxels == fdk(request, views, fresh.observer()).voxels);
    EXPECT_EQ(kept.text, fresh.text);
    EXPECT_NE(kept.text, "");
    EXPECT_GT(method->kept_bytes().host, 0);
  }
}

}  // namespace tomonest::test
