"""Measures the errors of projectors and solvers in docs/performance.md, and prints them. It needs a GPU and PyTorch.

usage: accuracy.py [projectors] [solvers]
The phantom is a ball of value 1 with 80 pores, grains and faint spots, on 512^3 voxels.
"""

import importlib.util
import math
import sys
import time
from typing import Any

import numpy as np
import tomonest
import torch

SIZE = 512
SOURCE = 3 * SIZE
AXIS_OFFSET = 3.3
# The attenuation of a voxel of value 1.
ATTENUATION = 0.004
GRID = tomonest.Grid([SIZE] * 3, 1)


def geometry_of(views: int) -> Any:
    return tomonest.cone(
        np.arange(views) * 360 / views,
        source_to_axis_mm=SOURCE,
        source_to_detector_mm=2 * SOURCE,
        pixel_mm=2,
        axis_column=(SIZE - 1) / 2 + AXIS_OFFSET,
    )


def balls() -> list[tuple[list[float], float, float]]:
    """Each one's centre, radius and value."""
    random = np.random.default_rng(2)
    centres, radii = random.uniform(-0.21, 0.21, (80, 3)) * SIZE, (0.005 + 0.04 * random.random(80) ** 3) * SIZE
    return [([0, 0, 0], 0.42 * SIZE, 1), *zip(centres.tolist(), radii.tolist(), [-0.5, 1, 0.1, -0.1] * 20, strict=True)]


def true_volume() -> Any:
    places = torch.arange(SIZE) - (SIZE - 1) / 2
    volume = torch.zeros(SIZE, SIZE, SIZE)
    for (x, y, z), radius, value in balls():
        squares = (places - z)[:, None, None] ** 2 + (places - y)[:, None] ** 2 + (places - x) ** 2
        volume += value * (radius + 0.5 - squares.sqrt()).clamp(0, 1)
    return volume


def true_projections(views: int) -> Any:
    """Each pixel is the mean of 2 x 2 rays."""
    rays = (torch.arange(2 * SIZE) - (2 * SIZE - 1) / 2) / 2
    across, up = (rays - AXIS_OFFSET)[None, :] / SOURCE, rays[:, None] / SOURCE
    x, y, z, radius, value = torch.tensor([[*centre, *rest] for centre, *rest in balls()]).T[:, :, None, None]
    projections = torch.empty(views, SIZE, SIZE)
    for view in range(views):
        cos, sin = math.cos(2 * math.pi * view / views), math.sin(2 * math.pi * view / views)
        depth = y * cos - x * sin + SOURCE
        beside, above = x * cos + y * sin - across * depth, z - up * depth
        misses = beside**2 + above**2 - (beside * across + above * up) ** 2 / (1 + across**2 + up**2)
        chords = (2 * value * (radius**2 - misses).clamp(min=0).sqrt()).sum(0)
        projections[view] = chords.reshape(SIZE, 2, SIZE, 2).mean((1, 3))
    return projections


def astra_projections(volume: Any, views: int) -> Any:
    import astra

    angles = np.arange(views) * 2 * np.pi / views
    across = np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)
    beam, up = np.cross([0, 0, 1], across), np.tile([0, 0, 1], (views, 1))
    scan = astra.create_proj_geom(
        "cone_vec", SIZE, SIZE, np.hstack([-SOURCE * beam, -AXIS_OFFSET * across, across, up])
    )
    projector = astra.create_projector("cuda3d", scan, astra.create_vol_geom(SIZE, SIZE, SIZE))
    out = torch.empty(SIZE, views, SIZE)
    torch.cuda.synchronize()
    astra.projector3d.direct_FP(projector, volume, out=out)
    return out.permute(1, 0, 2)


def projectors() -> None:
    views = 48
    volume, analytic = true_volume(), true_projections(views)
    found = {
        sampling: tomonest.XrayTransform(geometry_of(views), GRID, (SIZE, SIZE), sampling=sampling)(volume)
        for sampling in ("exact", "strips")
    }
    if importlib.util.find_spec("astra"):
        found["ASTRA"] = astra_projections(volume, views)
    print("| projector | relative error | mean over the true mean |\n|---|---|---|")
    for name, values in found.items():
        print(f"| {name} | {(values - analytic).norm() / analytic.norm():.3e} | {values.sum() / analytic.sum():.5f} |")


def solvers() -> None:
    truth = true_volume()
    print("| scan | method | RMSE | passes | seconds |\n|---|---|---|---|---|")
    for views, photons in ((60, 100_000), (360, 2000)):
        torch.manual_seed(1)
        counts = torch.poisson(photons * (-ATTENUATION * true_projections(views)).exp()).clamp(min=0.5)
        scan = -(counts / photons).log(), geometry_of(views), GRID
        runs: dict[str, dict[str, Any]] = {
            "iterative": {},
            "iterative, exact": {"sampling": "exact"},
            "sirt": {"method": "sirt"},
            "cgls": {"method": "cgls"},
        }
        for name, keywords in {"fbp, hann": None, **runs}.items():
            history: list[Any] = []
            start = time.perf_counter()
            if keywords is None:
                volume = tomonest.fdk(*scan, filter="hann")
            else:
                volume = tomonest.iterative(*scan, callback=history.append, **keywords)
            seconds, rmse = time.perf_counter() - start, (volume / ATTENUATION - truth).square().mean().sqrt()
            print(
                f"| {views} views, {photons} photons | {name} | {rmse:.5f} | {len(history)} | {seconds:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    torch.set_default_device("cuda")
    for group in sys.argv[1:] or ("projectors", "solvers"):
        {"projectors": projectors, "solvers": solvers}[group]()
