"""Times a peer on tomonest-bench's problem.

usage: peers.py astra|astra-backproject|astra-forward|rtk SIZE VIEWS, or peers.py tomobar SIZE VIEWS SLICES
astra and rtk are a whole FDK, and tomobar a whole FBP in parallel beam, from one host array to another. The other two
have their data on the GPU.
"""

import functools
import json
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Job = Callable[[], object]


def noise(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).random(shape, np.float32)


def astra_scan(size: int, views: int) -> object:
    import astra

    angles = np.linspace(0, 2 * np.pi, views, endpoint=False)
    return astra.create_proj_geom("cone", 2, 2, size, size, angles, 3 * size, 3 * size)


def astra_projection(size: int, views: int, forward: bool = False) -> Job:
    import astra
    import torch

    projector = astra.create_projector("cuda3d", astra_scan(size, views), astra.create_vol_geom(size, size, size))
    projections = torch.rand(size, views, size, device="cuda")
    volume = torch.rand(size, size, size, device="cuda")

    def run() -> None:
        if forward:
            astra.projector3d.direct_FP(projector, volume, out=projections)
        else:
            astra.projector3d.direct_BP(projector, projections, out=volume)
        torch.cuda.synchronize()

    return run


def astra_job(size: int, views: int) -> Job:
    import astra

    scan = astra_scan(size, views)
    projections = astra.data3d.link("-sino", scan, noise(size, views, size))

    def run() -> None:
        volume = astra.data3d.link("-vol", astra.create_vol_geom(size, size, size), np.zeros([size] * 3, np.float32))
        algorithm = astra.algorithm.create(
            {**astra.astra_dict("FDK_CUDA"), "ProjectionDataId": projections, "ReconstructionDataId": volume}
        )
        astra.algorithm.run(algorithm)
        astra.algorithm.delete(algorithm)
        astra.data3d.delete(volume)

    return run


def rtk_job(size: int, views: int) -> Job:
    import itk

    image = itk.Image[itk.F, 3]
    geometry = itk.RTK.ThreeDCircularProjectionGeometry.New()
    for view in range(views):
        geometry.AddProjection(3 * size, 6 * size, 360 * view / views)
    projections = itk.image_from_array(noise(views, size, size))
    projections.SetSpacing([2, 2, 1])
    projections.SetOrigin([1 - size, 1 - size, 0])

    def run() -> None:
        grid = itk.RTK.ConstantImageSource[image].New(Size=[size] * 3, Spacing=[1] * 3, Origin=[(1 - size) / 2] * 3)
        fdk = itk.RTK.FDKConeBeamReconstructionFilter[image].New(Geometry=geometry)
        fdk.SetInput(0, grid.GetOutput())
        fdk.SetInput(1, projections)
        fdk.Update()

    return run


def tomobar_job(size: int, views: int, slices: int) -> Job:
    import cupy
    from tomobar.methodsDIR_CuPy import RecToolsDIRCuPy

    angles = np.linspace(0, np.pi, views, endpoint=False)
    tools = RecToolsDIRCuPy(size, 0, slices, 3.3, angles, size, projector="fourier")
    projections = noise(slices, views, size)
    order = ["detY", "angles", "detX"]
    return lambda: tools.FOURIER_INV(cupy.asarray(projections), data_axes_labels_order=order).get()


def best_seconds(job: Job, runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    size, views, *slices = map(int, sys.argv[2:])
    jobs: dict[str, Callable[..., Job]] = {
        "astra": astra_job,
        "astra-backproject": astra_projection,
        "astra-forward": functools.partial(astra_projection, forward=True),
        "rtk": rtk_job,
        "tomobar": tomobar_job,
    }
    seconds = best_seconds(jobs[sys.argv[1]](size, views, *slices), 4 if slices else 2)
    voxels = size**2 * (slices[0] if slices else size)
    print(json.dumps({"seconds": seconds, "gups": voxels * views / seconds / 1e9}))


if __name__ == "__main__":
    main()
