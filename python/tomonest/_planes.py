"""A scan of one row and a grid of one slice, for a sinogram and its image."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ._geometry import CircularGeometry, Geometry, Grid, VectorGeometry
from ._native import InputError


def for_sinogram(geometry: Geometry, grid: Grid) -> tuple[Geometry, Grid]:
    """Its row is the central one, and its slice lies in the plane of the source."""
    if isinstance(geometry, CircularGeometry):
        if geometry.roll_deg or geometry.tilt_deg or geometry.helix_mm_per_turn or geometry.rises_mm:
            raise InputError(
                "with a roll, a tilt or a helix, one sinogram is not enough for a slice; preview gives one"
            )
        return replace(geometry, central_row=None), grid.one_slice(geometry.height_mm)
    has_height = grid.is_plane and len(geometry.vectors) > 0
    return geometry, grid.one_slice(float(np.median(geometry.vectors[:, 5])) if has_height else None)


def require_level(geometry: VectorGeometry, grid: Grid) -> None:
    """The rays must stay within half a voxel of the slice's plane. The detector's size and the grid are known."""
    assert geometry.detector and grid.size and grid.voxel_mm
    first, centre, step, _ = geometry.vectors.reshape(-1, 4, 3).transpose(1, 0, 2)
    pixels = centre + step * np.array([-0.5, 0.5])[:, None, None] * (geometry.detector[1] - 1)
    rays = pixels - first if geometry.beam == "cone" else np.broadcast_to(first, pixels.shape)
    rays = rays / np.linalg.norm(rays, axis=2, keepdims=True)
    offsets = pixels - grid.center_mm
    heights = offsets[..., 2] - (offsets * rays).sum(2) * rays[..., 2]
    radius = np.hypot(*np.multiply(grid.size[:2], grid.voxel_mm[:2])) / 2
    strays = (np.abs(heights) + radius * np.abs(rays[..., 2])).max(0)
    if strays.max() > max(grid.voxel_mm) / 2:
        raise InputError(
            f"a grid of two axes needs rays in one plane of constant z, but those of view {strays.argmax()} leave it "
            f"by {strays.max():.3g} mm; give the grid three axes"
        )
