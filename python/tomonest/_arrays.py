"""Reconstruction from an array to an array, on the host or on a GPU."""

from __future__ import annotations

import atexit
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._geometry import Axis, CircularGeometry, Geometry, Grid, VectorGeometry
from ._iteration import Iteration, reporting_to
from ._keys import checked, takes_keys, to_json
from ._libraries import dense_pixels, host_floats, library_of
from ._native import InputError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keyword_types import BackprojectKeywords, FdkKeywords, IterativeKeywords

# The plans and buffers of the last few small calls. They must end before CUDA does.
_KEPT = _native.KeptMethods()
atexit.register(_KEPT.clear)


def _frames(name: str, frames: ArrayLike | None, shape: tuple[int, ...]) -> NDArray[np.float32] | None:
    """One frame of `shape` or a stack of them, as (frames, rows, columns)."""
    if frames is None:
        return None
    stack = host_floats(frames)
    if stack.size == 0 or shape not in (stack.shape, stack.shape[1:]):
        raise InputError(
            f"{name} must have the shape {shape} of one projection, or be a stack of those, not {stack.shape}"
        )
    return stack.reshape(-1, shape[0] if len(shape) == 2 else 1, shape[-1])


def _with_axis(geometry: Geometry, axis_column: Axis | None, roll_deg: Axis | None) -> Geometry:
    given: dict[str, Any] = {"axis_column": axis_column, "roll_deg": roll_deg}
    changes = {name: value for name, value in given.items() if value is not None}
    if changes and not isinstance(geometry, CircularGeometry):
        raise InputError("axis_column and roll_deg apply to a geometry from cone or parallel")
    return replace(geometry, **changes) if isinstance(geometry, CircularGeometry) else geometry


def _for_sinogram(geometry: Geometry, grid: Grid) -> tuple[Geometry, Grid]:
    """Its row is the central one, and its slice lies in the plane of the source."""
    x, y, z = grid.center_mm
    if isinstance(geometry, CircularGeometry):
        if geometry.roll_deg or geometry.tilt_deg or geometry.helix_mm_per_turn or geometry.rises_mm:
            raise InputError(
                "with a roll, a tilt or a helix, one sinogram is not enough for a slice; preview gives one"
            )
        geometry, z = replace(geometry, central_row=None), geometry.height_mm
    return geometry, Grid(grid.size and (*grid.size[:2], 1), grid.voxel_mm, (x, y, z))


def _run(
    projections: Any,
    geometry: Geometry,
    grid: Grid,
    keywords: dict[str, Any],
    flat: ArrayLike | None = None,
    dark: ArrayLike | None = None,
    sum_views: bool = False,
    method: str = "fbp",
    callback: Callable[[dict[str, Any], Callable[[], Any]], bool] | None = None,
) -> Any:
    if not hasattr(projections, "__dlpack__") and not hasattr(projections, "__array__"):
        raise TypeError(f"projections must be a NumPy, PyTorch, CuPy or h5py array, not {type(projections).__name__}")
    if not isinstance(geometry, Geometry) or not isinstance(grid, Grid):
        raise TypeError("geometry comes from cone, parallel, from_astra or VectorGeometry, and grid is a Grid")
    projections = dense_pixels(projections)
    shape = tuple(projections.shape)
    if len(shape) not in (2, 3):
        raise InputError(f"projections must have the shape (views, rows, columns) or (views, columns), not {shape}")
    if len(shape) == 2:
        projections = projections[:, None]
        geometry, grid = _for_sinogram(geometry, grid)
    if isinstance(geometry, VectorGeometry) and geometry.detector not in (None, tuple(projections.shape[1:])):
        raise ValueError(
            f"projections must have the shape (views, rows, columns), with {geometry.detector} for the last two, not "
            f"{tuple(projections.shape)}; ASTRA's own order is (rows, views, columns)"
        )
    if keywords.get("device") == []:
        keywords["device"] = "cuda"
    flats, darks = _frames("flat", flat, shape[1:]), _frames("dark", dark, shape[1:])
    keys = to_json(keywords)
    volume = _native.run(_KEPT, projections, geometry, grid, keys, flats, darks, sum_views, method, callback)
    library = library_of(projections)
    volume = volume if library is np else library.from_dlpack(volume)
    return volume[len(volume) // 2] if len(shape) == 2 else volume


@takes_keys
def fdk(
    projections: Any,
    geometry: Geometry,
    grid: Grid | None = None,
    *,
    flat: ArrayLike | None = None,
    dark: ArrayLike | None = None,
    axis_column: Axis | None = None,
    roll_deg: Axis | None = None,
    **keywords: Unpack[FdkKeywords],
) -> Any:
    """Filtered back-projection of projections of the shape (views, rows, columns), or of one sinogram (views, columns).

    They are line integrals, or counts if `flat` or `white_level` is given. The result is float32 in 1/mm, of the shape
    (z, y, x) or (y, x), in the same library and on the same device as the projections. `flat` and `dark` are one image
    or a stack. `axis_column` and `roll_deg` replace the geometry's, and may be "auto". The other keywords are a
    config's keys.
    """
    geometry = _with_axis(geometry, axis_column, roll_deg)
    return _run(projections, geometry, grid or Grid(), checked("fdk", keywords), flat, dark)


@takes_keys
def iterative(
    projections: Any,
    geometry: Geometry,
    grid: Grid | None = None,
    method: Literal["iterative", "cgls", "sirt"] = "iterative",
    callback: Callable[[Iteration], bool | None] | None = None,
    *,
    flat: ArrayLike | None = None,
    dark: ArrayLike | None = None,
    axis_column: Axis | None = None,
    roll_deg: Axis | None = None,
    **keywords: Unpack[IterativeKeywords],
) -> Any:
    """Reconstruction by a solver, for few views or few photons. Arrays are as for `fdk`.

    `callback` gets an `Iteration` after each pass, and ends the run early by returning False. With a grid that has both
    `size` and `voxel_mm`, the views may follow any trajectory.
    """
    if method not in ("iterative", "cgls", "sirt"):
        raise InputError(f"method must be iterative, cgls or sirt, not {method!r}")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback cannot be of the type {type(callback).__name__}")
    report = None if callback is None else reporting_to(callback)
    return _run(
        projections,
        _with_axis(geometry, axis_column, roll_deg),
        grid or Grid(),
        checked("iterative", keywords),
        flat,
        dark,
        method=method,
        callback=report,
    )


@takes_keys
def backproject(
    projections: Any,
    geometry: Geometry,
    grid: Grid | None = None,
    **keywords: Unpack[BackprojectKeywords],
) -> Any:
    """For each voxel, the plain sum over the views of the pixel value that it falls on: no filter, weight or mask.

    With a grid that has both `size` and `voxel_mm`, the views may follow any trajectory. Arrays are as for `fdk`.
    """
    plain = {"filter": "none", "mask": False, "truncation": "none"}
    return _run(projections, geometry, grid or Grid(), checked("backproject", keywords) | plain, sum_views=True)
