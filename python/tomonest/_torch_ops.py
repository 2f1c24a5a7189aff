"""PyTorch's custom ops `tomonest::*`, which tracers see, and their rules for gradients and for vmap.

An op names its operator by the engine's `key`. `vectors` are the views to use, and have no gradient. `columns` are the
same views as nine numbers for each column; no op reads them, but the geometry's gradient is taken by them.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._engine import Engine, engine_named
from ._libraries import dense_floats

COLUMN_NUMBERS = 9


def _engine_for(key: str, vectors: Tensor | None) -> Engine:
    engine = engine_named(key)
    return engine if vectors is None else engine.moved(vectors.detach().double().cpu().numpy())


def _type_for(x: Tensor) -> torch.dtype:
    return x.dtype if x.is_floating_point() else torch.float32


def _empty_result(x: Tensor, key: str, to_views: bool) -> Tensor:
    return x.new_empty(engine_named(key).shape_of_result(x.shape, to_views), dtype=_type_for(x))


def _empty_gradient(volumes: Tensor, key: str) -> Tensor:
    shape = engine_named(key).views_shape
    return volumes.new_empty((shape[0], shape[-1], COLUMN_NUMBERS), dtype=torch.float32)


@torch.library.custom_op("tomonest::apply", mutates_args=())
def _apply(x: Tensor, key: str, to_views: bool, vectors: Tensor | None, columns: Tensor | None) -> Tensor:
    result: Tensor = _engine_for(key, vectors).apply(dense_floats(x), to_views)
    return result.to(_type_for(x))


@torch.library.custom_op("tomonest::gradient_by_columns", mutates_args=())
def _gradient_by_columns(volumes: Tensor, weights: Tensor, key: str, vectors: Tensor) -> Tensor:
    gradient = _empty_gradient(volumes, key).zero_()
    _engine_for(key, vectors).add_gradient(dense_floats(volumes), dense_floats(weights), gradient)
    return gradient


@torch.library.custom_op("tomonest::change_by_columns", mutates_args=())
def _change_by_columns(volumes: Tensor, change: Tensor, key: str, vectors: Tensor) -> Tensor:
    result: Tensor = _engine_for(key, vectors).project_change(dense_floats(volumes), dense_floats(change))
    return result.to(_type_for(volumes))


_apply.register_fake(lambda x, key, to_views, vectors, columns: _empty_result(x, key, to_views))
_gradient_by_columns.register_fake(lambda volumes, weights, key, vectors: _empty_gradient(volumes, key))
_change_by_columns.register_fake(lambda volumes, change, key, vectors: _empty_result(volumes, key, True))


def _one_by_one(function: Callable[..., Any], count: int, axes: tuple[Any, ...], *arguments: Any) -> tuple[Tensor, int]:
    """The rule for vmap where the members do not share a geometry, or each has a gradient of its own."""
    results = [
        function(*(each if axis is None else each.select(axis, i) for each, axis in zip(arguments, axes, strict=True)))
        for i in range(count)
    ]
    return torch.stack(results), 0


class _ByColumns(torch.autograd.Function):
    """A first derivative by the geometry. It takes `columns` so that a second one is refused, and not taken as zero."""

    @staticmethod
    def forward(is_gradient: bool, volumes: Tensor, other: Tensor, key: str, vectors: Tensor, columns: Tensor) -> Any:
        return (_gradient_by_columns if is_gradient else _change_by_columns)(volumes, other, key, vectors)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        raise NotImplementedError("a derivative by the vectors cannot be differentiated again")

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return _ByColumns.backward(ctx)

    @staticmethod
    def vmap(info: Any, axes: tuple[Any, ...], *arguments: Any) -> Any:
        return _one_by_one(_ByColumns.apply, info.batch_size, axes, *arguments)


class _Apply(torch.autograd.Function):
    """The gradient of a linear operator is its transpose, and so on for gradients of gradients."""

    @staticmethod
    def forward(x: Tensor, key: str, to_views: bool, vectors: Tensor | None, columns: Tensor | None) -> Any:
        return _apply(x, key, to_views, vectors, columns)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        x, key, ctx.to_views, vectors, columns = inputs
        ctx.engine = engine_named(key)
        saved = None if columns is None else x, vectors, columns
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None) -> Any:
        x, vectors, columns = ctx.saved_tensors
        by_x = by_columns = None
        if gradient is not None and ctx.needs_input_grad[0]:
            by_x = differentiable(gradient, ctx.engine.key, not ctx.to_views, vectors, columns)
        if gradient is not None and columns is not None and ctx.needs_input_grad[4]:
            volumes, views = (x, gradient) if ctx.to_views else (gradient, x)
            by_columns = _ByColumns.apply(True, volumes, views, ctx.engine.key, vectors, columns).to(columns.dtype)
        return by_x, None, None, None, by_columns

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        x, vectors, columns = ctx.saved_tensors
        parts = []
        if tangents[0] is not None:
            parts.append(differentiable(tangents[0], ctx.engine.key, ctx.to_views, vectors, columns))
        if tangents[4] is not None:
            if not ctx.to_views:
                raise NotImplementedError("the adjoint has no forward mode by the vectors; use backward")
            parts.append(_ByColumns.apply(False, x, tangents[4], ctx.engine.key, vectors, columns))
        return sum(parts[1:], parts[0])

    @staticmethod
    def vmap(info: Any, axes: tuple[Any, ...], x: Tensor, *others: Any) -> Any:
        if any(axis is not None for axis in axes[1:]):
            return _one_by_one(differentiable, info.batch_size, axes, x, *others)
        return differentiable(x.movedim(axes[0], 0), *others), 0


# For the graphs of torch.export, which hold the op alone.
_apply.register_autograd(_Apply.backward, setup_context=_Apply.setup_context)


# A custom op alone has no forward mode, and Dynamo refuses a Function that has. Its back ends trace through this.
@torch.compiler.allow_in_graph
def differentiable(x: Tensor, key: str, to_views: bool, vectors: Tensor | None, columns: Tensor | None) -> Any:
    return _Apply.apply(x, key, to_views, vectors, columns)
