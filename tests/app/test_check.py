"""check, --strict, and what a run tells of its scan. Each kind of fault is in inspection_test.cpp."""

import json
import os

import numpy as np
import pytest
import tifffile
from conftest import matches
from PIL import Image


@pytest.fixture
def spoilt(scan):
    """Taken as it is. test_cures.py has what becomes of it by default."""
    for path in matches(scan.folder, "projections/*.tif")[57:59]:
        tifffile.imwrite(path, np.zeros((64, 64), "u2"))
    scan.edit("inspection", cure=False, accept="all")
    return scan


def test_a_sound_scan_has_no_finding(scan):
    assert scan.json("check", "scan.yaml")["findings"] == []
    assert scan.json("reconstruct", "scan.yaml", "--strict")["findings"] == []


def test_check_names_views_as_the_config_numbers_them_and_draws_them(spoilt):
    found = spoilt.json("check", "scan.yaml", "--set", "projections.views={skip: [3]}", "--png", "c.png", code=1)
    [finding] = found["findings"]
    assert (finding["kind"], finding["views"]) == ("dark_views", [57, 58])
    assert found["warnings"] == [finding["message"]]
    picture = np.array(Image.open(spoilt.folder / "c.png"))
    marked = np.flatnonzero((picture == (255, 60, 60)).all(axis=2).any(axis=1))
    assert marked.mean() / len(picture) == pytest.approx(57.5 / 90, abs=0.06)
    spoilt.run("check", "scan.yaml", "--set", "projections.views={skip: [57, 58]}")
    spoilt.keeps("check", "scan.yaml", "--force", "--png", "projections/view_00003.tif", phrase="view_00003.tif")


def test_every_way_to_reconstruct_warns(spoilt, package):
    assert "views 57 to 58: dark" in spoilt.run("preview", "scan.yaml", "-o", "p.png").stderr
    assert "views 57 to 58: dark" in spoilt.run("reconstruct", "scan.yaml").stderr
    assert "# warning: views 57 to 58: dark" in (spoilt.folder / "volume.mha.resolved.yaml").read_text()
    distances = {"source_to_axis_mm": 150, "source_to_detector_mm": 300}
    geometry = package.cone(np.arange(0, 360, 4), **distances, pixel_mm=1.5625, axis_column=32.75)
    with pytest.warns(UserWarning, match="views 57 to 58: dark"):
        package.fdk(spoilt.counts(), geometry, white_level=60000, device="cpu")


def test_strict_publishes_nothing_and_keeps_the_work(spoilt):
    for words in ((), ("--resume",)):
        assert "dark_views" in spoilt.json("reconstruct", "scan.yaml", "--strict", *words, code=2)["error"]
        assert not (spoilt.folder / "volume.mha").exists()
    report = spoilt.json("reconstruct", "scan.yaml", "--resume")
    assert report["resumed_slices"] == report["size"][2] and len(report["findings"]) == 1
    spoilt.run("reconstruct", "scan.yaml", "--resume", "--strict", code=2)


def test_a_count_guards_against_an_aborted_scan(scan):
    scan.edit("geometry", angles_deg={"start": 0, "arc": 360, "count": 90})
    assert np.array_equal(scan.volume(), scan.expected)
    matches(scan.folder, "projections/*.tif")[-1].unlink()
    scan.refuses("count is 90, but there are 89", words=("check", "scan.yaml"))


def test_the_summary_gives_the_shift_in_mm_and_what_all_views_saw(scan):
    report = scan.json("reconstruct", "scan.yaml", "--dry-run")
    assert report["axis_shift"] == {"pixels": 1.25, "detector_mm": 1.953125, "object_mm": 0.9765625}
    assert report["seen_z_mm"]["axis"] == pytest.approx([-25, 25])
    assert report["seen_z_mm"]["rim"][1] == pytest.approx(25 * (1 - report["field_radius_mm"] / 150))
    summary = scan.run("reconstruct", "scan.yaml", "--dry-run").stdout
    assert "+1.953 mm on the detector" in summary and "seen by all views" in summary
    assert all(line[8] == " " and line[9] != " " for line in summary.splitlines())


@pytest.mark.parametrize("name", ["v.mha", "v.nrrd", "v.nii", "v.tif", "v.ome.zarr"])
def test_with_no_pixel_size_nothing_says_mm(scan, name):
    scan.edit("geometry", beam="parallel", source_to_axis_mm=None, source_to_detector_mm=None, pixel_mm=None)
    scan.edit("volume", voxel_mm=None)
    assert " mm" not in scan.run("reconstruct", "scan.yaml", "-o", name).stdout
    about = scan.json("info", name)
    assert (about["unit"], about["voxel_mm"]) == ("1/pixel", None)
    again = scan.json("reconstruct", f"{name}.resolved.yaml", "--dry-run")
    assert again["length_unit"] == "pixel"


@pytest.mark.parametrize(
    "name",
    ["a\\b", "run.h5:1", 'say "it\'s" #1', "%04d *?", "tab\there\x85", "line\nbreak ", os.fsdecode(b"m\xe9sure")],
)
def test_any_folder_name_survives_the_resolved_config(scan, name):
    scan.folder = scan.folder.rename(scan.folder.with_name(name))
    scan.run("reconstruct", "scan.yaml", "-o", "first.mha")
    assert np.array_equal(scan.volume(config="first.mha.resolved.yaml"), scan.expected)


def test_the_public_scans_have_no_finding(scan, public_data):
    scan.run("init", public_data / "tooth/tooth.h5", "-o", "tooth.yaml")
    for config in ("tooth.yaml", public_data / "cylinder/scan.yaml", public_data / "disc/scan.yaml"):
        assert json.loads(scan.run("check", config, "--json").stdout)["findings"] == []
