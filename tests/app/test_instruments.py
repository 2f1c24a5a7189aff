"""Each instrument's scan, through each command."""

import h5py
import numpy as np
import pytest
import tifffile
import yaml
from conftest import need
from test_hdf5 import nxtomo

pytestmark = pytest.mark.filterwarnings("ignore:running on the CPU")

INSTRUMENTS = {
    "helix": ("--rows", 32, "--pitch", -0.9, "--roll", 0.5),
    "cylinder": ("--detector", "cylinder"),
    "laminography": ("--tilt", 20),
    "shifts": ("--jitter", 2),
    "stripes": ("--stripes", "--photons", 50000),
    "phase": ("--fringes", "5,0.003,5000"),
}


@pytest.fixture(params=INSTRUMENTS)
def instrument(request, scan):
    scan.resimulate("--size", 64, "--axis-offset", 1.25, *INSTRUMENTS[request.param])
    scan.edit("reconstruction", method="fbp")
    return scan


def config_of(scan, name="scan.yaml"):
    return yaml.safe_load((scan.folder / name).read_text())


def assert_water_and_bead(scan, volume, level=0.02):
    position = scan.bead_position(volume, scan.report["voxel_mm"], scan.report["origin_mm"])
    assert position == pytest.approx(scan.bead_mm, abs=0.15)
    middle = len(volume) // 2
    assert np.median(volume[middle - 10 : middle + 10, 20:44, 20:44]) == pytest.approx(0.02, rel=level)


def level_of(scan):
    """Laminography never measures a part of the ends of the rod."""
    return 0.1 if "tilt_deg" in config_of(scan)["geometry"] else 0.02


def test_reconstruct_within_any_budget_and_from_the_resolved_config(instrument):
    assert_water_and_bead(instrument, instrument.volume(), level_of(instrument))
    instrument.edit("volume", size=[250, 250, 200], voxel_mm=0.2)
    whole = instrument.volume()
    (instrument.folder / "volume.mha.resolved.yaml").rename(instrument.folder / "resolved.yaml")
    budgets = "--set=reconstruction.host_memory=16 MiB", "--set=reconstruction.gpu_memory=48 MiB"
    assert np.array_equal(instrument.volume(*budgets, config="resolved.yaml"), whole)
    assert instrument.report["slabs"] > 1


def test_preview_and_check(instrument):
    instrument.edit("reconstruction", device="cpu")
    instrument.run("preview", "scan.yaml", "-o", "slice.tif")
    assert np.allclose(tifffile.imread(instrument.folder / "slice.tif"), instrument.volume()[32], atol=1e-4)
    assert instrument.json("check", "scan.yaml")["findings"] == []


def test_iterative(instrument):
    instrument.edit("reconstruction", method="iterative", passes=4)
    assert_water_and_bead(instrument, instrument.volume(), level_of(instrument))


def test_python_gives_the_commands_bytes(instrument):
    tomonest, config = need("tomonest"), config_of(instrument)
    counts, keys = instrument.counts(), config["geometry"]
    keys.pop("beam", None)
    angles = np.arange(len(counts)) * (keys.pop("angles_deg")["arc"] / len(counts))
    if "shifts" in keys:
        keys["shifts"] = np.loadtxt(instrument.folder / keys["shifts"])
    options = {"white_level": config["projections"]["white_level"], **config.get("corrections", {})}
    volume = tomonest.fdk(counts, tomonest.cone(angles, **keys), tomonest.Grid((64, 64, 64), 0.78125), **options)
    assert np.array_equal(volume, instrument.volume())


@pytest.mark.parametrize("beam", ["cone", "parallel"])
def test_align_finds_the_axis_of_a_tilted_scan_and_preview_its_tilt(scan, beam):
    scan.resimulate("--size", 64, "--axis-offset", 1.25, "--tilt", 35, "--beam", beam)
    scan.edit("reconstruction", method="fbp")
    assert scan.json("align", "scan.yaml", "--set=geometry.axis_column=28")["axis_column"] == pytest.approx(
        32.75, abs=0.15
    )
    scan.run("preview", "scan.yaml", "--sweep", "geometry.tilt_deg=15:55:20", "-o", "tilts.tif")
    # The smallest bead lies in the middle slice.
    assert tifffile.imread(scan.folder / "tilts.tif")[:, 18:21, 28:31].mean((1, 2)).argmax() == 1


@pytest.mark.parametrize(("name", "sense"), [("y_translation", 1), ("z_translation", -1)])
def test_a_helix_from_nxtomos_translation_in_either_sense(scan, name, sense):
    scan.resimulate("--size", 64, "--rows", 32, "--pitch", 0.9)
    expected, counts, geometry = scan.volume(), scan.counts(), config_of(scan)["geometry"]
    angles = np.linspace(0, geometry["angles_deg"]["arc"], len(counts), endpoint=False)
    with h5py.File(scan.folder / "scan.nx", "w") as file:
        file["entry/instrument/detector/data"] = counts
        file["entry/instrument/detector/image_key"] = [0] * len(counts)
        file["entry/sample/rotation_angle"] = angles % 360
        places = 7 + sense * geometry["helix_mm_per_turn"] * angles / 360
        file.create_dataset(f"entry/sample/{name}", data=places / 1000).attrs["units"] = "m"
    scan.edit("projections", files="scan.nx")
    scan.edit("geometry", angles_deg=None, helix_mm_per_turn=None)
    assert np.allclose(scan.volume(), expected, atol=1e-5)


def test_a_helix_whose_listed_angles_start_again(scan):
    scan.resimulate("--size", 32, "--views", 36, "--pitch", 0.3, "--oversample", 1, "--no-truth")
    scan.edit("projections", views={"skip": [3]})
    expected = scan.volume()
    angles = np.linspace(0, config_of(scan)["geometry"]["angles_deg"]["arc"], len(scan.counts()), endpoint=False)
    scan.edit("geometry", angles_deg=(angles % 360).tolist())
    assert np.allclose(scan.volume(), expected, atol=1e-5)


def test_a_sample_that_creeps_along_the_axis_is_followed_with_a_warning(scan):
    scan.resimulate("--size", 64, "--views", 90, "--pitch", 0.15, "--arc", 360)
    expected = scan.volume()
    nxtomo(scan, sample__z_translation=(np.r_[0, np.arange(90) / 12], {"units": "mm"}))
    scan.edit("geometry", helix_mm_per_turn=None)
    assert np.allclose(scan.volume(), expected, atol=1e-5)
    assert "moves by 7.417 mm along the axis" in " ".join(scan.report["warnings"])


def test_flats_before_and_after_a_beam_that_drifts(scan):
    gains = 1 + np.linspace(0, 0.06, 90)[:, None, None] * np.sin(np.arange(64) / 2.5) * np.ones((64, 1))
    counts, flats = (scan.counts() * gains).astype("f4"), (60000 * gains[[0, -1]]).astype("f4")
    for name, images in (("drifting", counts), ("before", flats[0]), ("after", flats[1])):
        tifffile.imwrite(scan.folder / f"{name}.tif", images)
    scan.edit("projections", files="drifting.tif", white_level=None, flats=["before.tif", "after.tif"])
    with_mean = np.abs(scan.volume("--as-given") - scan.expected).max()
    volume = scan.volume()
    assert [cure["keys"] for cure in scan.report["cures"]] == [{"projections.flats_over_time": "interpolate"}]
    assert np.abs(volume - scan.expected).max() < with_mean / 20

    tomonest = need("tomonest")
    geometry = tomonest.cone(
        np.arange(0, 360, 4), source_to_axis_mm=150, source_to_detector_mm=300, pixel_mm=1.5625, axis_column=32.75
    )
    grid = tomonest.Grid((64, 64, 64), 0.78125)
    assert np.array_equal(tomonest.fdk(counts, geometry, grid, flat=flats, flats_over_time="interpolate"), volume)
    scan.edit("projections", flats="before.tif", flats_over_time="interpolate")
    scan.refuses("flats from two times", words=("check", "scan.yaml"))


def test_shifts_as_a_spreadsheet_saves_them_and_too_few(scan):
    scan.resimulate("--size", 64, "--jitter", 2)
    expected, path = scan.volume(), scan.folder / "shifts.txt"
    lines = path.read_text().replace(" ", ";").replace(".", ",").splitlines()
    path.write_text("\ufeffcolumns;rows\r\n" + "\r\n".join(lines))
    assert np.array_equal(scan.volume(), expected)
    path.write_text("\n".join(lines[1:]))
    scan.refuses("95 shifts for 96 projections", words=("check", "scan.yaml"))


def test_a_stated_centre_of_zero_stays_on_a_helix(scan):
    scan.resimulate("--size", 32, "--pitch", 1, "--oversample", 1, "--no-truth")
    scan.edit("projections", views={"first": 20})
    scan.edit("volume", size=None, center_mm=None)

    def middle_z():
        plan = scan.json("reconstruct", "scan.yaml", "--dry-run")
        return plan["origin_mm"][2] + plan["voxel_mm"][2] * (plan["size"][2] - 1) / 2

    assert abs(middle_z()) > 1
    scan.edit("volume", center_mm=[0, 0, 0])
    assert middle_z() == pytest.approx(0, abs=1e-9)
