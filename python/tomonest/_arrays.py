"""Reconstruction from an array to an array, on the host or on a GPU."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._geometry import Geometry, Grid, VectorGeometry

Device = Literal["auto", "cpu", "cuda"] | Sequence[int]
Kernel = Literal["tiles", "blocks", "flat"]
Writes = Literal["partitioned", "atomic"]
Sampling = Literal["auto", "packed", "bilinear", "exact"]


@dataclass
class _Options:
    """What the native module reads."""

    device: str
    gpus: Sequence[int]
    kernel: str
    writes: str
    sampling: str
    filter: str = "none"
    cutoff: float = 1
    mask: bool = False
    redundancy: str = "auto"
    truncation: str = "none"
    flat: NDArray[np.float32] | None = None
    dark: NDArray[np.float32] | None = None
    white_level: float | None = None
    sum_views: bool = False


def _device(device: Device) -> tuple[str, Sequence[int]]:
    return (device, []) if isinstance(device, str) else ("cuda", device)


def _image(image: ArrayLike | None) -> NDArray[np.float32] | None:
    return None if image is None else np.ascontiguousarray(image, dtype=np.float32)


def _run(projections: Any, geometry: Geometry, grid: Grid, options: _Options) -> Any:
    if not hasattr(projections, "__dlpack__"):
        raise TypeError(f"projections must be a NumPy, PyTorch or CuPy array, not {type(projections).__name__}")
    if not isinstance(geometry, Geometry) or not isinstance(grid, Grid):
        raise TypeError("geometry comes from cone, parallel, from_astra or VectorGeometry, and grid is a Grid")
    if isinstance(geometry, VectorGeometry) and geometry.detector not in (None, tuple(projections.shape[1:])):
        raise ValueError(
            f"projections must have the shape (views, rows, columns), with {geometry.detector} for the last two, not "
            f"{tuple(projections.shape)}; ASTRA's own order is (rows, views, columns)"
        )
    volume = _native.run(projections, geometry, grid, options)
    for kind in type(projections).__mro__:
        library = kind.__module__.partition(".")[0]
        if library in ("torch", "cupy"):
            return sys.modules[library].from_dlpack(volume)
    return volume


def fdk(
    projections: Any,
    geometry: Geometry,
    grid: Grid | None = None,
    *,
    filter: Literal["ramp", "shepp-logan", "cosine", "hamming", "hann", "none"] = "ramp",
    cutoff: float = 1,
    mask: bool = True,
    redundancy: Literal["auto", "full", "short", "offset"] = "auto",
    truncation: Literal["auto", "extend", "none"] = "auto",
    flat: ArrayLike | None = None,
    dark: ArrayLike | None = None,
    white_level: float | None = None,
    device: Device = "auto",
    kernel: Kernel = "tiles",
    writes: Writes = "partitioned",
    sampling: Sampling = "auto",
) -> Any:
    """Filtered back-projection of C-contiguous projections of the shape (views, rows, columns).

    They are line integrals, or counts if `flat` or `white_level` is given. The result is float32 in 1/mm, of the shape
    (z, y, x), in the same library and on the same device as the projections. The keywords are a config's keys.
    """
    options = _Options(
        *_device(device),
        kernel,
        writes,
        sampling,
        filter=filter,
        cutoff=cutoff,
        mask=mask,
        redundancy=redundancy,
        truncation=truncation,
        flat=_image(flat),
        dark=_image(dark),
        white_level=white_level,
    )
    return _run(projections, geometry, grid or Grid(), options)


def backproject(
    projections: Any,
    geometry: Geometry,
    grid: Grid | None = None,
    *,
    device: Device = "auto",
    kernel: Kernel = "tiles",
    writes: Writes = "partitioned",
    sampling: Sampling = "auto",
) -> Any:
    """For each voxel, the plain sum over the views of the pixel value that it falls on: no filter, weight or mask.

    With a grid that has both `size` and `voxel_mm`, the views may follow any trajectory. Arrays are as for `fdk`.
    """
    options = _Options(*_device(device), kernel, writes, sampling, sum_views=True)
    return _run(projections, geometry, grid or Grid(), options)
