#include "job/run/pixel_parts.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/geometry/system_geometry.hpp"

namespace tomonest {

PixelParts::PixelParts(const Scan& scan, const Grid& grid) : scan_(scan) {
  // In voxels. Rays that are this far apart still meet each voxel about equally.
  constexpr double kWidestGap = 1.1;
  constexpr Index kMostParts = 32;
  const std::array sides{scan.columns, scan.rows};
  for (const DetectorFromVoxel& view : make_system_geometry(scan, grid).views) {
    for (int side = 0; side < 2; ++side) {
      const double gap = 1 / norm(view.pixels_per_voxel(side == 0 ? view.column : view.row));
      const auto most = static_cast<double>(std::min(kMostParts, kMaxSide / sides[side]));
      counts_[side] = std::max(counts_[side], static_cast<Index>(std::min(std::ceil(gap / kWidestGap), most)));
    }
  }
  scan_.columns *= counts_[0];
  scan_.rows *= counts_[1];
  for (View& view : scan_.views) {
    view.column_step = view.column_step / static_cast<double>(counts_[0]);
    view.row_step = view.row_step / static_cast<double>(counts_[1]);
  }
}

void PixelParts::join(const Store& parts, const Store& views) const {
  const Range columns = views.box().x;
  const Index rows = views.box().y.size();
  parallel_for(parts.box().z.size() * rows, [&](Index line) {
    const Index row = line % rows;
    const Range view = Range{0, 1}.shifted(parts.box().z.begin + line / rows);
    const Box box{parts.box().x, {row * counts_[1], (row + 1) * counts_[1]}, view};
    std::vector<float> rays(box.count());
    parts.read(box, rays.data());
    std::vector<float> pixels(columns.size());
    for (Index i = 0; i < box.count(); ++i)
      pixels[i % box.x.size() / counts_[0]] += rays[i] / static_cast<float>(counts_[0] * counts_[1]);
    views.write({columns, {row, row + 1}, view}, pixels.data());
  });
}

}  // namespace tomonest
