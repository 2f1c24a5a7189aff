"""What NumPy, PyTorch and CuPy each call the few things that tomonest needs of an array."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from ._native import InputError

HOST = -1


class Place(NamedTuple):
    address: int
    gpu: int = HOST
    # The stream on which the library queues work for that GPU now.
    stream: int = 0


def library_of(array: Any) -> Any:
    """The module `torch`, `cupy` or, for any other array, `numpy`."""
    for kind in type(array).__mro__:
        name = kind.__module__.partition(".")[0]
        if name in ("torch", "cupy"):
            return sys.modules[name]
    return np


def dense_floats(array: Any) -> Any:
    """The array itself if it is C-contiguous float32, or else a copy that is."""
    library = library_of(array)
    if library.__name__ == "torch":
        if array.is_complex():
            raise TypeError("the array must be real")
        return array.to(library.float32).resolve_neg().contiguous()
    if library.asarray(array).dtype.kind not in "buif":
        raise TypeError(f"expected a NumPy, PyTorch or CuPy array of real numbers, not {type(array).__name__}")
    return library.require(library.asarray(array), library.float32, "C")


def empty_beside(array: Any, shape: tuple[int, ...]) -> Any:
    """Floats in the same library, and on the same device."""
    library = library_of(array)
    if library.__name__ == "torch":
        return array.new_empty(shape)
    if library is np:
        return np.empty(shape, np.float32)
    with array.device:
        return library.empty(shape, library.float32)


def place_of(array: Any) -> Place:
    library = library_of(array)
    if library is np:
        return Place(array.ctypes.data)
    if library.__name__ == "cupy":
        with array.device:
            return Place(array.data.ptr, array.device.id, library.cuda.get_current_stream().ptr)
    if array.device.type == "cpu":
        return Place(array.data_ptr())
    if array.device.type != "cuda":
        raise InputError(f"the tensor must be on the host or on a CUDA device, not on {array.device}")
    return Place(array.data_ptr(), array.device.index, library.cuda.current_stream(array.device).cuda_stream)
