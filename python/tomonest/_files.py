"""Reconstruction from files to files."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from . import _native
from ._keys import to_json


def reconstruct(
    config: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    force: bool = False,
    resume: bool = False,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Does what `tomonest reconstruct` does, and returns the report that its --json prints.

    `overrides` are as for --set, as in {"reconstruction.filter": "hann"}.
    """
    keys = dict(overrides or {})
    if output is not None:
        keys["output.volume"] = os.path.abspath(output)
    assignments = [os.fsencode(f"{key}={to_json(value)}") for key, value in keys.items()]
    report: dict[str, Any] = json.loads(_native.reconstruct(config, assignments, force, resume, dry_run))
    return report
