import os

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("gpu")


def test_compare_saves_and_passes_every_kernel(scan):
    runs = scan.json("compare", "scan.yaml")["runs"]
    assert len(runs) == len(list(scan.folder.glob("volume_*.mha"))) == 6
    for run in runs:
        assert (run["child_grids"] == 0) == (run["kernel"] == "flat")
        on_cpu = scan.json("diff", run["volume"], runs[0]["volume"])
        assert run["max_abs"] == on_cpu["max_abs"]
        assert run["relative_rmse"] == pytest.approx(on_cpu["relative_rmse"], rel=1e-12)


def test_compare_takes_a_sampling_that_blocks_has(scan):
    # Large enough for strips to be the fastest.
    scan.edit("volume", size=[512, 512, 128], voxel_mm=0.125)
    for named in ("auto", "strips"):
        scan.edit("reconstruction", sampling=named)
        assert scan.json("reconstruct", "scan.yaml", "--dry-run")["sampling"] == "strips"
        assert {run["sampling"] for run in scan.json("compare", "scan.yaml", "--force")["runs"]} == {"bilinear"}


def test_an_overflowing_launch_pool_gives_exit_3_and_no_volume(scan):
    scan.edit("reconstruction", kernel="blocks")
    small_pool = {**os.environ, "TOMONEST_LAUNCH_POOL": "64"}
    done = scan.run("reconstruct", "scan.yaml", code=3, env={**small_pool, "TOMONEST_LAUNCH_WAVE": "1000000"})
    assert "failed to launch" in done.stderr
    assert not (scan.folder / "volume.mha").exists()
    assert list((scan.folder / "volume.mha.partial/done").iterdir()) == []
    assert np.allclose(scan.volume(env=small_pool), scan.expected, atol=1e-6)


def test_two_workers_change_no_byte(scan):
    assert np.array_equal(scan.volume("--set", "reconstruction.device=[0, 0]"), scan.expected)
    assert scan.report["slabs"] > 1


def test_a_failed_allocation_leaves_the_older_output_whole(scan, build):
    (scan.folder / "volume.mha").write_text("older")
    cupy = pytest.importorskip("cupy")
    scan.edit("volume", size=[8192, 8192, 16], voxel_mm=0.005)
    scan.edit("reconstruction", gpu_memory="1000 GiB")
    hoard = cupy.cuda.Memory(cupy.cuda.runtime.memGetInfo()[0] - 1100 * 2**20)
    try:
        assert "out of memory" in scan.run("reconstruct", "scan.yaml", "--force", code=3).stderr
    finally:
        del hoard
    assert (scan.folder / "volume.mha").read_text() == "older"
