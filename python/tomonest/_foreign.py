"""Geometries from other programs."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._geometry import Beam, DetectorSize, VectorGeometry, floats, rows_and_columns
from ._native import InputError

_ASTRA_VOLUMES: dict[str, Beam] = {"cone_vec": "cone", "parallel3d_vec": "parallel"}
_ASTRA_PLANES: dict[str, Beam] = {
    "fanflat": "cone",
    "fanflat_vec": "cone",
    "parallel": "parallel",
    "parallel_vec": "parallel",
}


def _astra_plane_vectors(geometry: Mapping[str, Any]) -> NDArray[np.float64]:
    """(views, 3, 2): the source or the rays' direction, the detector's centre, and its column step."""
    if geometry["type"].endswith("_vec"):
        vectors = np.array(geometry["Vectors"], np.float64)
        if vectors.ndim != 2 or vectors.shape[1] != 6:
            raise InputError(f"ASTRA's 2D vectors must have the shape (views, 6), not {vectors.shape}")
        return vectors.reshape(-1, 3, 2)
    angles = np.array(floats("ProjectionAngles", geometry["ProjectionAngles"]))
    along = np.stack([np.cos(angles), np.sin(angles)], 1)
    back = np.stack([np.sin(angles), -np.cos(angles)], 1)
    is_fan = geometry["type"] == "fanflat"
    source, detector = (geometry["DistanceOriginSource"], geometry["DistanceOriginDetector"]) if is_fan else (1, 0)
    return np.stack([source * back, -detector * back, geometry["DetectorWidth"] * along], 1)


def from_astra(geometry: Mapping[str, Any]) -> VectorGeometry:
    """From any of ASTRA's 2D dictionaries, or its `cone_vec` or `parallel3d_vec`, which `astra.geom_2vec` makes.

    ASTRA's 2D images have their highest y in row 0, so y is mirrored. The same array then gives the same sinogram.
    """
    kind = geometry["type"]
    if geometry.get("option") or geometry.get("options"):
        raise InputError("ASTRA's geometry has options, which would be lost; put them into its vectors")
    if kind in _ASTRA_VOLUMES:
        detector = int(geometry["DetectorRowCount"]), int(geometry["DetectorColCount"])
        return VectorGeometry(geometry["Vectors"], _ASTRA_VOLUMES[kind], detector)
    if kind not in _ASTRA_PLANES:
        known = [*_ASTRA_VOLUMES, *_ASTRA_PLANES]
        raise InputError(f"ASTRA's {kind!r} geometry is not one of {known}; see astra.geom_2vec")
    plane = _astra_plane_vectors(geometry)
    vectors = np.zeros((len(plane), 4, 3))
    vectors[:, :3, :2] = plane * (1, -1)
    vectors[:, 3, 2] = np.linalg.norm(plane[:, 2], axis=1)
    return VectorGeometry(vectors.reshape(-1, 12), _ASTRA_PLANES[kind], int(geometry["DetectorCount"]))


def from_rtk(
    path: str | os.PathLike[str],
    detector: DetectorSize | None = None,
    *,
    pixel_mm: float | Sequence[float] = 1,
    origin_mm: Sequence[float] | None = None,
) -> VectorGeometry:
    """From RTK's XML file. That says nothing of the pixels, so give their spacing and the first one's place, as the
    projections' header has them. Without `origin_mm`, the pixels lie evenly about RTK's (0, 0).
    """
    if origin_mm is not None and detector is None:
        raise InputError("origin_mm places the first pixel, so it needs detector=(rows, columns)")
    rows, columns = rows_and_columns(1 if detector is None else detector)
    width, height = floats("pixel_mm", pixel_mm, 2)
    centred = -width * (columns - 1) / 2, -height * (rows - 1) / 2
    first = centred if origin_mm is None else floats("origin_mm", origin_mm, 2)
    arguments = json.loads(_native.read_rtk(path, rows, columns, first, (width, height)))
    return VectorGeometry(**arguments | {"detector": detector})
