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
from ._knowledge import Knowledge, denoising, volume_of, weights_of, without_rays
from ._libraries import dense_pixels, filled, host_floats, library_of, refuse_gradient
from ._native import InputError
from ._planes import for_sinogram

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
    refuse_gradient(frames)
    stack = host_floats(filled(frames, np.nan))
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


def _pixels(projections: Any) -> Any:
    if not hasattr(projections, "__dlpack__") and not hasattr(projections, "__array__"):
        raise TypeError(f"projections must be a NumPy, PyTorch, CuPy or h5py array, not {type(projections).__name__}")
    refuse_gradient(projections, "detach it, or use tomonest.torch")
    pixels = dense_pixels(projections)
    if len(shape := tuple(pixels.shape)) not in (2, 3):
        raise InputError(f"projections must have the shape (views, rows, columns) or (views, columns), not {shape}")
    return pixels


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
    known: Knowledge | None = None,
) -> Any:
    """`projections` come from `_pixels`."""
    if not isinstance(geometry, Geometry) or not isinstance(grid, Grid):
        raise TypeError("geometry comes from cone, parallel, from_astra or VectorGeometry, and grid is a Grid")
    shape = tuple(projections.shape)
    if grid.is_plane and len(shape) != 2:
        raise InputError(f"a grid of two axes takes one sinogram, (views, columns), not {shape}; Fbp takes batches")
    if len(shape) == 2:
        projections = projections[:, None]
        geometry, grid = for_sinogram(geometry, grid)
    if isinstance(geometry, VectorGeometry) and geometry.detector not in (None, tuple(projections.shape[1:])):
        raise ValueError(
            f"projections must have the shape (views, rows, columns), with {geometry.detector} for the last two, not "
            f"{tuple(projections.shape)}; ASTRA's own order is (rows, views, columns)"
        )
    if keywords.get("device") == []:
        keywords["device"] = "cuda"
    flats, darks = _frames("flat", flat, shape[1:]), _frames("dark", dark, shape[1:])
    keys = to_json(keywords)
    volume = _native.run(_KEPT, projections, geometry, grid, keys, flats, darks, sum_views, method, callback, known)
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
    return _run(_pixels(projections), geometry, grid or Grid(), checked("fdk", keywords), flat, dark)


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
    start: Any = None,
    support: Any = None,
    weights: Any = "equal",
    prior: Callable[[Any], Any] | None = None,
    **keywords: Unpack[IterativeKeywords],
) -> Any:
    """Reconstruction by a solver, for few views or few photons. Arrays are as for `fdk`.

    `callback` gets an `Iteration` after each pass, and ends the run early by returning False. With a grid that has both
    `size` and `voxel_mm`, the views may follow any trajectory.

    `start` and `support` have the result's shape, or that of one slice. `support` is 0 where nothing can be, or "auto".
    `weights` is "equal", "counts", or an array like the projections. `prior` stands in for the penalty: after each
    pass it gets the volume, as the result would be, and returns a denoised one.
    """
    if method not in ("iterative", "cgls", "sirt"):
        raise InputError(f"method must be iterative, cgls or sirt, not {method!r}")
    for name, function in (("callback", callback), ("prior", prior)):
        if function is not None and not callable(function):
            raise TypeError(f"{name} cannot be of the type {type(function).__name__}")
    mask = np.ma.getmaskarray(projections) if np.ma.is_masked(projections) else None
    projections, keys = _pixels(projections), checked("iterative", keywords)
    carves_hull = isinstance(support, str) and support == "auto"
    if isinstance(weights, str):
        keys["weights"], weights = weights, None
    by_ray = weights_of(weights, mask, tuple(projections.shape))
    if by_ray is not None and not by_ray.all():
        projections = without_rays(projections, by_ray == 0)
    known = Knowledge(
        volume_of("start", start),
        None if carves_hull else volume_of("support", support),
        carves_hull,
        None if by_ray is None else by_ray.reshape(len(by_ray), -1, by_ray.shape[-1]),
        None if prior is None else denoising(prior, projections, len(projections.shape) == 2),
    )
    return _run(
        projections,
        _with_axis(geometry, axis_column, roll_deg),
        grid or Grid(),
        keys,
        flat,
        dark,
        method=method,
        callback=None if callback is None else reporting_to(callback),
        known=known if any(part is not None for part in (start, support, by_ray, prior)) else None,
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
    keys = checked("backproject", keywords) | plain
    return _run(_pixels(projections), geometry, grid or Grid(), keys, sum_views=True)
