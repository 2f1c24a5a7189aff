#include "reconstruction/estimation/beam/miniature.hpp"

#include <algorithm>

#include "reconstruction/operators/quiet_fbp.hpp"
#include "reconstruction/views/binned_views.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest::beam {

Miniature::Miniature(const PreparedScan& of, FieldOfView its_field, const Observer& observer)
    : whole(std::move(its_field)) {
  constexpr Index kMostVoxels = Index{1} << 21;
  constexpr Index kMostAcross = 320;
  const Index binning = std::max(binning_within(whole.grid, kMostVoxels), ceil_div(whole.grid.size[0], kMostAcross));
  const BinnedViews views(of, whole, binning);
  scan = views.scan();
  corrections = views.corrections();
  field = field_of_view(scan, corrections, {}, whole.redundancy.kind);
  const Index in_view = scan.columns * scan.rows;
  pixels.resize(in_view * scan.view_count());
  parallel_lanes(scan.view_count(), pass_lanes(views, scan.rows), [&](Index view, int /*lane*/) {
    observer.check_stop();
    views.read(view, {0, scan.rows}, &pixels[view * in_view]);
  });
}

std::vector<float> Miniature::smooth_volume(const std::vector<float>& values, const Corrections& under,
                                            const Observer& observer) const {
  const ArraySource source = source_of(values);
  const Settings settings{.filter = Filter::hann, .redundancy = field.redundancy.kind, .voxel_mean = false};
  return small_fbp({source, scan, under}, field.grid, settings, observer);
}

}  // namespace tomonest::beam
