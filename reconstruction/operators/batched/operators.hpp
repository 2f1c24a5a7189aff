#pragma once

#include <memory>
#include <optional>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/settings.hpp"
#include "reconstruction/device/part.hpp"
#include "reconstruction/geometry/grid.hpp"
#include "reconstruction/geometry/scan.hpp"

// Linear operators on whole batches of dense arrays, in float32 on one device. Each has its exact transpose, and gives
// a member the same bits in any batch.
namespace tomonest::batched {

/// The caller's arrays: so many members, one after another. With a `stream` they lie on the operator's GPU, the work
/// follows what that stream holds, and the call returns at once. Otherwise they lie on the host.
struct Call {
  Index count = 1;
  std::optional<DeviceStream> stream;
};

/// Between the volumes on a grid and the views of a scan. Calls must take turns.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual void to_views(float* volumes, float* views, Call call) = 0;
  virtual void to_volumes(float* views, float* volumes, Call call) = 0;
};

/// The X-ray transform of images. The scan has one row, which has been laid into the grid's one slice.
std::unique_ptr<Operator> make_plane_transform(const Scan& scan, const Grid& grid, const Settings& settings,
                                               const Observer& observer);
/// That of volumes, onto a curved detector.
std::unique_ptr<Operator> make_curved_transform(const Scan& scan, const Grid& grid, const Settings& settings,
                                                const Observer& observer);
/// `to_volumes` is filtered back-projection with the `exact` sampling. It corrects nothing, and continues no row.
std::unique_ptr<Operator> make_fbp(const Scan& scan, const Grid& grid, const Settings& settings,
                                   const Observer& observer);

/// Those of the X-ray transform, by nine numbers for each view and column: the source (or the rays' direction), the
/// pixel in the middle row, and the row step. Calls must take turns.
class Derivatives {
 public:
  virtual ~Derivatives() = default;

  /// Adds the gradient of the sum of `weights` times the projections, over all members.
  virtual void add_gradient(float* volumes, float* weights, float* gradient, Call call) = 0;
  /// How the projections change as those numbers do.
  virtual void project_change(float* volumes, float* change, float* views, Call call) = 0;
};

std::unique_ptr<Derivatives> make_derivatives(const Scan& scan, const Grid& grid, const Settings& settings,
                                              const Observer& observer);

}  // namespace tomonest::batched
