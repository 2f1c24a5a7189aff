"""Motion that the scan itself shows, as the commands tell it and keep it."""

import re

import numpy as np
import pytest
import yaml
from PIL import Image
from test_cures import MPIRUN


@pytest.fixture
def shaken(empty):
    """Its config does not state the shifts."""
    empty.resimulate("--size", 48, "--views", 60, "--jitter", 2, "--drift", 2)
    empty.edit("geometry", shifts=None)
    return empty


def config_of(scan, name="scan.yaml"):
    return yaml.safe_load((scan.folder / name).read_text())


def test_simulate_states_the_motion_that_it_adds(empty):
    empty.resimulate("--size", 48, "--views", 120)
    still = empty.volume("--as-given").copy()
    empty.resimulate("--size", 48, "--views", 120, "--drift", 3, "--wobble", 2)
    table = np.genfromtxt(empty.folder / "shifts.txt", names=True)
    assert table.dtype.names == ("dx", "dy", "turn_deg", "tip_deg")
    assert (table["dy"][-1], table["turn_deg"].max()) == pytest.approx((3, 2), abs=0.02)
    inner = np.s_[12:-12, 10:-10, 10:-10]
    stated, ignored = (
        np.std((empty.volume("--as-given", *words) - still)[inner]) for words in ((), ("--set", "geometry.shifts=off"))
    )
    assert stated < 0.25 * ignored
    assert empty.json("check", "scan.yaml")["findings"] == []


def test_the_resolved_config_repeats_the_cure(shaken):
    cured = shaken.volume().copy()
    (cure,) = shaken.report["cures"]
    assert cure["kind"] == "motion" and len(cure["keys"]["geometry.shifts"]["dx"]) == 60
    (shaken.folder / "volume.mha.resolved.yaml").rename(shaken.folder / "again.yaml")
    assert np.array_equal(shaken.volume(config="again.yaml"), cured)
    assert shaken.report["cures"] == []


def test_two_ranks_give_the_same_volume(shaken, build):
    if not build["mpi"]:
        pytest.skip("no MPI")
    alone = shaken.volume().copy()
    assert np.array_equal(shaken.volume(launcher=MPIRUN), alone)


def test_align_writes_the_shifts_beside_the_config_and_draws_them(shaken):
    (shaken.folder / "scan.shifts.txt").write_text("mine")
    found = shaken.json("align", "scan.yaml", "--write", "--png", "motion.png")
    assert found["reliable"] and found["central_row_error"] is None
    assert config_of(shaken)["geometry"]["shifts"] == "scan.shifts2.txt"
    assert (shaken.folder / "scan.shifts.txt").read_text() == "mine"
    written, true = (np.loadtxt(shaken.folder / name) for name in ("scan.shifts2.txt", "shifts.txt"))
    assert np.array_equal(written[:, 1], found["motion"]["shifts"]["dy"])
    assert np.std(written[:, 1] - true[:, 1]) < 0.1
    assert Image.open(shaken.folder / "motion.png").width > 1200
    assert shaken.json("check", "scan.yaml")["findings"] == []
    assert "motion       the scan shows none" in shaken.run("align", "scan.yaml").stdout


def test_align_says_what_a_scan_cannot_tell(empty):
    empty.resimulate("--size", 48, "--beam", "parallel")
    text = empty.run("align", "scan.yaml", "--png", "still.png").stdout
    assert "central_row  23.5 is kept; this scan cannot tell" in text
    assert empty.json("align", "scan.yaml")["motion"] is None


def test_beads_are_refused_where_there_are_none(scan):
    scan.keeps("align", "scan.yaml", "--beads", 5, "--write", phrase="--beads: ")


def test_the_batchs_page_shows_the_motion_and_its_cure(shaken):
    shaken.run("batch", "scan.yaml", shaken.folder, "-o", "results")
    page = (shaken.folder / "results/index.html").read_text()
    assert [len(points.split()) for points in re.findall(r'<polyline[^>]* points="([^"]*)"', page)] == [60, 60]
    assert page.count("<img") == 4 and "before the cure" in page


def test_lists_of_shifts_must_fit_the_views(scan):
    scan.edit("geometry", shifts={"dx": [0, 1], "dy": [0]})
    scan.refuses("geometry.shifts.dy", "it has 1 numbers, and the list before it 2")
    scan.edit("geometry", shifts={"dx": [0, 1]})
    scan.refuses("there are 2 shifts for 90 projections")


def test_python_gets_the_whole_geometry(package, empty):
    empty.resimulate("--size", 48, "--views", 60, "--jitter", 1, "--wobble", 1)
    empty.edit("geometry", detector_slant_deg=0.5)
    empty.edit("reconstruction", device="cpu")
    empty.edit("inspection", cure=False, accept="all")
    expected = empty.volume()
    scan = package.load(empty.folder / "scan.yaml")
    assert np.shape(scan.geometry.shifts) == (60, 7) and scan.geometry.detector_slant_deg == 0.5
    assert np.allclose(package.fdk(scan.line_integrals(), scan.geometry, scan.grid, device="cpu"), expected, atol=1e-5)
