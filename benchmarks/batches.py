"""Times an operator and its transpose on tensors that lie on the GPU, and prints a line of JSON for each.

usage: batches.py XrayTransform|Fbp|astra parallel|fan|curved IMAGES|volume
Images have 512^2 voxels and 720 views of 736 columns. The volume has 256^3 voxels and 360 views of 256 x 384.
ASTRA takes a parallel batch as the slices of a volume, and a fan one image at a time.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import torch

TO_AXIS, TO_DETECTOR = 1024, 2048

Job = Callable[[], object]


def own_pair(kind: str, beam: str, voxels: torch.Tensor, pixels: torch.Tensor) -> tuple[Job, Job]:
    import tomonest

    turn = np.arange(pixels.shape[1]) / pixels.shape[1]
    geometry = tomonest.cone(
        360 * turn,
        source_to_axis_mm=TO_AXIS,
        source_to_detector_mm=TO_DETECTOR,
        pixel_mm=2,
        detector="cylinder" if beam == "curved" else "flat",
    )
    geometry = tomonest.parallel(180 * turn) if beam == "parallel" else geometry
    operator = getattr(tomonest, kind)(geometry, tomonest.Grid(voxels.shape[1:], 1), pixels.shape[2:])
    given, made = (pixels, voxels) if kind == "Fbp" else (voxels, pixels)
    return lambda: operator(given, out=made), lambda: operator.T(made, out=given)


def astra_pair(beam: str, images: torch.Tensor, sinograms: torch.Tensor) -> tuple[Job, Job]:
    import astra

    size, (members, views, columns) = images.shape[1], sinograms.shape
    angles = np.arange(views) * (2 if beam == "fan" else 1) * np.pi / views
    if beam == "fan":
        scan = astra.create_proj_geom("fanflat", 2, columns, angles, TO_AXIS, TO_DETECTOR - TO_AXIS)
        projector = astra.create_projector("cuda", scan, astra.create_vol_geom(size, size))
        pairs = list(zip(images, sinograms, strict=True))
        return (
            lambda: [astra.projector.direct_FP(projector, image, out=sinogram) for image, sinogram in pairs],
            lambda: [astra.projector.direct_BP(projector, sinogram, out=image) for image, sinogram in pairs],
        )
    scan = astra.create_proj_geom("parallel3d", 1, 1, members, columns, angles)
    projector = astra.create_projector("cuda3d", scan, astra.create_vol_geom(size, size, members))
    return (
        lambda: astra.projector3d.direct_FP(projector, images, out=sinograms),
        lambda: astra.projector3d.direct_BP(projector, sinograms, out=images),
    )


def main() -> None:
    kind, beam, count = sys.argv[1:]
    shapes = ((256, 256, 256), (360, 256, 384)) if count == "volume" else ((512, 512), (720, 736))
    voxels, pixels = (torch.rand(1 if count == "volume" else int(count), *shape, device="cuda") for shape in shapes)
    for job in astra_pair(beam, voxels, pixels) if kind == "astra" else own_pair(kind, beam, voxels, pixels):
        times = []
        for _ in range(10):
            torch.cuda.synchronize()
            start = time.perf_counter()
            job()
            torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        seconds = statistics.median(times[1:])
        print(json.dumps({"seconds": seconds, "gups": voxels.numel() * pixels.shape[1] / seconds / 1e9}))


if __name__ == "__main__":
    main()
