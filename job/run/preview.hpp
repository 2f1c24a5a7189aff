#pragma once

#include <optional>

#include "job/cure.hpp"
#include "job/job.hpp"

namespace tomonest {

struct Slice {
  /// One voxel deep.
  Grid grid;
  std::vector<float> voxels;
};

/// The slice that detector row `row` meets on the axis; by default the middle of the volume. It reads only the rows
/// that the slice needs. Unless the config names a device or a solver, it runs on the CPU, which is done before a GPU
/// has started.
Slice preview(const Job& job, const Diagnosis& diagnosis, std::optional<double> row, const Observer& observer);

/// The middle slice by FBP, on the grid of `after`: without some cures, and with them.
std::array<Slice, 2> before_and_after(Job before, Job after, const Observer& observer);

}  // namespace tomonest
