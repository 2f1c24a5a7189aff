"""What NumPy, PyTorch and CuPy each call the few things that tomonest needs of an array."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._native import InputError

HOST = -1
DLPACK_HOST = 1
PIXEL_TYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64")


class Place(NamedTuple):
    address: int
    gpu: int = HOST
    # The stream on which the library queues work for that GPU now.
    stream: int | None = None


def library_of(array: Any) -> Any:
    """The module `torch`, `cupy` or, for any other array, `numpy`."""
    for kind in type(array).__mro__:
        name = kind.__module__.partition(".")[0]
        if name in ("torch", "cupy"):
            return sys.modules[name]
    return np


def refuse_gradient(array: Any, remedy: str = "detach it") -> None:
    """For a call that PyTorch cannot see into."""
    torch = library_of(array)
    if torch.__name__ != "torch":
        return
    has_tangent = torch.autograd.forward_ad.unpack_dual(array).tangent is not None
    if (array.requires_grad and torch.is_grad_enabled()) or has_tangent:
        raise TypeError(f"this call records no gradient, but a tensor wants one; {remedy}")
    tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if getattr(tracer, "get_proxy_mode", bool)() or getattr(torch.jit, "is_tracing", bool)():
        raise TypeError("a trace would miss this call; use tomonest.torch, or make the call outside it")


def _has_masked_values(array: Any) -> bool:
    return isinstance(array, list | tuple | np.ma.MaskedArray) and bool(np.ma.is_masked(np.ma.asarray(array)))


def unmasked(array: Any) -> Any:
    """For a call that has no use for a mask."""
    if type(array).__name__ == "MaskedTensor":
        raise TypeError("a MaskedTensor would lose its mask; fill it with to_tensor")
    if _has_masked_values(array):
        raise TypeError("the array has masked values, which this call cannot leave out; fill them first")
    return array


def filled(array: Any, value: float) -> Any:
    """The array itself, or if it is masked, a float32 copy that has `value` there."""
    if _has_masked_values(array):
        masked = np.ma.asarray(array)
        return np.where(masked.mask, np.float32(value), dense_floats(masked.data))
    return unmasked(array)


def dense_floats(array: Any) -> Any:
    """The array itself if it is C-contiguous float32, or else a copy that is."""
    library = library_of(unmasked(array))
    if library.__name__ == "torch":
        if array.is_complex():
            raise TypeError("the array must be real")
        return array.to(library.float32).resolve_neg().contiguous()
    if library.asarray(array).dtype.kind not in "buif":
        raise TypeError(
            f"expected a NumPy, PyTorch or CuPy array of real numbers, such as float32, not {type(array).__name__}"
        )
    return library.require(library.asarray(array), library.float32, "C")


def host_floats(array: Any) -> NDArray[np.float32]:
    """As `dense_floats`, in NumPy."""
    library = library_of(array).__name__
    if library != "numpy":
        array = dense_floats(array).detach().cpu().numpy() if library == "torch" else array.get()
    floats: NDArray[np.float32] = dense_floats(array)
    return floats


def dense_pixels(array: Any) -> Any:
    """The array itself if it is C-contiguous and of a type that pixels have, or else a copy that is.

    A masked pixel becomes NaN.
    """
    array = filled(array, np.nan)
    library = library_of(array)
    if library.__name__ == "torch":
        array = array.detach()
    elif library is np and hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] != DLPACK_HOST:
        return array  # another library's, on a GPU
    elif library is np:
        array = np.asarray(array) if hasattr(array, "__array__") else np.from_dlpack(array)
    if str(array.dtype).removeprefix("torch.") not in PIXEL_TYPES:
        return dense_floats(array)
    return array.resolve_neg().contiguous() if library.__name__ == "torch" else library.require(array, requirements="C")


def empty_beside(array: Any, shape: tuple[int, ...]) -> Any:
    """Floats in the same library, and on the same device."""
    library = library_of(array)
    if library.__name__ == "torch":
        return array.new_empty(shape)
    if library is np:
        return np.empty(shape, np.float32)
    with array.device:
        return library.empty(shape, library.float32)


def moved_beside(array: Any, floats: NDArray[np.float32]) -> Any:
    """In the library and on the device of `array`."""
    library = library_of(array)
    if library.__name__ == "torch":
        return library.from_numpy(floats).to(array.device)
    if library is np:
        return floats
    with array.device:
        return library.asarray(floats)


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
