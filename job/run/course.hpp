#pragma once

#include "io/output/file_sink.hpp"
#include "job/run/figures.hpp"
#include "reconstruction/core/cluster.hpp"
#include "reconstruction/device/budgets.hpp"

namespace tomonest {

/// What a reconstruction is given. All of it outlives the Course.
struct Workplace {
  const Job& job;
  const ProjectionSource& source;
  const io::Partial& partial;
  Cluster& cluster;
  const Observer& observer;
};

/// The part of a reconstruction that depends on its method. Making one sets the job up. Then all processes call `plan`,
/// `take_up` and `run`, in that order.
class Course {
 public:
  virtual ~Course() = default;

  /// The corrections, and the volume that is written.
  virtual const FdkSetup& setup() const = 0;
  virtual const Target& target() const = 0;

  /// It changes no file.
  virtual void plan(io::FileSink& sink, const Assignment& assignment) = 0;
  /// The Partial holds work that a run of this job can go on from.
  virtual bool can_resume() const = 0;
  /// Once the Partial is open: plans for what is left to do.
  virtual void take_up(io::FileSink& sink) = 0;
  /// Does this process's share, and adds to the report and the figures. Only rank 0 has findings.
  virtual Findings run(io::FileSink& sink, Json& report, RunFigures& figures) = 0;

  /// Of the plan.
  virtual Json describe(const io::FileSink& sink) const = 0;
  virtual Index host_bytes() const = 0;
};

std::unique_ptr<Course> analytic_course(const Workplace& place);
std::unique_ptr<Course> iterative_course(const Workplace& place);

}  // namespace tomonest
