"""Descriptions of scans and grids. The library checks and uses them; docs/geometry.md has the frame."""

from __future__ import annotations

import json
import operator
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._libraries import refuse_gradient, unmasked

Beam = Literal["cone", "parallel"]
Detector = Literal["flat", "cylinder"]
#: "auto" is found in the projections by `fdk` and `iterative`.
Axis = float | Literal["auto"]
#: (rows, columns), or the columns of a single row.
DetectorSize = int | tuple[int, int]


def rows_and_columns(detector: DetectorSize) -> tuple[int, int]:
    sides = np.ravel(detector).tolist()
    if len(sides) not in (1, 2):
        raise ValueError(f"detector must be (rows, columns), or the columns of a single row, not {detector}")
    return 1 if len(sides) == 1 else operator.index(sides[0]), operator.index(sides[-1])


def floats(name: str, values: ArrayLike, count: int | None = None) -> tuple[float, ...]:
    """With a count, one number stands for all."""
    array = np.asarray(unmasked(values), dtype=np.float64)
    if count is not None and array.ndim == 0:
        array = np.full(count, array)
    if array.ndim != 1 or count not in (None, len(array)):
        raise ValueError(f"{name} must be {f'one number or {count}' if count else 'a list of'} numbers")
    return tuple(array.tolist())


def _shifts(values: ArrayLike | None) -> tuple[tuple[float, ...], ...]:
    array = np.asarray(np.empty((0, 2)) if values is None else unmasked(values), dtype=np.float64)
    if array.ndim != 2 or array.shape[1] not in (2, 7):
        raise ValueError(f"shifts must have the shape (views, 2) or (views, 7), not {array.shape}")
    return tuple(map(tuple, array.tolist()))


def _short(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_short, value))})" if len(value) <= 3 else f"<{len(value)} of them>"
    return f"{value:g}" if isinstance(value, float) else repr(value)


@dataclass(frozen=True, repr=False)
class CircularGeometry:
    """A scan that turns about z, with the keys of a config. `cone` and `parallel` make one."""

    beam: Beam
    angles_deg: tuple[float, ...]
    pixel_mm: tuple[float, ...]
    source_to_axis_mm: float
    source_to_detector_mm: float
    axis_column: Axis | None
    central_row: float | None
    roll_deg: Axis
    helix_mm_per_turn: float = 0
    tilt_deg: float = 0
    shifts: tuple[tuple[float, ...], ...] = ()
    detector: Detector = "flat"
    height_mm: float = 0
    #: How far each view's source has risen from `height_mm`. If there are any, they take the helix's place.
    rises_mm: tuple[float, ...] = ()
    detector_slant_deg: float = 0
    detector_tilt_deg: float = 0

    def __post_init__(self) -> None:
        for value in vars(self).values():
            refuse_gradient(value, "give tomonest.torch.project the vectors, or detach it")

    def to_vectors(self, detector: DetectorSize) -> NDArray[np.float64]:
        """The twelve numbers of each view, as `VectorGeometry` takes them, for a detector of this size."""
        return as_vectors(self, detector).vectors

    def __repr__(self) -> str:
        parts = [self.beam, f"{len(self.angles_deg)} views"]
        if self.angles_deg:
            parts[1] += f" from {self.angles_deg[0]:g} to {self.angles_deg[-1]:g} degrees"
        for field in fields(self)[2:]:
            value = getattr(self, field.name)
            if value != field.default and (value or (value == 0 and field.name in ("axis_column", "central_row"))):
                parts.append(f"{field.name}={_short(value)}")
        return f"CircularGeometry({', '.join(parts)})"


class VectorGeometry:
    """ASTRA's twelve numbers a view: source (or ray direction), detector centre, column step, row step."""

    radius_mm: float | None = None

    def __init__(
        self,
        vectors: ArrayLike,
        beam: Beam = "cone",
        detector: DetectorSize | None = None,
        *,
        curved: bool = False,
        radius_mm: float | None = None,
    ) -> None:
        """If `detector` is given, the projections must have that size.

        A `curved` one is a cylinder. By default its radius is its distance from the source in the first view.
        """
        self.vectors: NDArray[np.float64] = np.asarray(unmasked(vectors), dtype=np.float64).copy()
        if self.vectors.ndim != 2 or self.vectors.shape[1] != 12:
            raise ValueError(f"vectors must have the shape (views, 12), not {self.vectors.shape}")
        self.beam = beam
        self.detector = None if detector is None else rows_and_columns(detector)
        self.curved = curved or radius_mm is not None
        self.radius_mm = radius_mm

    def to_vectors(self, detector: DetectorSize | None = None) -> NDArray[np.float64]:
        """A copy of `vectors`, which hold for a detector of any size."""
        return self.vectors.copy()

    def with_vectors(self, vectors: ArrayLike) -> VectorGeometry:
        """The same beam and detector, in other views."""
        return VectorGeometry(vectors, self.beam, self.detector, curved=self.curved, radius_mm=self.radius_mm)

    def __repr__(self) -> str:
        return f"VectorGeometry({self.beam}, {len(self.vectors)} views, detector={self.detector}, curved={self.curved})"


Geometry = CircularGeometry | VectorGeometry


def as_vectors(geometry: Geometry, detector: DetectorSize) -> VectorGeometry:
    """With the detector's size, and the radius of a curved one."""
    return VectorGeometry(**json.loads(_native.vectors_of(geometry, *rows_and_columns(detector))))


def cone(
    angles_deg: ArrayLike,
    *,
    source_to_axis_mm: float,
    source_to_detector_mm: float,
    pixel_mm: float | Sequence[float],
    axis_column: Axis | None = None,
    central_row: float | None = None,
    roll_deg: Axis = 0,
    helix_mm_per_turn: float = 0,
    tilt_deg: float = 0,
    shifts: ArrayLike | None = None,
    detector: Detector = "flat",
    detector_slant_deg: float = 0,
    detector_tilt_deg: float = 0,
) -> CircularGeometry:
    """A cone-beam scan. The axis and the central row default to the detector's middle."""
    angles, pixel = floats("angles_deg", angles_deg), floats("pixel_mm", pixel_mm, 2)
    return CircularGeometry(
        "cone",
        angles,
        pixel,
        source_to_axis_mm,
        source_to_detector_mm,
        axis_column,
        central_row,
        roll_deg,
        helix_mm_per_turn,
        tilt_deg,
        _shifts(shifts),
        detector,
        detector_slant_deg=detector_slant_deg,
        detector_tilt_deg=detector_tilt_deg,
    )


def parallel(
    angles_deg: ArrayLike,
    *,
    pixel_mm: float | Sequence[float] = 1,
    axis_column: Axis | None = None,
    central_row: float | None = None,
    roll_deg: Axis = 0,
    helix_mm_per_turn: float = 0,
    tilt_deg: float = 0,
    shifts: ArrayLike | None = None,
) -> CircularGeometry:
    """A parallel-beam scan."""
    angles, pixel = floats("angles_deg", angles_deg), floats("pixel_mm", pixel_mm, 2)
    return CircularGeometry(
        "parallel",
        angles,
        pixel,
        0,
        0,
        axis_column,
        central_row,
        roll_deg,
        helix_mm_per_turn,
        tilt_deg,
        _shifts(shifts),
    )


class Grid:
    """The voxels, in x, y, z order. By default: the field of view, one pixel at the axis, centred on the origin.

    With two sizes it is a plane, which lies where the rays do. Its `voxel_mm` and `center_mm` may have two numbers.
    """

    def __init__(
        self,
        size: Sequence[int] | None = None,
        voxel_mm: float | Sequence[float] | None = None,
        center_mm: Sequence[float] = (0, 0, 0),
    ) -> None:
        self.size = None if size is None else tuple(size)
        if self.size is not None and len(self.size) not in (2, 3):
            raise TypeError(f"size must be (x, y, z), or (x, y) for a plane, not {self.size}")
        if self.is_plane and voxel_mm is not None and np.size(voxel_mm) == 2:
            voxel_mm = np.resize(voxel_mm, 3).tolist()
        if self.is_plane and np.shape(center_mm) == (2,):
            center_mm = (*center_mm, 0)
        self.voxel_mm = None if voxel_mm is None else floats("voxel_mm", voxel_mm, 3)
        self.center_mm = floats("center_mm", center_mm, 3)

    @property
    def is_plane(self) -> bool:
        return self.size is not None and len(self.size) == 2

    def one_slice(self, z_mm: float | None = None) -> Grid:
        """A grid of three axes with the same voxels across, by default at the same height."""
        x, y, z = self.center_mm
        return Grid(self.size and (*self.size[:2], 1), self.voxel_mm, (x, y, z if z_mm is None else z_mm))

    def resolved(self, geometry: Geometry, rows: int, columns: int, *, redundancy: str = "auto") -> Grid:
        """With the defaults filled in as `fdk` fills them, for projections of rows x columns."""
        wanted = self.one_slice() if self.is_plane else self
        found = json.loads(_native.grid_for(geometry, wanted, rows, columns, redundancy))
        return Grid(**found | {"size": self.size or found["size"]})

    def __repr__(self) -> str:
        return f"Grid(size={self.size}, voxel_mm={_short(self.voxel_mm)}, center_mm={_short(self.center_mm)})"
