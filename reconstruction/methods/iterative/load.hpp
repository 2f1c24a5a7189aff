#pragma once

#include "reconstruction/methods/iterative/setup.hpp"

namespace tomonest {

/// What a device holds to load some of the scan's `rows`, so many `views` at a time and on `readers` threads.
Memory load_memory(const IterativeSetup& setup, ComputeDevice& device, Range rows, Index views, int readers);

/// Has each device correct its share of the domain's rows, and put the line integrals into `measured`, in the setup's
/// order. `room` is what all of the process's devices may take of the host, and each of its GPU. Returns the count of
/// raw pixels that had no usable value.
Index load_views(const IterativeSetup& setup, DeviceGroup& devices, const Store& measured, Memory room,
                 const Observer& observer);

}  // namespace tomonest
