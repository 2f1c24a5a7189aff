"""The CPU's faster samplings, as a user meets them."""

import numpy as np


def test_auto_grids_the_measured_tooth_and_its_resolved_config_repeats_that(scan, public_data):
    scan.run("init", public_data / "tooth/tooth.h5", "-o", "tooth.yaml")
    exact = scan.volume(
        "--set", "reconstruction.device=cpu", "--set", "reconstruction.sampling=exact", config="tooth.yaml"
    )
    gridded = scan.volume("--set", "reconstruction.device=cpu", config="tooth.yaml")
    assert scan.report["sampling"] == "gridding"
    assert np.linalg.norm(gridded - exact) < 0.02 * np.linalg.norm(exact)
    assert abs(gridded.mean() / exact.mean() - 1) < 1e-3
    (scan.folder / "volume.mha.resolved.yaml").rename(scan.folder / "again.yaml")
    assert np.array_equal(scan.volume(config="again.yaml"), gridded)


def test_gridding_takes_the_cpu_by_itself_and_any_budget_gives_the_same_bytes(scan):
    scan.resimulate("--beam", "parallel", "--size", 128)
    scan.edit("reconstruction", sampling="gridding", device=None)
    whole = scan.volume()
    assert (scan.report["device"], scan.report["sampling"], scan.report["warnings"]) == ("cpu", "gridding", [])
    assert np.array_equal(scan.volume("--set", "reconstruction.host_memory=6 MiB"), whole)
    assert scan.report["slabs"] > 2


def test_gridding_is_refused_for_a_cone_and_passed_over_by_a_solver(scan):
    scan.edit("reconstruction", sampling="gridding")
    scan.refuses("gridding", "the beam is a cone")
    scan.edit("reconstruction", method="sirt", passes=1)
    scan.volume()
    assert scan.report["sampling"] != "gridding" and "auto is used" in " ".join(scan.report["warnings"])
