"""Fast, quantitative CT reconstruction: FDK for cone beam and FBP for parallel beam."""

from ._arrays import backproject, fdk
from ._files import reconstruct
from ._geometry import CircularGeometry, Geometry, Grid, VectorGeometry, cone, from_astra, parallel
from ._native import InputError, MachineError
from ._native import version as __version__

__all__ = [
    "CircularGeometry",
    "Geometry",
    "Grid",
    "InputError",
    "MachineError",
    "VectorGeometry",
    "__version__",
    "backproject",
    "cone",
    "fdk",
    "from_astra",
    "parallel",
    "reconstruct",
]
