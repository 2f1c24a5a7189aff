"""Fast, quantitative CT reconstruction: filtered back-projection, solvers, and the X-ray transform."""

from ._arrays import backproject, fdk, iterative
from ._files import reconstruct
from ._geometry import CircularGeometry, Geometry, Grid, VectorGeometry, cone, from_astra, parallel
from ._iteration import Iteration
from ._native import InputError, MachineError
from ._native import version as __version__
from ._transform import XrayTransform

__all__ = [
    "CircularGeometry",
    "Geometry",
    "Grid",
    "InputError",
    "Iteration",
    "MachineError",
    "VectorGeometry",
    "XrayTransform",
    "__version__",
    "backproject",
    "cone",
    "fdk",
    "from_astra",
    "iterative",
    "parallel",
    "reconstruct",
]
