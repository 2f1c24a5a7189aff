#pragma once

#include <nanobind/ndarray.h>

#include "python/kept_methods.hpp"
#include "reconstruction/alignment/alignment.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/methods/request.hpp"

namespace tomonest::python {

using AnyArray = nanobind::ndarray<nanobind::ro>;
using HostFloats = nanobind::ndarray<const float, nanobind::ndim<3>, nanobind::c_contig, nanobind::device::cpu>;

/// Raises TypeError or ValueError unless the array is views x rows x columns, dense, of a pixel type, and on the host
/// or a CUDA device.
StackShape shape_of(const AnyArray& projections);

/// A NumPy array of float32 with `size` along x, y and z, which `fill` has written.
nanobind::object host_array(std::array<Index, 3> size, const std::function<void(float*)>& fill);

/// Finds the `unknowns` of `geometry` in the projections.
void align_array(const AnyArray& projections, const Corrections& corrections, Unknowns unknowns,
                 CircularGeometry& geometry);

/// A NumPy array for projections on the host, and a DLPack array on the same GPU for projections there. Unless
/// `callback` is None, a solver calls it after each pass, with a dict of figures and a function that gives the volume.
nanobind::object reconstruct_array(const AnyArray& projections, Request request, nanobind::handle callback,
                                   KeptMethods& kept);

}  // namespace tomonest::python
