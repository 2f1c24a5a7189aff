#pragma once

#include "reconstruction/core/cluster.hpp"
#include "reconstruction/core/work_folder.hpp"
#include "reconstruction/methods/solution.hpp"
#include "reconstruction/operators/plan.hpp"
#include "reconstruction/views/field_of_view.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest {

/// Whom a reconstruction works with, and for.
struct RunContext {
  Observer observer;
  OnIteration on_iteration;
  /// For what the budgets do not hold, and for checkpoints. It may be null.
  WorkFolder* folder = nullptr;
  /// All of its processes make the same calls.
  Cluster& cluster = one_process();
  /// Null leaves the plan to the method, which may then keep it and its buffers. Several processes need one.
  const Plan* plan = nullptr;
  /// Called once no more views will be read, while the work may go on.
  std::function<void()> on_read;
};

/// What a method has worked out for a scan, before any voxel.
struct Outline {
  /// The volume that it writes.
  Grid grid;
  Target target;
  /// Null if the views follow no orbit, or are only summed.
  const FieldOfView* field = nullptr;
  /// It goes on past an edge of the detector, where the object is too wide.
  bool extends_rows = false;
  /// It takes the views for a CT scan. What is back-projected with no filter need not be one.
  bool needs_sound_scan = false;
  /// The views that it uses, and the rows of the full detector that all of them give to the volume.
  Range views, shared_rows;
  /// A solver's own grid, which holds all that the rays cross. A solver goes on from its checkpoints. With none, each
  /// slab is final once it is committed.
  std::optional<Grid> solver_grid;
  /// One that would do better with so few views.
  std::optional<Method> better_method;
};

/// One method, with its settings and the volume that is wanted of it. It serves one call at a time.
class Reconstructor {
 public:
  virtual ~Reconstructor() = default;

  /// Works out all that depends on the whole scan, and chooses the devices. It keeps what it can from the last
  /// scan. The result holds until the next call.
  virtual const Outline& set_up(const PreparedScan& scan, const RunContext& context) = 0;

  // The rest is for the scan that was set up last.
  /// It changes no file. All processes get plans that agree.
  virtual Plan plan(VolumeSink& sink, const Assignment& assignment, Cluster& cluster) const = 0;
  /// For one process. Nothing if the budgets are too small, or the assignment is not the method's to follow.
  virtual std::optional<Plan> plan_if_it_fits(VolumeSink& /*sink*/, const Assignment& /*assignment*/) const {
    return std::nullopt;
  }
  /// Writes this process's share of the volume.
  virtual Solution run(VolumeSink& sink, const RunContext& context) = 0;
  /// What it holds from one run to the next.
  virtual Memory kept_bytes() const { return {}; }
};

/// For the settings' `method`. Throws an InputError for settings that it cannot follow.
std::unique_ptr<Reconstructor> make_reconstructor(const GridRequest& grid, const Settings& settings);

/// The sink holds the outline's grid.
Solution reconstruct(const PreparedScan& scan, Reconstructor& method, VolumeSink& sink, const RunContext& context = {});

}  // namespace tomonest
