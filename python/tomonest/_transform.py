"""The X-ray transform as a linear operator on arrays."""

from __future__ import annotations

import copy
import itertools
import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._geometry import Axis, CircularGeometry, Geometry, Grid, VectorGeometry
from ._keys import checked, takes_keys, to_json
from ._libraries import HOST, dense_floats, empty_beside, library_of, place_of
from ._native import InputError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keyword_types import XrayTransformKeywords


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
        across, up = to_detector * math.tan(math.asin(across / to_axis)), to_detector * up / (to_axis - across)

    def pixels(reach: float, centre: Axis | None) -> int:
        if isinstance(centre, str):
            raise InputError("there are no projections to align, so axis_column cannot be auto")
        return math.ceil(2 * reach if centre is None else centre + 0.5 + reach)

    width, height = geometry.pixel_mm
    return pixels(up / height, geometry.central_row), pixels(across / width, geometry.axis_column)


def _detector_of(geometry: Geometry, grid: Grid, given: tuple[int, int] | None) -> tuple[int, int]:
    stated = geometry.detector if isinstance(geometry, VectorGeometry) else None
    if given is not None and stated is not None and tuple(given) != tuple(stated):
        raise InputError(f"detector is {given}, but the geometry's is {stated}")
    known = stated if given is None else given
    if known is not None:
        rows, columns = known
        return operator.index(rows), operator.index(columns)
    if isinstance(geometry, VectorGeometry):
        raise InputError("vectors do not tell the detector's size; give detector=(rows, columns)")
    return _covering_detector(geometry, grid)


class XrayTransform:
    """The line integrals through a volume: `A(x)` projects it, and `A.T(y)` is the adjoint.

    `domain` is the shape of what it takes, and `range` of what it gives: (z, y, x) and (views, rows, columns). Arrays
    are NumPy's, PyTorch's or CuPy's, and may have more axes in front. On a GPU the work is queued behind the
    library's current stream.
    """

    @takes_keys
    def __init__(
        self,
        geometry: Geometry,
        grid: Grid | None = None,
        detector: tuple[int, int] | None = None,
        **keywords: Unpack[XrayTransformKeywords],
    ) -> None:
        """`detector` is (rows, columns); by default the geometry's, or else one that sees all of the grid.

        The keywords are a config's keys. The two directions are transposes: with `sampling="strips"`, to within 1e-3.
        """
        if not isinstance(geometry, Geometry) or not isinstance(grid, Grid | None):
            raise TypeError("geometry comes from cone, parallel, from_astra or VectorGeometry, and grid is a Grid")
        self._detector = _detector_of(geometry, grid or Grid(), detector)
        self._keywords = checked("XrayTransform", keywords)
        # One for each place that arrays have come from. The transpose shares them.
        self._natives: dict[int, _native.Transform] = {}
        self._adjoint = False
        self.geometry = copy.deepcopy(geometry)
        self.grid = (grid or Grid()).resolved(geometry, *self._detector)
        views = len(geometry.vectors if isinstance(geometry, VectorGeometry) else geometry.angles_deg)
        self.domain: tuple[int, ...] = tuple(reversed(self.grid.size or ()))
        self.range: tuple[int, ...] = (views, *self._detector)
        # This checks the geometry, and starts no GPU.
        _native.Transform(self.geometry, self.grid, *self._detector, to_json({"device": "cpu"}))

    @property
    def T(self) -> XrayTransform:
        transpose = copy.copy(self)
        transpose._adjoint = not self._adjoint
        transpose.domain, transpose.range = self.range, self.domain
        return transpose

    def __call__(self, x: Any, out: Any = None) -> Any:
        """The result is float32, in the library and on the device of `x`. `out` must be C-contiguous float32."""
        library = library_of(x)
        if getattr(x, "requires_grad", False) and library.is_grad_enabled():
            raise TypeError("this call records no gradient; use tomonest.torch.project or .adjoint, or x.detach()")
        x = dense_floats(x)
        if tuple(x.shape[-3:]) != self.domain:
            axes = "(views, rows, columns)" if self._adjoint else "(z, y, x)"
            raise InputError(f"the shape must end in {axes} = {self.domain}, but it is {tuple(x.shape)}")
        batch = tuple(x.shape[:-3])
        if out is None:
            out = empty_beside(x, batch + self.range)
        else:
            _check_out(out, x, batch + self.range)
        given = place_of(x)
        native = self._native_for(given.gpu)
        native.apply(self._adjoint, given.address, place_of(out).address, math.prod(batch), given.gpu, given.stream)
        return out

    def __repr__(self) -> str:
        return f"XrayTransform({self.domain} -> {self.range})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_natives": {}}

    def __copy__(self) -> XrayTransform:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def _native_for(self, gpu: int) -> _native.Transform:
        if gpu not in self._natives:
            keywords = self._keywords
            if gpu != HOST:
                if keywords.get("device", "auto") not in ("auto", "cuda", [gpu]):
                    raise InputError(f"the array is on GPU {gpu}, so that is the device; move it to use another")
                keywords = keywords | {"device": [gpu]}
            self._natives[gpu] = _native.Transform(self.geometry, self.grid, *self._detector, to_json(keywords))
        return self._natives[gpu]


def _check_out(out: Any, x: Any, shape: tuple[int, ...]) -> None:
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
