"""Times the projection of a batch of images, and its transpose, on tensors that lie on the GPU.

usage: batches.py tomonest|astra parallel|fan [MEMBERS]
It prints a line of JSON for each direction. ASTRA takes a parallel batch as the slices of a volume, which is its
fastest way, and a fan one image at a time.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import torch

SIZE, VIEWS, COLUMNS = 512, 720, 736
TO_AXIS, TO_DETECTOR = 1024, 2048

Job = Callable[[], object]


def own_pair(is_fan: bool, images: torch.Tensor, sinograms: torch.Tensor) -> tuple[Job, Job]:
    import tomonest

    if is_fan:
        angles = np.arange(VIEWS) * 360 / VIEWS
        geometry = tomonest.cone(angles, source_to_axis_mm=TO_AXIS, source_to_detector_mm=TO_DETECTOR, pixel_mm=2)
    else:
        geometry = tomonest.parallel(np.arange(VIEWS) * 180 / VIEWS)
    transform = tomonest.XrayTransform(geometry, tomonest.Grid((SIZE, SIZE), 1), COLUMNS)
    return lambda: transform(images, out=sinograms), lambda: transform.T(sinograms, out=images)


def astra_pair(is_fan: bool, images: torch.Tensor, sinograms: torch.Tensor) -> tuple[Job, Job]:
    import astra

    angles = np.arange(VIEWS) * (2 if is_fan else 1) * np.pi / VIEWS
    if is_fan:
        scan = astra.create_proj_geom("fanflat", 2, COLUMNS, angles, TO_AXIS, TO_DETECTOR - TO_AXIS)
        projector = astra.create_projector("cuda", scan, astra.create_vol_geom(SIZE, SIZE))
        pairs = list(zip(images, sinograms, strict=True))
        return (
            lambda: [astra.projector.direct_FP(projector, image, out=sinogram) for image, sinogram in pairs],
            lambda: [astra.projector.direct_BP(projector, sinogram, out=image) for image, sinogram in pairs],
        )
    scan = astra.create_proj_geom("parallel3d", 1, 1, len(images), COLUMNS, angles)
    projector = astra.create_projector("cuda3d", scan, astra.create_vol_geom(SIZE, SIZE, len(images)))
    return (
        lambda: astra.projector3d.direct_FP(projector, images, out=sinograms),
        lambda: astra.projector3d.direct_BP(projector, sinograms, out=images),
    )


def main() -> None:
    library, beam, *more = sys.argv[1:]
    members = int(more[0]) if more else 16
    images = torch.rand(members, SIZE, SIZE, device="cuda")
    sinograms = torch.rand(members, VIEWS, COLUMNS, device="cuda")
    for job in {"tomonest": own_pair, "astra": astra_pair}[library](beam == "fan", images, sinograms):
        times = []
        for _ in range(10):
            torch.cuda.synchronize()
            start = time.perf_counter()
            job()
            torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        seconds = statistics.median(times[1:])
        print(json.dumps({"seconds": seconds, "gups": images.numel() * VIEWS / seconds / 1e9}))


if __name__ == "__main__":
    main()
