"""What a solver tells its callback."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Iteration:
    """The state after `passes` passes. docs/iterative.md explains the figures."""

    passes: int
    residual: float
    cost: float
    change: float
    subsets: int
    _readers: list[Callable[[], NDArray[np.float32]]] = field(repr=False, compare=False)

    def volume(self) -> NDArray[np.float32]:
        """A copy of the volume as it is now, on the host. It can be asked for only while the callback runs."""
        if not self._readers:
            raise RuntimeError("the solver has gone on; ask for the volume inside the callback")
        return self._readers[0]()


def reporting_to(callback: Callable[[Iteration], bool | None]) -> Callable[[dict[str, Any], Callable[[], Any]], bool]:
    """The function that the library calls. It returns whether to go on."""

    def report(figures: dict[str, Any], read: Callable[[], Any]) -> bool:
        readers = [read]
        try:
            answer = callback(Iteration(**figures, _readers=readers))
        finally:
            readers.clear()
        return answer is None or bool(answer)

    return report
