#!/usr/bin/env python3
"""Gives a simulated scan's TIFFs the faults of a real one: spots, rings and a source that fades.

usage: benchmarks/spoil.py FOLDER
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tifffile

SPOTS_A_VIEW = 30


def main() -> None:
    paths = sorted(Path(sys.argv[1]).glob("*.tif"))
    shape = tifffile.imread(paths[0]).shape
    gains = np.random.default_rng(0).normal(1, 0.01, shape).astype("f4")

    def spoil(number: int) -> None:
        counts = tifffile.imread(paths[number]) * gains * np.float32(1 - 0.1 * number / len(paths))
        counts.flat[np.random.default_rng(number).integers(counts.size, size=SPOTS_A_VIEW)] = 65535
        tifffile.imwrite(paths[number], np.minimum(np.rint(counts), 65535).astype("u2"))

    with ThreadPoolExecutor() as pool:
        list(pool.map(spoil, range(len(paths))))


if __name__ == "__main__":
    main()
