"""What the user knows of the sample, in the form in which the library's solver takes it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._libraries import dense_floats, filled, host_floats, library_of, moved_beside, refuse_gradient
from ._native import InputError

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Knowledge:
    """Each array has three axes, and lies on the host."""

    start: Floats | None
    support: Floats | None
    carves_hull: bool
    weights: Floats | None
    prior: Callable[[Floats], Floats] | None


def _on_host(name: str, array: Any) -> Floats:
    if isinstance(array, str) or hasattr(array, "__fspath__"):
        raise TypeError(f"{name} must be an array, not {array!r}; read_volume reads a file")
    refuse_gradient(array)
    return host_floats(array)


def volume_of(name: str, array: Any) -> Floats | None:
    if array is None:
        return None
    voxels = _on_host(name, array)
    if voxels.ndim not in (2, 3):
        raise InputError(f"{name} must have the shape (z, y, x) or (y, x), not {voxels.shape}")
    return voxels[None] if voxels.ndim == 2 else voxels


def weights_of(array: Any, mask: NDArray[np.bool_] | None, shape: tuple[int, ...]) -> Floats | None:
    """For projections of this shape. A ray has none if it is in their `mask`, or if its weight is masked."""
    if array is None:
        return None if mask is None else weights_of(~mask, None, shape)
    given = _on_host("weights", filled(array, 0))
    # With fewer axes, it would be a guess which of them is meant.
    if given.ndim != len(shape) or any(side not in (1, whole) for side, whole in zip(given.shape, shape, strict=True)):
        raise InputError(f"weights must have the projections' shape {shape}, or 1 along some axes, not {given.shape}")
    if not np.isfinite(given).all() or given.min(initial=0) < 0:
        raise InputError("weights must be finite, and not negative")
    given = given if mask is None else given * ~mask
    if not given.any():
        raise InputError("all weights are 0, or all rays are masked")
    return np.ascontiguousarray(np.broadcast_to(given / given.max(), shape))


def without_rays(projections: Any, unused: NDArray[np.bool_]) -> Any:
    """A copy that has NaN there, so that those rays reach neither the start nor the measure of the noise."""
    return dense_floats(projections) + moved_beside(projections, np.where(unused, np.float32("nan"), np.float32(0)))


def denoising(prior: Callable[[Any], Any], like: Any, is_image: bool) -> Callable[[Floats], Floats]:
    """The function that the library calls. `prior` gets an array in the library and on the device of `like`."""
    library = library_of(like)

    def denoise(voxels: Floats) -> Floats:
        volume = moved_beside(like, voxels[0] if is_image else voxels)
        with library.no_grad() if library.__name__ == "torch" else contextlib.nullcontext():
            result = prior(volume)
        if not hasattr(result, "shape"):
            raise TypeError(f"the prior must return an array, not {type(result).__name__}")
        if tuple(result.shape) != tuple(volume.shape):
            raise InputError(f"the prior was given the shape {tuple(volume.shape)}, but returned {tuple(result.shape)}")
        denoised = host_floats(result)
        if not np.isfinite(denoised).all():
            raise InputError("the prior returned values that are not finite")
        return denoised.reshape(voxels.shape)

    return denoise
