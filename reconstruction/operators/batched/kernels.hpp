#pragma once

#include <variant>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/device/part.hpp"
#include "reconstruction/operators/batched/derivative_kernels.hpp"
#include "reconstruction/operators/batched/filter_kernels.hpp"
#include "reconstruction/operators/batched/plane_kernels.hpp"
#include "reconstruction/operators/batched/ray_kernels.hpp"
#include "reconstruction/operators/batched/voxel_kernels.hpp"
#include "reconstruction/views/filtering/orbit_derivative.hpp"
#include "reconstruction/views/filtering/voxel_mean.hpp"

namespace tomonest::batched {

/// Both devices run the same kernels.
using AnyKernel = std::variant<CopyToLines, ProjectLines<1>, ProjectLines<2>, CopySinograms, GatherRays<1>,
                               GatherRays<2>, GatherRays<4>, ProjectRays, GatherCurvedRays, AddGradient, ProjectChange,
                               WeighRays, Convolve, ApplyStep<Rebinning::Rule>, TransposeStep<Rebinning::Rule>,
                               ApplyStep<OrbitDerivative::Rule>, TransposeStep<OrbitDerivative::Rule>,
                               ApplyStep<VoxelMean::Rule>, TransposeStep<VoxelMean::Rule>, SampleViews<OneMember>,
                               SampleViews<EightMembers>, GatherVoxels<OneMember>, GatherVoxels<EightMembers>>;

/// The count of places along each member of Place.
struct Extent {
  Index i = 1, j = 1, k = 1, groups = 1;
};

/// On all threads.
void run_on_cpu(const AnyKernel& kernel, Extent extent, const Observer& observer);
/// Queues it on the current GPU.
void launch(const AnyKernel& kernel, Extent extent, DeviceStream stream);

}  // namespace tomonest::batched
