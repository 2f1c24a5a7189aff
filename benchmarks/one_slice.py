"""Times tomonest.fdk of one slice of 512 x 512 voxels, from one sinogram after another, on the GPU.

usage: one_slice.py numpy|torch cone|parallel
"""

import json
import statistics
import sys
import time
from typing import Any

import numpy as np
import tomonest

VIEWS, COLUMNS, SIDE = 720, 736, 512
CALLS = 201


def sinogram(seed: int) -> Any:
    """A disc off the axis, with noise."""
    angles = np.linspace(0, 2 * np.pi, VIEWS, endpoint=False)
    offsets = np.arange(COLUMNS) - (COLUMNS - 1) / 2 - 60 * np.cos(angles + seed)[:, None]
    noise = np.random.default_rng(seed).normal(0, 0.01, offsets.shape)
    return (0.01 * np.sqrt(np.maximum(150**2 - offsets**2, 0)) + noise).astype(np.float32)


def main() -> None:
    library, beam = sys.argv[1:]
    sinograms = [sinogram(seed) for seed in range(8)]
    if library == "torch":
        import torch

        sinograms = [torch.from_numpy(each).cuda() for each in sinograms]
    angles = np.arange(VIEWS) * (360 / VIEWS)
    if beam == "cone":
        geometry = tomonest.cone(angles, source_to_axis_mm=1536, source_to_detector_mm=3072, pixel_mm=2)
    else:
        geometry = tomonest.parallel(angles, pixel_mm=1)
    grid = tomonest.Grid((SIDE, SIDE, 1), 1)
    times = []
    for call in range(1 + CALLS):
        start = time.perf_counter()
        tomonest.fdk(sinograms[call % len(sinograms)], geometry, grid, device="cuda")
        times.append(time.perf_counter() - start)
    print(json.dumps({"seconds": statistics.median(times[1:])}))


if __name__ == "__main__":
    main()
