"""Volumes in files."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._geometry import Grid
from ._libraries import host_floats
from ._native import InputError

AxisIndex = int | slice | Sequence[int]
Region = AxisIndex | EllipsisType | tuple[AxisIndex | EllipsisType, ...]


def read_part(image: _native.Image, shape: tuple[int, int, int], region: Region) -> NDArray[np.float32]:
    """Each index chooses along its own axis, also where several are lists."""
    given = list(region) if isinstance(region, tuple) else [region]
    gap = next((place for place, index in enumerate(given) if index is ...), len(given))
    before, after = given[:gap], given[gap + 1 :]
    if len(before) + len(after) > 3:
        raise IndexError("there are only three axes")
    indices: list[Any] = [*before, *[slice(None)] * (3 - len(before) - len(after)), *after]
    wanted = [np.arange(side)[index] for side, index in zip(shape, indices, strict=True)]
    result_shape = [side for along in wanted for side in along.shape]
    if 0 in result_shape:
        return np.empty(result_shape, np.float32)
    picks = [np.unique(along) for along in wanted]
    part = image.read([along.tolist() for along in reversed(picks)])
    for axis, (along, picked) in enumerate(zip(wanted, picks, strict=True)):
        if not np.array_equal(along.ravel(), picked):
            part = part.take(np.searchsorted(picked, along.ravel()), axis)
    return part.reshape(result_shape)


class VolumeFile:
    """A volume that stays in its file. Index it like an array of (z, y, x), and only that part is read."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._image = _native.open_volume(path)
        about = json.loads(self._image.describe())
        self.shape: tuple[int, int, int] = tuple(about["size"][::-1])
        #: None if the file states no voxel size, or if its axes are not x, y and z.
        self.grid = None if about["grid"] is None else Grid(**about["grid"])
        self.unit: str = about["unit"]

    def __getitem__(self, region: Region) -> NDArray[np.float32]:
        return read_part(self._image, self.shape, region)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[...], dtype)

    def __repr__(self) -> str:
        return f"VolumeFile(shape={self.shape}, unit={self.unit!r})"


def open_volume(path: str | os.PathLike[str]) -> VolumeFile:
    """Reads only the header of a volume, or of a pattern or a folder of slices."""
    return VolumeFile(path)


def read_volume(path: str | os.PathLike[str], region: Region = ...) -> NDArray[np.float32]:
    """A volume's values, (z, y, x), with its stored scale applied. `region` is a part, as in `np.s_[10:20]`."""
    return VolumeFile(path)[region]


def write_volume(
    path: str | os.PathLike[str],
    volume: Any,
    grid: Grid | None = None,
    *,
    type: DTypeLike | None = None,
    range: Sequence[float] | None = None,
    water_per_mm: float | None = None,
    unit: str | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Saves an array of (z, y, x) or (y, x) as `tomonest convert` would, and returns the same report.

    Without a grid that has `voxel_mm`, lengths count pixels. `unit` is that of the values: "1/mm", "1/pixel", "HU" or
    "" for none. By default it is the first or the second, as the lengths are.
    """
    voxels = host_floats(volume)
    if voxels.ndim not in (2, 3):
        raise InputError(f"the volume must have the shape (z, y, x) or (y, x), not {voxels.shape}")
    voxels = voxels[None] if voxels.ndim == 2 else voxels
    grid = grid or Grid()
    grid = grid.one_slice() if grid.is_plane else grid
    if grid.size not in (None, voxels.shape[::-1]):
        raise InputError(
            f"the grid's size is {grid.size}, so the volume's shape must be the reverse, not {voxels.shape}"
        )
    if unit is None:
        unit = "1/pixel" if grid.voxel_mm is None else "1/mm"
    if unit not in ("1/mm", "1/pixel", "HU", "") or (unit == "1/pixel" and grid.voxel_mm is not None):
        raise InputError(f'unit must be "1/mm", "HU", "", or with no voxel_mm "1/pixel", not {unit!r}')
    if range is not None and not (len(range) == 2 and np.isfinite(range).all() and range[0] < range[1]):
        raise InputError(f"range must be (low, high), not {range}")
    if water_per_mm is not None and not 0 < water_per_mm < np.inf:
        raise InputError("water_per_mm must be positive")
    name = None if type is None else np.dtype(type).name
    ends = None if range is None else [float(end) for end in range]
    report: dict[str, Any] = json.loads(_native.write_volume(path, voxels, grid, unit, name, ends, water_per_mm, force))
    return report
