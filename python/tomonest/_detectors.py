"""The size of an operator's detector."""

from __future__ import annotations

import itertools
import math

import numpy as np

from ._geometry import Axis, CircularGeometry, DetectorSize, Geometry, Grid, VectorGeometry, rows_and_columns
from ._native import InputError


def _covering_detector(geometry: CircularGeometry, grid: Grid) -> tuple[int, int]:
    """The rows and columns that see all of the grid from every angle."""
    if grid.size is None or grid.voxel_mm is None:
        raise InputError("give detector=(rows, columns), or a grid with both size and voxel_mm")
    half = np.array(grid.size) * grid.voxel_mm / 2
    corners = np.array(list(itertools.product((-1, 1), repeat=3))) * half + grid.center_mm
    across, up = np.hypot(corners[:, 0], corners[:, 1]).max(), np.abs(corners[:, 2]).max()
    if geometry.beam == "cone":
        to_axis, to_detector = geometry.source_to_axis_mm, geometry.source_to_detector_mm
        if across >= to_axis:
            raise InputError("the grid reaches the source; check its size, its voxel_mm and source_to_axis_mm")
        fan = math.asin(across / to_axis)
        up = to_detector * up / (to_axis - across)
        across = to_detector * (fan if geometry.detector == "cylinder" else math.tan(fan))

    def pixels(reach: float, centre: Axis | None) -> int:
        if isinstance(centre, str):
            raise InputError("there are no projections to align, so axis_column cannot be auto")
        return math.ceil(2 * reach if centre is None else centre + 0.5 + reach)

    width, height = geometry.pixel_mm
    rows, slices = pixels(up / height, geometry.central_row), grid.size[2]
    if slices <= 2 and geometry.central_row is None:
        # Each slice is a face of the volume, and would be dimmed if it fell between two rows.
        rows += (rows - slices) % 2
    return rows, pixels(across / width, geometry.axis_column)


def detector_of(geometry: Geometry, grid: Grid, given: DetectorSize | None, is_plane: bool) -> tuple[int, int]:
    """(rows, columns). A plane's grid comes as one slice."""
    stated = geometry.detector if isinstance(geometry, VectorGeometry) else None
    size = stated if given is None else rows_and_columns(given)
    if stated is not None and size != stated:
        raise InputError(f"detector is {given}, but the geometry's is {stated}")
    if size is None:
        if isinstance(geometry, VectorGeometry):
            raise InputError("vectors do not tell the detector's size; give detector=(rows, columns)")
        rows, columns = _covering_detector(geometry, grid)
        return 1 if is_plane else rows, columns
    if is_plane and size[0] != 1:
        raise InputError(f"a grid of two axes needs a detector of one row, but this has {size[0]}")
    return size
