"""The X-ray transform and filtered back-projection, as linear operators on arrays."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ._detectors import detector_of
from ._engine import Engine
from ._geometry import DetectorSize, Geometry, Grid, as_vectors
from ._keys import checked, takes_keys
from ._libraries import dense_floats, library_of, place_of, refuse_gradient
from ._native import InputError
from ._operator import Operator
from ._planes import for_sinogram

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keyword_types import FbpKeywords, XrayTransformKeywords

Own = TypeVar("Own", bound="ScanOperator")


class ScanOperator(Operator):
    """Between volumes, (z, y, x), and views, (views, rows, columns); on a plane, (y, x) and (views, columns)."""

    def __init__(
        self, geometry: Geometry, grid: Grid | None, detector: DetectorSize | None, is_fbp: bool, keys: dict[str, Any]
    ) -> None:
        if not isinstance(geometry, Geometry) or not isinstance(grid, Grid | None):
            raise TypeError("geometry comes from cone, parallel, from_astra or VectorGeometry, and grid is a Grid")
        self.geometry = copy.deepcopy(geometry)
        grid = grid or Grid()
        is_plane = grid.is_plane
        if is_plane:
            geometry, grid = for_sinogram(geometry, grid)
        size = detector_of(geometry, grid, detector, is_plane)
        grid = grid.resolved(geometry, *size, redundancy=keys.get("redundancy", "auto"))
        self.grid = Grid(grid.size and grid.size[:2], grid.voxel_mm, grid.center_mm) if is_plane else grid
        self._use(Engine(as_vectors(geometry, size), grid, is_plane, is_fbp, keys), to_views=not is_fbp)
        self._engine.check()

    def _use(self, engine: Engine, to_views: bool) -> None:
        self._engine, self._to_views = engine, to_views
        self.domain = engine.volume_shape if to_views else engine.views_shape
        self.range = engine.views_shape if to_views else engine.volume_shape

    def _twin(self: Own, geometry: Geometry, engine: Engine, to_views: bool) -> Own:
        twin = object.__new__(type(self))
        twin.geometry, twin.grid = geometry, self.grid
        twin._use(engine, to_views)
        return twin

    @property
    def T(self: Own) -> Own:
        return self._twin(self.geometry, self._engine, not self._to_views)

    def __getitem__(self: Own, views: Any) -> Own:
        """The operator of some views: a slice, a list of their numbers, or a mask."""
        own = self._engine
        if isinstance(views, tuple):
            raise TypeError("an operator takes one index, which chooses among the views")
        picked = np.arange(own.views_shape[0])[views.tolist() if hasattr(views, "tolist") else views].ravel()
        if picked.size == 0:
            raise InputError("no view is left")
        geometry = own.geometry.with_vectors(own.geometry.vectors[picked])
        engine = Engine(geometry, own.grid, own.is_plane, own.is_fbp, own.keywords)
        engine.check()
        return self._twin(copy.deepcopy(geometry), engine, self._to_views)

    def __call__(self, x: Any, out: Any = None) -> Any:
        refuse_gradient(x, "use tomonest.torch, or detach it")
        x = dense_floats(x)
        shape = self._engine.shape_of_result(x.shape, self._to_views)
        if out is not None:
            _check_out(out, x, shape)
            if (torch := library_of(out)).__name__ == "torch" and not out.is_inference():
                # A graph that has saved its old values must see that they are gone.
                torch.autograd.graph.increment_version(out)
        return self._engine.apply(x, self._to_views, out)


class XrayTransform(ScanOperator):
    """The line integrals through a volume or an image: `A(x)` projects it, and `A.T(y)` is the adjoint."""

    @takes_keys
    def __init__(
        self,
        geometry: Geometry,
        grid: Grid | None = None,
        detector: DetectorSize | None = None,
        **keywords: Unpack[XrayTransformKeywords],
    ) -> None:
        """`detector` is (rows, columns), or a plane's columns; by default the geometry's, or one that sees the grid.

        The keywords are a config's keys. The two directions are transposes: with `sampling="strips"`, to within 1e-3.
        """
        super().__init__(geometry, grid, detector, False, checked("XrayTransform", keywords))


class Fbp(ScanOperator):
    """The linear part of `fdk`: `F(y)` reconstructs line integrals, and `F.T(x)` is the transpose of that."""

    @takes_keys
    def __init__(
        self,
        geometry: Geometry,
        grid: Grid | None = None,
        detector: DetectorSize | None = None,
        **keywords: Unpack[FbpKeywords],
    ) -> None:
        """The arguments are as for `XrayTransform`. It is `fdk` with `truncation="none"` and `sampling="exact"`."""
        super().__init__(geometry, grid, detector, True, checked("Fbp", keywords))


def _check_out(out: Any, x: Any, shape: tuple[int, ...]) -> None:
    refuse_gradient(out)
    if library_of(out) is not library_of(x) or dense_floats(out) is not out:
        raise TypeError("out must be a C-contiguous float32 array of the same library as the input")
    if tuple(out.shape) != shape:
        raise InputError(f"out must have the shape {shape}, not {tuple(out.shape)}")
    given, wanted = place_of(x), place_of(out)
    if given.gpu != wanted.gpu:
        raise InputError("out must be on the same device as the input")
    if isinstance(out, np.ndarray) and not out.flags.writeable:
        raise InputError("out is read-only")
    if given.address < wanted.address + out.nbytes and wanted.address < given.address + x.nbytes:
        raise InputError("out must not overlap the input")
