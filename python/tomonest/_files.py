"""Reconstruction from files to files."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from . import _native


def _plain(value: Any) -> Any:
    """Paths and NumPy's numbers, as JSON knows them."""
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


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
    assignments = [f"{key}={json.dumps(value, default=_plain, ensure_ascii=False)}" for key, value in keys.items()]
    report: dict[str, Any] = json.loads(_native.reconstruct(config, assignments, force, resume, dry_run))
    return report
