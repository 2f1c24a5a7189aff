from os import PathLike
from typing import Any

version: str

class InputError(ValueError): ...
class MachineError(RuntimeError): ...

class Transform:
    def __init__(self, geometry: object, grid: object, rows: int, columns: int, keywords: str) -> None: ...
    def apply(self, adjoint: bool, given: int, out: int, count: int, gpu: int, stream: int) -> None: ...

def describe_keys() -> str: ...
def run(
    projections: object,
    geometry: object,
    grid: object,
    keywords: str,
    flat: object,
    dark: object,
    sum_views: bool,
    method: str,
    callback: object,
) -> Any: ...
def grid_for(geometry: object, grid: object, rows: int, columns: int) -> list[list[float]]: ...
def reconstruct(
    config: str | PathLike[str], assignments: list[bytes], force: bool, resume: bool, dry_run: bool
) -> str: ...
