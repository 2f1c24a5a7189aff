#include <cstdio>

#include "reconstruction/analysis/phantom.hpp"
#include "reconstruction/fdk.hpp"

int main() {
  using namespace tomonest;
  // 200 mm to the axis, 400 mm to the detector, pixels of 1 x 1 mm, and 180 views 2 degrees apart.
  const CircularGeometry geometry{Beam::cone, 200, 400, 1, 1, even_angles(180, 0, 2)};
  const Request request{make_scan(geometry, 96, 96)};

  const Phantom ball{{.radii_mm = {15, 15, 15}, .per_mm = 0.02}};
  std::vector<float> projections(180 * 96 * 96);
  for (Index view = 0; view < 180; ++view) project(ball, request.scan, view, 2, &projections[view * 96 * 96]);

  const Volume volume = fdk(request, projections);
  const auto [x, y, z] = volume.grid.size;
  std::printf("%.4f per mm at the centre\n", volume.at(x / 2, y / 2, z / 2));
}
