"""The rule by which whole jobs cure a scan or withhold its volume. Each cure is in tests/job/cures_test.cpp."""

import shutil

import numpy as np
import pytest
import tifffile
import yaml
from conftest import matches
from PIL import Image

MPIRUN = "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"


def rewrite(scan, counts):
    for path, view in zip(matches(scan.folder, "projections/*.tif"), counts, strict=True):
        tifffile.imwrite(path, np.rint(view).astype("u2"))


def kinds(entries):
    return [entry["kind"] for entry in entries]


def error_of(scan, volume):
    return np.linalg.norm(volume - scan.expected) / np.linalg.norm(scan.expected)


@pytest.fixture
def curable(scan):
    """No axis, two dark views, a hot pixel and a source that fades."""
    scan.expected = scan.volume("--set=projections.views={skip: [57, 58]}").copy()
    (scan.folder / "volume.mha").unlink()
    counts = scan.counts() * np.linspace(1, 0.8, 90)[:, None, None]
    counts[57:59] = 0
    counts[:, 30, 20] = 65535
    rewrite(scan, counts)
    scan.edit("geometry", axis_column=None)
    return scan


@pytest.fixture
def jumped(scan):
    counts = scan.counts()
    counts[50:] = np.roll(counts[50:], 3, axis=1)
    rewrite(scan, counts)
    return scan


def test_a_sound_scan_has_the_bytes_that_it_has_as_given(scan):
    assert np.array_equal(scan.volume().copy(), scan.volume("--as-given"))
    assert scan.json("reconstruct", "scan.yaml", "--force")["cures"] == []


def test_cures_are_applied_and_told(curable):
    assert error_of(curable, curable.volume("--as-given")) > 0.5
    assert curable.report["cures"] == [] and "dark_views" in kinds(curable.report["findings"])
    assert error_of(curable, curable.volume()) < 0.01
    cures = curable.report["cures"]
    assert kinds(cures) == ["dark_views", "stuck_pixels", "axis", "air_drift"] and curable.report["findings"] == []
    assert cures[0]["keys"] == {"projections.views.skip": [57, 58]}
    assert cures[2]["keys"]["geometry.axis_column"] == pytest.approx(32.75, abs=0.05)
    summary = curable.run("reconstruct", "scan.yaml", "--force").stdout
    assert all(cure["message"] in summary for cure in cures)


def test_the_resolved_config_repeats_the_run_with_no_search(curable):
    volume = curable.volume().copy()
    resolved = shutil.copy(curable.folder / "volume.mha.resolved.yaml", curable.folder / "again.yaml")
    assert yaml.safe_load(resolved.read_text())["inspection"]["cure"] is False
    assert np.array_equal(curable.volume(config="again.yaml"), volume)
    assert curable.report["cures"] == [] and curable.report["findings"] == []


def test_check_preview_and_python_cure_as_reconstruct_does(curable, package):
    curable.edit("reconstruction", device="cpu")
    volume = curable.volume().copy()
    cures = curable.report["cures"]
    checked = curable.json("check", "scan.yaml")
    assert (checked["cures"], checked["findings"], checked["withheld"]) == (cures, [], False)
    assert curable.json("reconstruct", "scan.yaml", "--dry-run")["cures"] == cures
    assert curable.json("preview", "scan.yaml", "-o", "slice.tif")["cures"] == cures
    assert np.allclose(tifffile.imread(curable.folder / "slice.tif"), volume[32], atol=1e-4)
    assert package.load(curable.folder / "scan.yaml").cures == cures
    assert package.reconstruct(curable.folder / "scan.yaml", curable.folder / "python.mha")["cures"] == cures
    assert np.array_equal(curable.read("python.mha"), volume)


def test_neither_ranks_nor_threads_nor_budgets_change_a_cure(curable, build):
    volume = curable.volume().copy()
    cures = curable.report["cures"]
    keys = "--set=reconstruction.threads=1", "--set=reconstruction.host_memory=8 MiB"
    assert np.array_equal(curable.volume(*keys), volume) and curable.report["cures"] == cures
    if not build["mpi"]:
        pytest.skip("no MPI")
    assert np.array_equal(curable.volume(launcher=MPIRUN), volume) and curable.report["cures"] == cures


@pytest.mark.parametrize(
    "keys", [(), ("output.type=uint16",), ("reconstruction.method=iterative", "reconstruction.passes=2")]
)
def test_a_spoilt_volume_is_withheld_and_published_at_once_when_accepted(jumped, keys):
    words = "reconstruct", "scan.yaml", *(f"--set={key}" for key in keys)
    failure = jumped.json(*words, code=2)
    assert "jump" in kinds(failure["findings"]) and not (jumped.folder / "volume.mha").exists()
    accept = failure["error"].split("add ")[-1].split()
    assert accept[::2] == ["--accept", "--resume"]
    jumped.run(*words, "--accept", "rings", "--resume", code=2)
    report = jumped.json(*words, *accept)
    assert report["resumed_slices"] == report["size"][2] and report["findings"] == failure["findings"]
    jumped.run(*words, "--accept=all", "-o", "direct.mha")
    assert jumped.json("diff", "volume.mha", "direct.mha")["identical"]


def test_a_withheld_volume_leaves_the_old_one(jumped):
    jumped.volume("--as-given")
    old = (jumped.folder / "volume.mha").read_bytes()
    jumped.run("reconstruct", "scan.yaml", "--force", "--set=reconstruction.filter=hann", code=2)
    assert (jumped.folder / "volume.mha").read_bytes() == old


def test_ranks_withhold_and_accept_together(jumped, build):
    if not build["mpi"]:
        pytest.skip("no MPI")
    assert "withheld" in jumped.run("reconstruct", "scan.yaml", launcher=MPIRUN, code=2).stderr
    report = jumped.json("reconstruct", "scan.yaml", "--accept=all", "--resume", launcher=MPIRUN)
    assert report["resumed_slices"] == report["size"][2]


def test_check_says_that_it_would_be_withheld_and_preview_draws(jumped, package):
    assert jumped.json("check", "scan.yaml", code=1)["withheld"]
    assert not jumped.json("check", "scan.yaml", "--accept=all", code=1)["withheld"]
    assert "view" in jumped.run("preview", "scan.yaml", "-o", "slice.png").stderr
    config, output = jumped.folder / "scan.yaml", jumped.folder / "python.mha"
    with pytest.warns(UserWarning), pytest.raises(package.InputError, match="withheld"):
        package.reconstruct(config, output)
    with pytest.warns(UserWarning):
        assert "jump" in kinds(package.reconstruct(config, output, accept="all")["findings"])


def test_a_stated_number_is_never_replaced(scan):
    scan.edit("geometry", axis_column=29)
    failure = scan.json("reconstruct", "scan.yaml", code=2)
    assert kinds(failure["findings"]) == ["axis"] and "32.7" in failure["error"] and failure["cures"] == []
    assert scan.json("reconstruct", "scan.yaml", "--accept=axis", "--resume")["axis_shift"]["pixels"] == -2.5


def test_a_sweep_of_the_axis_is_not_cured_away(curable):
    curable.run("preview", "scan.yaml", "--sweep", "geometry.axis_column=28.75,32.75", "-o", "sweep.tif")
    wrong, right = np.abs(tifffile.imread(curable.folder / "sweep.tif") - curable.expected[32]).mean((1, 2))
    assert wrong > 5 * right


def test_an_unknown_kind_is_refused(scan):
    scan.refuses("jupm", words=("reconstruct", "scan.yaml", "--accept", "jupm"))


def test_a_measured_scan_whose_beam_is_uneven_is_cured_of_a_fading_source(empty, public_data):
    config = yaml.safe_load((public_data / "cylinder/scan.yaml").read_text())
    config["projections"]["files"], config["volume"]["size"] = "views.tif", [160, 160, 8]
    (empty.folder / "scan.yaml").write_text(yaml.safe_dump(config))
    paths = [public_data / f"cylinder/projections/Projection{angle}.png" for angle in range(0, 360, 2)]
    views = np.array([Image.open(path) for path in paths], "f4")
    tifffile.imwrite(empty.folder / "views.tif", views)
    empty.expected = empty.volume().copy()
    tifffile.imwrite(empty.folder / "views.tif", views * np.linspace(1, 0.7, 180, dtype="f4")[:, None, None])
    faded = error_of(empty, empty.volume("--accept=all", "--set=projections.air=off"))
    assert error_of(empty, empty.volume()) < faded / 2
