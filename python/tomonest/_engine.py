"""What an operator and its transpose share: the scan, the grid, and the library's buffers for each device."""

from __future__ import annotations

import atexit
import math
import uuid
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._geometry import Grid, VectorGeometry
from ._keys import to_json
from ._libraries import HOST, Place, empty_beside, place_of
from ._native import InputError
from ._planes import require_level

# PyTorch's graphs hold no objects, so they name an engine by its key.
_ENGINES: weakref.WeakValueDictionary[str, Engine] = weakref.WeakValueDictionary()


def engine_named(key: str) -> Engine:
    engine = _ENGINES.get(key)
    if engine is None:
        raise RuntimeError("the operator that this graph was made with is gone; keep it for as long as the graph")
    return engine


@atexit.register
def _release_buffers() -> None:
    """They must end before CUDA does, even if a graph still holds their engine."""
    for engine in list(_ENGINES.values()):
        engine.natives.clear()


class Engine:
    """Its arrays are C-contiguous float32, and have the right shapes."""

    def __init__(
        self, geometry: VectorGeometry, grid: Grid, is_plane: bool, is_fbp: bool, keywords: dict[str, Any]
    ) -> None:
        """The geometry has its detector's size. The grid is stated in full, and has three axes."""
        assert geometry.detector and grid.size
        if is_plane:
            require_level(geometry, grid)
        self.geometry, self.grid, self.keywords = geometry, grid, keywords
        self.is_plane, self.is_fbp = is_plane, is_fbp
        self.detector = geometry.detector
        self.volume_shape = tuple(reversed(grid.size))[is_plane:]
        self.views_shape = (len(geometry.vectors), *self.detector[is_plane:])
        self.natives: dict[int, _native.Transform] = {}
        self._last_moved: Engine | None = None
        self.key = uuid.uuid4().hex
        _ENGINES[self.key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.geometry, self.grid, self.is_plane, self.is_fbp, self.keywords)

    def check(self) -> None:
        """Raises what a first call would say of the scan and the grid. It starts no GPU."""
        quiet = {name: value for name, value in self.keywords.items() if name != "kernel"} | {"device": "cpu"}
        self._make(quiet)
        self._make(quiet | {"sampling": "auto", "host_memory": "auto"}).prepare()

    def moved(self, vectors: NDArray[np.float64]) -> Engine:
        """The same in other views. The last one is kept, because a backward pass asks for it again."""
        moved = self._last_moved
        if moved is None or not np.array_equal(moved.geometry.vectors, vectors):
            moved = Engine(self.geometry.with_vectors(vectors), self.grid, self.is_plane, self.is_fbp, self.keywords)
            self._last_moved = moved
        return moved

    def shape_of_result(self, shape: tuple[int, ...], to_views: bool) -> tuple[int, ...]:
        given, made = (self.volume_shape, self.views_shape) if to_views else (self.views_shape, self.volume_shape)
        if tuple(shape[-len(given) :]) != given:
            names = (("views", "rows", "columns"), ("z", "y", "x"), ("views", "columns"), ("y", "x"))
            axes = ", ".join(names[2 * self.is_plane + to_views])
            raise InputError(f"the shape must end in ({axes}) = {given}, but it is {tuple(shape)}")
        return (*shape[: -len(given)], *made)

    def apply(self, x: Any, to_views: bool, out: Any = None) -> Any:
        out = empty_beside(x, self.shape_of_result(x.shape, to_views)) if out is None else out
        given = place_of(x)
        self._native_for(given).apply(to_views, given.address, place_of(out).address, self._count(x), given.stream)
        return out

    def add_gradient(self, volumes: Any, weights: Any, gradient: Any) -> None:
        """That of the sum of `weights` times the projections, by the nine numbers of each view and column."""
        given, others = place_of(volumes), (place_of(weights).address, place_of(gradient).address)
        self._native_for(given).add_gradient(given.address, *others, self._count(volumes), given.stream)

    def project_change(self, volumes: Any, change: Any) -> Any:
        """How the projections change as those numbers do."""
        views = empty_beside(volumes, self.shape_of_result(volumes.shape, True))
        given, others = place_of(volumes), (place_of(change).address, place_of(views).address)
        self._native_for(given).project_change(given.address, *others, self._count(volumes), given.stream)
        return views

    def _count(self, batch: Any) -> int:
        return int(math.prod(batch.shape[: -len(self.volume_shape)]))

    def _make(self, keywords: dict[str, Any]) -> _native.Transform:
        return _native.Transform(
            self.geometry, self.grid, *self.detector, to_json(keywords), self.is_plane, self.is_fbp
        )

    def _native_for(self, place: Place) -> _native.Transform:
        if place.gpu not in self.natives:
            keywords = self.keywords
            if place.gpu != HOST:
                if keywords.get("device", "auto") not in ("auto", "cuda", [place.gpu]):
                    raise InputError(f"the array is on GPU {place.gpu}, so that is the device; move it to use another")
                keywords = keywords | {"device": [place.gpu]}
            self.natives[place.gpu] = self._make(keywords)
        return self.natives[place.gpu]
