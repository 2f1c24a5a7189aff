"""Fast, quantitative CT reconstruction: filtered back-projection, solvers, and the X-ray transform."""

from ._arrays import backproject, fdk, iterative
from ._foreign import from_astra, from_rtk
from ._geometry import CircularGeometry, Geometry, Grid, VectorGeometry, cone, parallel
from ._iteration import Iteration
from ._native import InputError, MachineError
from ._native import version as __version__
from ._operator import Operator
from ._scans import Scan, align, load, preview, reconstruct
from ._transform import Fbp, XrayTransform
from ._volumes import VolumeFile, open_volume, read_volume, write_volume

__all__ = [
    "CircularGeometry",
    "Fbp",
    "Geometry",
    "Grid",
    "InputError",
    "Iteration",
    "MachineError",
    "Operator",
    "Scan",
    "VectorGeometry",
    "VolumeFile",
    "XrayTransform",
    "__version__",
    "align",
    "backproject",
    "cone",
    "fdk",
    "from_astra",
    "from_rtk",
    "iterative",
    "load",
    "open_volume",
    "parallel",
    "preview",
    "read_volume",
    "reconstruct",
    "write_volume",
]
