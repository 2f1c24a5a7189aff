import os
import signal
import subprocess
import time

import numpy as np
import pytest
import tifffile
from conftest import matches
from test_streaming import MPIRUN


@pytest.fixture
def few(scan):
    scan.edit("projections", views={"step": 6})
    scan.edit("reconstruction", method="iterative", passes=3)
    return scan


@pytest.fixture
def fine(few):
    """Its state is larger than a small budget."""
    few.resimulate("--size", 128, "--views", 15, "--axis-offset", 1.25)
    few.edit("reconstruction", passes=3)
    return few


def error_of(scan, volume):
    return np.sqrt(np.mean((volume - scan.read("truth.mha"))[8:-8] ** 2))


def test_fbp_suggests_the_method_that_does_better(few):
    few.edit("reconstruction", passes=None)
    solved = error_of(few, few.volume())
    report = few.report
    assert [done["pass"] for done in report["history"]] == list(range(1, report["passes"] + 1))
    assert report["history"][-1]["residual"] < report["history"][0]["residual"]
    assert report["settled"] and report["weight"] > 0 and "suggested_method" not in report

    few.edit("reconstruction", method=None)
    assert error_of(few, few.volume()) == solved and few.report["cures"][0]["kind"] == "missing_directions"
    few.edit("reconstruction", method="fbp")
    assert solved < error_of(few, few.volume()) / 2
    assert "reconstruction.method=iterative" in few.run("reconstruct", "scan.yaml", "--force").stdout
    few.edit("projections", views=None)
    assert "advice" not in few.run("reconstruct", "scan.yaml", "--force").stdout


def test_the_resolved_config_gives_the_same_bytes(few):
    few.edit("geometry", axis_column="auto")
    few.edit("projections", views={"step": 3}, binning=2)
    few.edit("corrections", rings=3, bad_pixels=True, outliers={"threshold": 0.2}, beam_hardening=[0, 1, 0.01])
    first = few.volume()
    assert first[:, 28:36, 28:36].mean() == pytest.approx(few.expected[:, 28:36, 28:36].mean(), rel=0.05)
    (few.folder / "volume.mha.resolved.yaml").rename(few.folder / "again.yaml")
    assert np.array_equal(few.volume(config="again.yaml"), first)


@pytest.mark.parametrize(("name", "kind"), [("s%d.tif", "float32"), ("v.ome.zarr", "float32"), ("v.nii.gz", "uint16")])
def test_every_output_holds_the_same_volume(few, name, kind):
    few.volume()
    few.run("reconstruct", "scan.yaml", "-o", name, f"--set=output.type={kind}")
    assert few.json("diff", name, "volume.mha", "--tolerance", 1e-4)["relative_rmse"] < 1e-4


@pytest.mark.parametrize("method", ["iterative", "cgls", "sirt"])
def test_budgets_and_ranks_change_no_byte(fine, build, method):
    fine.edit("reconstruction", method=method)
    fine.edit("corrections", rings=2)
    whole = fine.volume()
    assert fine.report["state"] != "files"
    split = fine.volume("--set=reconstruction.host_memory=16 MiB", "--set=reconstruction.gpu_memory=16 MiB")
    assert np.array_equal(split, whole)
    # Both budgets together hold the packed state of `iterative`.
    assert fine.report["state"] == ("host" if build["gpus"] and method == "iterative" else "files")
    if build["mpi"]:
        assert np.array_equal(fine.volume(launcher=[*MPIRUN, "3"]), whole)
        assert fine.report["processes"] == 3
    if build["gpus"]:
        assert np.array_equal(fine.volume("--set=reconstruction.device=[0, 0]"), whole)
    assert not list(fine.folder.glob("*.partial"))


def test_a_region_has_the_same_bytes_under_budgets_and_ranks(few, build):
    few.resimulate("--size", 96, "--views", 72, "--axis-offset", 1.25)
    few.edit("volume", size=[16, 16, 6])
    few.edit("reconstruction", method="iterative", passes=2)
    whole = few.volume()
    assert max(few.report["solver_size"][:2]) <= 44
    assert np.array_equal(
        few.volume("--set=reconstruction.host_memory=12 MiB", "--set=reconstruction.gpu_memory=8 MiB"), whole
    )
    if build["mpi"]:
        assert np.array_equal(few.volume(launcher=[*MPIRUN, "3"]), whole)


def test_ranks_keep_their_state_in_memory(few, build):
    if not build["mpi"]:
        pytest.skip("built without MPI")
    whole = few.volume()
    # With five, some have no slice or no piece of the output.
    few.run("reconstruct", "scan.yaml", "-o", "v.ome.zarr", launcher=[*MPIRUN, "5"])
    assert few.json("diff", "v.ome.zarr", "volume.mha")["relative_rmse"] == 0
    assert np.array_equal(few.volume(launcher=[*MPIRUN, "2"]), whole)
    assert few.report["state"] != "files"


def kill_after_a_checkpoint(few):
    process = subprocess.Popen([few.program, "reconstruct", "scan.yaml", "-o", "v.mha", "-q"], cwd=few.folder)
    while not (few.folder / "v.mha.partial/work/solver-numbers").exists():
        assert process.poll() is None
        time.sleep(0.001)
    process.send_signal(signal.SIGKILL)
    process.wait()


@pytest.mark.parametrize(
    ("files", "size", "phrase"),
    [
        ("checkpoint-*-volume", 100, "the file checkpoint-"),
        ("solver-numbers", 40, "numbers"),
        ("solver-numbers", 0, "numbers"),
    ],
)
def test_a_checkpoint_that_was_cut_short_is_named_and_passed_over(few, build, files, size, phrase):
    few.edit("reconstruction", passes=400 if build["gpus"] else 10)
    whole = few.volume()
    kill_after_a_checkpoint(few)
    for path in matches(few.folder, "v.mha.partial/work/" + files):
        os.truncate(path, size)
    said = few.run("reconstruct", "scan.yaml", "-o", "v.mha", "--resume").stderr
    assert "checkpoint is cut short" in said and phrase in said
    assert np.array_equal(few.read("v.mha"), whole)


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_killed_run_resumes_from_a_pass_to_the_same_bytes(few, build, ranks):
    if ranks and not build["mpi"]:
        pytest.skip("built without MPI")
    few.edit("reconstruction", passes=400 if build["gpus"] else 25)
    whole = few.volume()
    kill_after_a_checkpoint(few)
    resume = "reconstruct", "scan.yaml", "-o", "v.mha", "--resume"
    few.refuses("reconstruction.strength", words=(*resume, "--set=reconstruction.strength=2"))
    report = few.json(*resume, launcher=[*MPIRUN, str(ranks)] if ranks else ())
    assert 0 < report["resumed_passes"] < report["passes"]
    assert report["history"] == few.report["history"]
    assert np.array_equal(few.read("v.mha"), whole)


def test_preview_sweeps_the_strength(few):
    few.resimulate("--size", 64, "--views", 30, "--photons", 3000)
    few.edit("reconstruction", method="iterative")
    few.run("preview", "scan.yaml", "--sweep", "reconstruction.strength=0.1:2.1:1", "-o", "sweep.tif")
    roughness = [np.abs(np.diff(image)).mean() for image in tifffile.imread(few.folder / "sweep.tif")]
    assert roughness[0] > roughness[1] > roughness[2]


def test_a_saddle_is_solved_and_previewed_whole(few):
    angles = np.radians(np.arange(90) * 4.0)
    across, up = np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1), np.array([0, 0, 1.0])
    beam, rise = np.cross(up, across), np.outer(8 * np.sin(2 * angles), up)
    np.savetxt(
        few.folder / "saddle.txt", np.hstack([rise - 150 * beam, rise + 150 * beam, 2 * across, 2 * up + 0 * beam])
    )
    circular = ("source_to_axis_mm", "source_to_detector_mm", "pixel_mm", "angles_deg", "axis_column", "roll_deg")
    few.edit("geometry", vectors="saddle.txt", **dict.fromkeys(circular))
    few.run("project", "truth.mha", "scan.yaml", "-o", "saddle.tif", "--set=projections.views={step: 1}")
    few.edit("projections", files="saddle.tif", values="line_integrals", white_level=None, views={"step": 2})
    few.edit("reconstruction", passes=8)
    volume = few.volume()
    assert error_of(few, volume) < 0.1 * few.read("truth.mha").std()
    few.run("preview", "scan.yaml", "-o", "slice.tif")
    assert np.array_equal(tifffile.imread(few.folder / "slice.tif").squeeze(), volume[32])


def test_bad_values_are_refused_and_leave_nothing(few):
    for key, value, phrase in [
        ("strength", 0, "strength"),
        ("strength", 1e6, "strength"),
        ("passes", 0, "passes"),
        ("passes", 2.5, "passes"),
        ("host_memory", "2 MiB", "it needs at least"),
    ]:
        few.refuses(phrase, words=("reconstruct", "scan.yaml", f"--set=reconstruction.{key}={value}"))
    huge = "--set=corrections.beam_hardening=[0, 1e38]", "--set=reconstruction.method=cgls"
    few.refuses("not finite", words=("reconstruct", "scan.yaml", *huge))


def test_a_key_of_another_method_is_not_passed_over_in_silence(scan):
    assert (
        "reconstruction.strength has no effect"
        in scan.run("reconstruct", "scan.yaml", "--set=reconstruction.strength=2").stderr
    )


@pytest.mark.parametrize("method", ["iterative", "sirt"])
def test_views_of_the_wrong_sign_give_no_empty_volume(few, method):
    tifffile.imwrite(few.folder / "negative.tif", np.log(few.counts() / 60000).astype("f4"))
    few.edit("projections", files="negative.tif", values="line_integrals", white_level=None)
    few.edit("reconstruction", method=method, passes=2)
    few.refuses("mostly negative")
    assert few.volume("--set=reconstruction.nonnegative=false").mean() < 0


def test_a_height_far_from_zero_only_places_the_volume(few):
    few.edit("volume", size=[16, 16, 4])
    low = few.volume().copy()
    few.edit("geometry", height_mm=20000)
    few.edit("volume", center_mm=[0, 0, 20000])
    assert np.allclose(few.volume(), low, atol=1e-6)
