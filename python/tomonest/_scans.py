"""Scans that a config describes."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._geometry import CircularGeometry, Geometry, Grid, VectorGeometry
from ._keys import to_json
from ._volumes import AxisIndex, read_part

Config = str | os.PathLike[str] | Mapping[str, Any]
Overrides = Mapping[str, Any] | None


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


class Scan:
    """A config with its files opened. `load` makes one.

    Its shape, its geometry and its line integrals are those after the config's crop and binning, and after the cures.
    Those are looked for when any of them is first asked for.
    """

    def __init__(self, config: _native.Config) -> None:
        self._job = _native.Job(config)

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        """(views, rows, columns)"""
        shape: tuple[int, int, int] = _tuples(json.loads(self._job.shape()))
        return shape

    @cached_property
    def cures(self) -> list[dict[str, Any]]:
        """What is done about the scan's faults, each with `kind`, `keys` and `message`."""
        cures: list[dict[str, Any]] = json.loads(self._job.cures())
        return cures

    @cached_property
    def geometry(self) -> Geometry:
        arguments = {name: _tuples(value) for name, value in json.loads(self._job.geometry()).items()}
        return VectorGeometry(**arguments) if "vectors" in arguments else CircularGeometry(**arguments)

    @cached_property
    def grid(self) -> Grid:
        return Grid(**json.loads(self._job.grid()))

    @cached_property
    def _corrected(self) -> _native.Image:
        return self._job.line_integrals()

    def line_integrals(self, views: AxisIndex | None = None, rows: AxisIndex | None = None) -> NDArray[np.float32]:
        """The views after every correction. Each argument is a number, a slice or a list; only those are read."""
        every = slice(None)
        return read_part(
            self._corrected, self.shape, (every if views is None else views, every if rows is None else rows)
        )

    def check(self) -> list[dict[str, Any]]:
        """The findings that the cures leave, each with `kind`, `views`, `message` and `spoils`."""
        findings: list[dict[str, Any]] = json.loads(self._job.check())
        return findings

    def __repr__(self) -> str:
        return "Scan({} views of {} rows and {} columns)".format(*self.shape)


def _assignments(overrides: Overrides) -> list[bytes]:
    return [os.fsencode(f"{key}={to_json(value)}") for key, value in (overrides or {}).items()]


def _read(config: Config | Scan, overrides: Overrides) -> _native.Config:
    if isinstance(config, Scan):
        read = config._job.config()
    elif isinstance(config, Mapping):
        read = _native.Config.parse(os.fsencode(to_json(dict(config))))
    else:
        read = _native.Config.load(config)
    for assignment in _assignments(overrides):
        read.apply(assignment)
    return read


def load(config: Config | Scan, *, overrides: Overrides = None) -> Scan:
    """Opens a .yaml config, a dict with the same keys, or a folder or a scanner's file as `init` would.

    A dict's paths start from the working folder. `overrides` are as for --set, as in {"corrections.rings": 3}.
    """
    if isinstance(config, Scan | Mapping) or os.fspath(config).lower().endswith((".yaml", ".yml")):
        return Scan(_read(config, overrides))
    return Scan(_native.Config.draft(config, _assignments(overrides)))


def _opened(scan: Config | Scan) -> Scan:
    return scan if isinstance(scan, Scan) else load(scan)


def align(scan: Config | Scan) -> dict[str, Any]:
    """What `tomonest align --json` prints: `axis_column`, `roll_deg`, `sense`, `confidence` and more.

    The scan is not changed. Columns count the whole detector, as in a config.
    """
    found: dict[str, Any] = json.loads(_opened(scan)._job.align())
    return found


def preview(scan: Config | Scan, row: float | None = None) -> NDArray[np.float32]:
    """The slice, (y, x), that a row of the whole detector meets on the axis; by default the volume's middle one."""
    volume = _opened(scan)._job.preview(row)
    return volume.reshape(volume.shape[1:])


def reconstruct(
    config: Config | Scan,
    output: str | os.PathLike[str] | None = None,
    *,
    overrides: Overrides = None,
    force: bool = False,
    resume: bool = False,
    dry_run: bool = False,
    accept: str | Sequence[str] = (),
    as_given: bool = False,
) -> dict[str, Any]:
    """Does what `tomonest reconstruct` does, and returns the report that its --json prints.

    `config` is a file, a dict or a `Scan`, and `overrides` are as for `load`. A volume that is withheld raises an
    InputError.
    """
    keys = dict(overrides or {})
    if output is not None:
        keys["output.volume"] = os.path.abspath(output)
    read = _read(config, keys)
    read.relax([accept] if isinstance(accept, str) else list(accept), as_given)
    report: dict[str, Any] = json.loads(read.reconstruct(force, resume, dry_run))
    return report
