"""The X-ray transform with PyTorch's gradients. `import tomonest` does not import this, nor PyTorch."""

from __future__ import annotations

from typing import Any

import torch

from ._transform import XrayTransform

__all__ = ["adjoint", "project"]


class _Apply(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """The gradient of a linear operator is its transpose, and so on for gradients of gradients."""

    @staticmethod
    def forward(operator: XrayTransform, x: torch.Tensor) -> Any:
        result = operator(x)
        return result.to(x.dtype) if x.is_floating_point() else result

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Any) -> None:
        context.operator = inputs[0]

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> Any:
        return None, project(context.operator.T, gradient)

    @staticmethod
    def jvp(context: Any, _: None, tangent: torch.Tensor) -> Any:
        return project(context.operator, tangent)

    @staticmethod
    def vmap(info: Any, axes: tuple[Any, ...], operator: XrayTransform, x: torch.Tensor) -> Any:
        return project(operator, x.movedim(axes[1], 0)), 0


def project(operator: XrayTransform, x: torch.Tensor) -> Any:
    """`operator(x)`, differentiable. Leading axes are a batch. It computes in float32, and returns the type of `x`."""
    if not isinstance(operator, XrayTransform) or not isinstance(x, torch.Tensor):
        raise TypeError("this takes an XrayTransform and a tensor")
    return _Apply.apply(operator, x)


def adjoint(operator: XrayTransform, y: torch.Tensor) -> Any:
    """`operator.T(y)`, in the same way."""
    return project(operator.T if isinstance(operator, XrayTransform) else operator, y)
