#pragma once

#include "reconstruction/methods/iterative/setup.hpp"
#include "reconstruction/methods/reconstruct.hpp"

// The steps of a solver's run. Each is defined in a file of its own.
namespace tomonest {

/// What a device holds to load some of the scan's `rows`, so many `views` at a time and on `readers` threads.
Memory load_memory(const IterativeSetup& setup, ComputeDevice& device, Range rows, Index views, int readers);

/// Has each device correct its share of the domain's rows, and put the line integrals into `measured`, in the setup's
/// order. `scan` and `steps` are the setup's, or make views of the same size. `room` is what all of the process's
/// devices may take of the host, and each of its GPU. Returns the count of raw pixels that had no usable value.
Index load_views(const IterativeSetup& setup, const PreparedScan& scan, const Preparation& steps, DeviceGroup& devices,
                 const Store& measured, Memory room, const Observer& observer);

/// The same for the user's weights, which are cropped, binned and rebinned as the views are.
void load_weights(const IterativeSetup& setup, DeviceGroup& devices, const Store& weights, Memory room,
                  const Observer& observer);

/// Fills this process's share of the domain's volume by FBP with a Hann window. So that it reaches all of the domain,
/// the measured views are continued beyond their edges. `held` is what the caller holds of the budgets meanwhile.
void reconstruct_start(const IterativeSetup& setup, DeviceGroup& devices, const Store& measured, const Store& volume,
                       Memory held, const Observer& observer);

/// The rows beyond the shadow of some slices that their start may read.
Index start_row_margin(const IterativeSetup& setup, Device device);

/// Writes some `slices` of the `wanted` grid, within its mask, from a volume on the grid `solved`. Voxels are
/// interpolated where the two lattices differ, and are zero outside `solved`.
void write_output(const Store& volume, const Grid& solved, const SystemGeometry& wanted, Range slices, VolumeSink& sink,
                  int lanes, const Observer& observer);

/// The same for this process's share of the wanted slices, from a volume that all processes share. It commits them.
void write_share(const IterativeSetup& setup, DeviceGroup& devices, const Store& volume, VolumeSink& sink,
                 const Observer& observer);

/// What that holds of the others' slices at a time.
Index gathered_bytes(const Grid& solved, const VolumeSink& sink);

/// What each lane that writes holds.
Index output_bytes(const Grid& solved, const Grid& wanted, const VolumeSink& sink);

/// Plans a solver's Stores and its X-ray transform, beside room to load the scan and to write the volume.
Plan plan_iterative(const IterativeSetup& setup, const Target& target, const VolumeSink& sink, Assignment assignment);

/// Loads the scan, solves, and writes this process's share of the volume. It goes on from the folder's checkpoint, if
/// there is one.
Solution run_iterative(const IterativeSetup& setup, const Plan& plan, VolumeSink& sink, const RunContext& context);

}  // namespace tomonest
