"""Linear operators on arrays, and their algebra."""

from __future__ import annotations

import abc
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import InputError


def _dot(a: NDArray[np.float32], b: NDArray[np.float32]) -> float:
    return float(np.einsum("i,i", a.ravel(), b.ravel(), dtype=np.float64))


class Operator(abc.ABC):
    """`domain` is the shape of what it takes, and `range` of what it gives. Axes in front of those are a batch.

    Arrays are NumPy's, PyTorch's or CuPy's. On a GPU the work is queued behind the library's current stream.
    """

    domain: tuple[int, ...]
    range: tuple[int, ...]
    # NumPy then leaves `array @ operator` alone.
    __array_ufunc__ = None

    @abc.abstractmethod
    def __call__(self, x: Any, out: Any = None) -> Any:
        """The result is float32, in the library and on the device of `x`. `out` must be C-contiguous float32."""

    @property
    @abc.abstractmethod
    def T(self) -> Operator:
        """The transpose."""

    def __matmul__(self, other: Any) -> Any:
        """With an array it is a call. With an operator it is their product."""
        return Product(self, other) if isinstance(other, Operator) else self(other)

    def norm(self) -> float:
        """The largest singular value, by Lanczos's method. It approaches from below, to within about 0.1%."""
        most_steps, settled = 100, 2e-5
        vector = np.random.default_rng(0).random(self.domain, np.float32) - np.float32(0.45)
        vector /= math.sqrt(_dot(vector, vector))
        before = np.zeros_like(vector)
        diagonal: list[float] = []
        beside: list[float] = []
        largest = length = 0.0
        for _ in range(most_steps):
            image = self.T(self(vector)) - np.float32(length) * before
            diagonal.append(_dot(image, vector))
            image -= np.float32(diagonal[-1]) * vector
            last, largest = largest, np.linalg.eigvalsh(np.diag(diagonal) + np.diag(beside, -1))[-1]
            length = math.sqrt(_dot(image, image))
            if min(largest - last, length) <= settled * largest:
                break
            beside.append(length)
            before, vector = vector, image / np.float32(length)
        return math.sqrt(max(largest, 0))

    def linear_operator(self) -> Any:
        """SciPy's `LinearOperator`, on flattened arrays."""
        from scipy.sparse.linalg import LinearOperator

        def on_columns(operator: Operator) -> Any:
            return lambda x: operator(x.T.reshape(-1, *operator.domain)).reshape(-1, math.prod(operator.range)).T

        shape = math.prod(self.range), math.prod(self.domain)
        forward, transpose = on_columns(self), on_columns(self.T)
        return LinearOperator(shape, forward, transpose, matmat=forward, rmatmat=transpose, dtype=np.float32)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.domain} -> {self.range})"


class Product(Operator):
    """`outer @ inner`."""

    def __init__(self, outer: Operator, inner: Operator) -> None:
        if outer.domain != inner.range:
            raise InputError(f"{outer} cannot follow {inner}")
        self.outer, self.inner = outer, inner
        self.domain, self.range = inner.domain, outer.range

    def __call__(self, x: Any, out: Any = None) -> Any:
        return self.outer(self.inner(x), out)

    @property
    def T(self) -> Product:
        return Product(self.inner.T, self.outer.T)
