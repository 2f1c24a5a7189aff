#include "reconstruction/methods/iterative/lattices.hpp"

#include <algorithm>
#include <cmath>

#include "reconstruction/core/parallel.hpp"

namespace tomonest {
namespace {

std::vector<LatticePlace> places_with(Beyond beyond, int axis, const Grid& given, const Grid& wanted) {
  std::vector<LatticePlace> places = places_along(axis, given, wanted);
  for (Index i = 0; beyond == Beyond::nearest && i < std::ssize(places); ++i) {
    const bool is_before = wanted.position(axis, static_cast<double>(i)) < given.center_mm[axis];
    if (places[i].first < 0) places[i] = {.first = is_before ? 0 : given.size[axis] - 1};
  }
  return places;
}

template <class Value>
float value_at(LatticePlace place, const Value& value) {
  return place.share > 0 ? std::lerp(value(place.first), value(place.first + 1), place.share) : value(place.first);
}

}  // namespace

std::vector<LatticePlace> places_along(int axis, const Grid& given, const Grid& wanted) {
  constexpr double kRounding = 1e-6;
  std::vector<LatticePlace> places;
  for (Index i = 0; i < wanted.size[axis]; ++i) {
    double at = (wanted.position(axis, static_cast<double>(i)) - given.position(axis, 0)) / given.voxel_mm[axis];
    // A voxel at the end holds for its whole width.
    const double inside = std::clamp(at, 0.0, static_cast<double>(given.size[axis] - 1));
    at = std::abs(at - inside) <= 0.5 ? inside : -2;
    const double first = std::floor(at + kRounding);
    places.push_back({static_cast<Index>(first), at - first < kRounding ? 0 : static_cast<float>(at - first)});
  }
  return places;
}

void overlay(const KnownVolume& given, Beyond across, Beyond along_z, const Store& volume, const Grid& solved,
             Range slices, int lanes) {
  const Grid& place = given.place.value();
  const std::array places{places_with(across, 0, place, solved), places_with(across, 1, place, solved),
                          places_with(along_z, 2, place, solved)};
  parallel_lanes(std::max<Index>(slices.size(), 0), lanes, [&](Index i, int /*lane*/) {
    const Box box = solved.box_of({slices.begin + i, slices.begin + i + 1});
    const LatticePlace z = places[2][box.z.begin];
    if (z.first < 0 && along_z == Beyond::kept) return;
    std::vector<float> voxels(box.count());
    if (z.first < 0) return volume.write(box, voxels.data());
    if (across == Beyond::kept) volume.read(box, voxels.data());
    const std::array pair{given.read_slice(z.first),
                          z.share > 0 ? given.read_slice(z.first + 1) : std::vector<float>()};
    for (Index at = 0; at < box.count(); ++at) {
      const LatticePlace x = places[0][at % solved.size[0]];
      const LatticePlace y = places[1][at / solved.size[0]];
      if (x.first < 0 || y.first < 0) continue;
      voxels[at] = value_at(z, [&](Index slice) {
        const float* first = pair[slice - z.first].data();
        return value_at(y, [&](Index row) {
          return value_at(x, [&](Index column) { return first[row * given.size[0] + column]; });
        });
      });
    }
    volume.write(box, voxels.data());
  });
}

}  // namespace tomonest
