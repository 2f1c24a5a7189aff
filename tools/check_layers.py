#!/usr/bin/env python3
"""Fails if a source file includes one that lies above it. docs/architecture.md explains the layers."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# From the top down. A file belongs to the name that its path starts with. It may include its own layer and those on
# later lines; layers on one line do not know each other.
LAYERS = [
    ["app/", "python/"],
    ["job/"],
    ["volume/"],
    ["io/scanner/"],
    ["io/config/"],
    ["io/output/"],
    ["io/formats/"],
    ["io/image/"],
    ["io/guard/"],
    ["io/text/"],
    ["io/file.", "io/json."],
    ["reconstruction/iterative."],
    [f"reconstruction/{door}" for door in ("fdk.", "xray_transform.", "cuda/", "alignment/", "analysis/")],
    ["reconstruction/estimation/"],
    ["reconstruction/methods/"],
    ["reconstruction/operators/"],
    ["reconstruction/projectors/"],
    ["reconstruction/views/"],
    ["reconstruction/device/"],
    ["reconstruction/geometry/"],
    ["reconstruction/core/"],
]
LEVELS = {layer: level for level, line in enumerate(LAYERS) for layer in line}
SOURCE_ENDINGS = {".cpp", ".hpp", ".cu", ".cuh"}


def layer_of(path: str) -> str | None:
    return next((layer for layer in LEVELS if path.startswith(layer)), None)


def faults_of(path: str, text: str) -> list[str]:
    own = layer_of(path)
    if own is None:
        return [f"{path}: its folder has no place in tools/check_layers.py"]
    faults = []
    pattern = r'^\s*#\s*include\s*(?:"(.*?)"|<((?:app|python|job|volume|io|reconstruction)/.*?)>)'
    for quoted, bracketed in re.findall(pattern, text, re.MULTILINE):
        included = quoted or bracketed
        other = None if ".." in included else layer_of(included)
        if other is None:
            faults.append(f"{path}: name {included} by its path from the repository's root")
        elif other != own and LEVELS[other] <= LEVELS[own]:
            faults.append(f"{path} includes {included}, which is not below it")
    return faults


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT
    folders = {layer.partition("/")[0] for layer in LEVELS}
    sources = sorted(path for name in folders for path in (root / name).rglob("*") if path.suffix in SOURCE_ENDINGS)
    if not sources:
        sys.exit(f"{root} holds no source files")
    faults = [fault for path in sources for fault in faults_of(path.relative_to(root).as_posix(), path.read_text())]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
