"""The operators with PyTorch's gradients. `import tomonest` does not import this, nor PyTorch."""

from __future__ import annotations

from typing import Any

import torch

from ._geometry import VectorGeometry
from ._native import InputError
from ._operator import Operator, Product
from ._torch_ops import differentiable
from ._transform import ScanOperator

__all__ = ["adjoint", "fbp", "project"]


def _columns_of(vectors: torch.Tensor, geometry: VectorGeometry) -> torch.Tensor:
    """(views, columns, 9): each column's source or direction, its pixel in the middle row, and its row step.

    The library differentiates by these, and PyTorch carries that on to the vectors.
    """
    assert geometry.detector
    source, centre, across, down = vectors.double().reshape(-1, 1, 4, 3).unbind(2)
    count = geometry.detector[1]
    places = torch.arange(count, dtype=torch.float64, device=vectors.device)[:, None] - (count - 1) / 2
    pixels = centre + places * across
    if geometry.radius_mm is not None:
        # The cylinder touches the plane at the foot of the normal through the source.
        def dot(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
            return (a * b).sum(-1, keepdim=True)

        normal = torch.linalg.cross(across, down)
        foot = dot(torch.linalg.cross(down, normal), source - centre) / dot(normal, normal)
        outward = normal / dot(normal, normal).sqrt() * dot(normal, centre - source).sign()
        width = dot(across, across).sqrt()
        angles = (places - foot) * width / geometry.radius_mm
        bent = angles.sin() * across / width + (angles.cos() - 1) * outward
        pixels = centre + foot * across + geometry.radius_mm * bent
    return torch.cat(torch.broadcast_tensors(source, pixels, down), -1)


def _applied(operator: Operator, x: torch.Tensor, transposed: bool, vectors: torch.Tensor | None) -> Any:
    if isinstance(operator, Product):
        first, second = (operator.outer, operator.inner) if transposed else (operator.inner, operator.outer)
        return _applied(second, _applied(first, x, transposed, vectors), transposed, vectors)
    if not isinstance(operator, ScanOperator) or not isinstance(x, torch.Tensor):
        raise TypeError("this takes an XrayTransform or an Fbp, and a tensor")
    engine, to_views = operator._engine, operator._to_views != transposed
    engine.shape_of_result(x.shape, to_views)
    if vectors is None:
        return differentiable(x, engine.key, to_views, None, None)
    if engine.is_fbp:
        raise TypeError("Fbp has no gradient by the geometry, so it takes no vectors")
    if not isinstance(vectors, torch.Tensor):
        raise TypeError(f"vectors must be a tensor, not {type(vectors).__name__}")
    if tuple(vectors.shape) != (engine.views_shape[0], 12):
        raise InputError(f"vectors must have the shape {engine.views_shape[0], 12}, not {tuple(vectors.shape)}")
    columns = _columns_of(vectors, engine.geometry).to(x.device)
    return differentiable(x, engine.key, to_views, vectors.detach(), columns)


def project(operator: Operator, x: torch.Tensor, *, vectors: torch.Tensor | None = None) -> Any:
    """`operator(x)`, differentiable. Leading axes are a batch. It computes in float32, and returns the type of `x`.

    `vectors`, (views, 12), take the place of the operator's own views, and have a gradient too.
    """
    return _applied(operator, x, False, vectors)


def adjoint(operator: Operator, y: torch.Tensor, *, vectors: torch.Tensor | None = None) -> Any:
    """`operator.T(y)`, in the same way."""
    return _applied(operator, y, True, vectors)


def fbp(operator: Operator, y: torch.Tensor) -> Any:
    """`operator(y)` for an `Fbp`, in the same way."""
    if not isinstance(operator, ScanOperator) or not operator._engine.is_fbp:
        raise TypeError("this takes an Fbp and a tensor")
    return _applied(operator, y, False, None)
