"""Reconstruction from an array to an array, on the host or on a GPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._geometry import Geometry, Grid, VectorGeometry
from ._iteration import Iteration, reporting_to
from ._keys import checked, takes_keys, to_json
from ._libraries import library_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keyword_types import BackprojectKeywords, FdkKeywords, IterativeKeywords


def _image(image: ArrayLike | None) -> NDArray[np.float32] | None:
    return None if image is None else np.ascontiguousarray(image, dtype=np.float32)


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
    if not hasattr(projections, "__dlpack__"):
        raise TypeError(f"projections must be a NumPy, PyTorch or CuPy array, not {type(projections).__name__}")
    if not isinstance(geometry, Geometry) or not isinstance(grid, Grid):
        raise TypeError("geometry comes from cone, parallel, from_astra or VectorGeometry, and grid is a Grid")
    if isinstance(geometry, VectorGeometry) and geometry.detector not in (None, tuple(projections.shape[1:])):
        raise ValueError(
            f"projections must have the shape (views, rows, columns), with {geometry.detector} for the last two, not "
            f"{tuple(projections.shape)}; ASTRA's own order is (rows, views, columns)"
        )
    if keywords.get("device") == []:
        keywords["device"] = "cuda"
    volume = _native.run(
        projections, geometry, grid, to_json(keywords), _image(flat), _image(dark), sum_views, method, callback
    )
    library = library_of(projections)
    return volume if library is np else library.from_dlpack(volume)


@takes_keys
def fdk(
    projections: Any,
    geometry: Geometry,
    grid: Grid | None = None,
    *,
    flat: ArrayLike | None = None,
    dark: ArrayLike | None = None,
    **keywords: Unpack[FdkKeywords],
) -> Any:
    """Filtered back-projection of C-contiguous projections of the shape (views, rows, columns).

    They are line integrals, or counts if `flat` or `white_level` is given. The result is float32 in 1/mm, of the shape
    (z, y, x), in the same library and on the same device as the projections. The keywords are a config's keys.
    `flat` is one image, or several of the shape (times, rows, columns) that are spread evenly over the scan.
    """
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
    **keywords: Unpack[IterativeKeywords],
) -> Any:
    """Reconstruction by a solver, for few views or few photons. Arrays are as for `fdk`.

    `callback` gets an `Iteration` after each pass, and ends the run early by returning False. With a grid that has both
    `size` and `voxel_mm`, the views may follow any trajectory.
    """
    if method not in ("iterative", "cgls", "sirt"):
        raise _native.InputError(f"method must be iterative, cgls or sirt, not {method!r}")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback cannot be of the type {type(callback).__name__}")
    report = None if callback is None else reporting_to(callback)
    return _run(
        projections,
        geometry,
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
