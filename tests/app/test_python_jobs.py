"""A whole job from Python: scans, previews and volumes in files."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
import yaml
from conftest import need, write_mha
from PIL import Image

tomonest = need("tomonest")
pytestmark = pytest.mark.filterwarnings("ignore:running on the CPU")


def test_a_dict_serves_as_a_config_and_its_scan_keeps_its_folder(scan, monkeypatch):
    config = yaml.safe_load((scan.folder / "scan.yaml").read_text())
    monkeypatch.chdir(scan.folder)
    tomonest.reconstruct(config, "from-dict.mha")
    loaded = tomonest.load(config)
    monkeypatch.chdir("/")
    tomonest.reconstruct(loaded)
    assert np.array_equal(scan.read("from-dict.mha"), scan.expected) and np.array_equal(scan.read(), scan.expected)
    config["geometry"]["pixel_m"] = 1
    with pytest.raises(tomonest.InputError, match=r"^geometry\.pixel_m: .*did you mean"):
        tomonest.load(config)


def test_parts_of_the_line_integrals(scan):
    loaded = tomonest.load(scan.folder / "scan.yaml")
    expected = -np.log(scan.counts() / 60000)
    assert loaded.shape == (90, 64, 64) and np.allclose(loaded.line_integrals(), expected, atol=1e-6)
    for views, rows in ((5, slice(3, 9)), (slice(None, None, -7), -1), ([8, 2, 8], slice(None)), (slice(0), 3)):
        assert np.allclose(loaded.line_integrals(views=views, rows=rows), expected[views][..., rows, :], atol=1e-6)
    with pytest.raises(IndexError):
        loaded.line_integrals(views=90)


@pytest.mark.parametrize(
    ("simulated", "overrides"),
    [
        (
            "--roll 0.5",
            {"geometry.axis_column": "auto", "corrections.rings": 2, "corrections.beam_hardening": [0, 1, 1]},
        ),
        (
            "--jitter 1 --height 3",
            {"projections.binning": 2, "projections.crop": {"columns": [3, 61], "rows": [5, 60]}},
        ),
        ("--pitch 1", {"projections.views": {"first": 9}}),
        ("--detector cylinder --stripes", {"corrections.stripes": True}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_scans_parts_give_fdk_the_commands_volume(scan, simulated, overrides):
    scan.resimulate("--size", 64, "--axis-offset", 1.25, "--oversample", 1, "--no-truth", *simulated.split())
    overrides = {**overrides, "reconstruction.sampling": "exact"}
    loaded = tomonest.load(scan.folder / "scan.yaml", overrides=overrides)
    volume = tomonest.fdk(loaded.line_integrals(), loaded.geometry, loaded.grid, sampling="exact")
    tomonest.reconstruct(scan.folder / "scan.yaml", overrides=overrides)
    assert np.abs(volume - scan.read()).max() < 1e-4 * scan.read().max()


def test_check_align_and_preview_equal_the_commands(scan):
    scan.edit("geometry", axis_column="auto")
    loaded = tomonest.load(scan.folder / "scan.yaml")
    assert tomonest.align(loaded).items() <= scan.json("align", "scan.yaml").items() and loaded.check() == []
    scan.run("preview", "scan.yaml", "--row", 40, "-o", "slice.tif")
    assert np.array_equal(tomonest.preview(loaded, row=40), tifffile.imread(scan.folder / "slice.tif"))
    tifffile.imwrite(scan.folder / "projections/view_00007.tif", np.ones((64, 64), "u2"))
    loaded, report = tomonest.load(scan.folder / "scan.yaml"), scan.json("check", "scan.yaml")
    assert loaded.check() == [] and loaded.cures == report["cures"] and loaded.shape[0] == 89
    scan.edit("projections", views={"skip": []})
    findings = tomonest.load(scan.folder / "scan.yaml").check()
    assert findings == scan.json("check", "scan.yaml", code=1)["findings"] and findings[0]["views"] == [7]


@pytest.mark.filterwarnings("ignore")
def test_a_folder_loads_as_init_would_describe_it(scan):
    with pytest.raises(tomonest.InputError, match=r"does not tell .*pixel_mm"):
        tomonest.load(scan.folder / "projections")
    given = {"source_to_axis_mm": 150, "source_to_detector_mm": 300, "pixel_mm": 1.5625, "angles_deg": {"arc": 360}}
    loaded = tomonest.load(
        scan.folder / "projections", overrides={f"geometry.{key}": each for key, each in given.items()}
    )
    assert loaded.geometry.axis_column == pytest.approx(32.75, abs=0.1)


@pytest.mark.parametrize("name", ["v.h5", "v.ome.zarr", "s/%02d.png", "d/%02d.dcm"])
def test_volumes_keep_their_scale_and_place(scan, name):
    values = np.random.default_rng(0).random((20, 30, 80))[..., ::2]
    grid = tomonest.Grid((40, 30, 20), (0.5, 0.25, 2), (1, 2, 3))
    tomonest.write_volume(scan.folder / name, values, grid, type=np.uint16, range=(0, 1))
    stored = tomonest.open_volume(scan.folder / name)
    assert (stored.shape, stored.unit, repr(stored.grid)) == (values.shape, "1/mm", repr(grid))
    for region in (..., 3, np.s_[2:9, 5:, :-3], np.s_[..., 7], np.s_[::-3, [4, 1], 5:30:4]):
        assert np.allclose(tomonest.read_volume(scan.folder / name, region), values[region], atol=8e-6)
    with pytest.raises(tomonest.InputError, match="exists already"):
        tomonest.write_volume(scan.folder / name, values, grid)


def test_a_part_of_a_volume_that_no_memory_holds(scan):
    write_mha(scan.folder / "v.mha", np.ones((1, 1, 8000)))
    start = (scan.folder / "v.mha").read_bytes().replace(b"8000 1 1\n", b"8000 8000 8000\n")
    with (scan.folder / "v.mha").open("wb") as file:
        file.write(start)
        file.truncate(len(start) + 4 * 8000**3)
    assert tomonest.read_volume(scan.folder / "v.mha", np.s_[0, :2, 5]).tolist() == [1, 0]
    with pytest.raises(tomonest.MachineError, match="reads a part"):
        tomonest.read_volume(scan.folder / "v.mha")
    (scan.folder / "v.mha").unlink()


@pytest.mark.parametrize(
    ("keywords", "phrase"),
    [
        ({"grid": tomonest.Grid((2, 3, 4))}, "reverse"),
        ({"unit": "a\nb"}, "unit"),
        ({"type": "uint8", "range": (1, 0)}, "range"),
        ({"type": "float64"}, "uint16"),
    ],
)
def test_wrong_volumes_are_not_written(tmp_path, keywords, phrase):
    with pytest.raises(tomonest.InputError, match=phrase):
        tomonest.write_volume(tmp_path / "v.mha", np.ones((2, 3, 4)), **keywords)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("source", ["simulated", "measured"])
def test_the_example_goes_from_a_file_to_a_plot(scan, source, request, monkeypatch):
    need("matplotlib")
    path = scan.folder / "tooth.h5"
    if source == "measured":
        path = request.getfixturevalue("public_data") / "tooth/tooth.h5"
    else:
        scan.resimulate("--size", 64, "--beam", "parallel", "--arc", 180, "--views", 180, "--axis-offset", 2.25)
        with need("h5py").File(path, "w") as file:
            file["exchange/data"], file["exchange/theta"] = scan.counts()[:, 31:33], np.arange(180.0)
            file["exchange/data_white"] = np.full((1, 2, 64), 60000, "u2")
    example = scan.root / "docs/example/tooth.py"
    assert len(example.read_text().splitlines()) < 20
    monkeypatch.setenv("PYTHONPATH", str(Path(tomonest.__file__).resolve().parents[1]))
    said = subprocess.run([sys.executable, example, path], cwd=scan.folder, check=True, capture_output=True, text=True)
    axis = float(re.search(r"axis_column=([.\d]+)", said.stdout)[1])
    assert axis == pytest.approx(295.75 if source == "measured" else 33.75, abs=0.5)
    assert np.asarray(Image.open(scan.folder / "tooth.png").convert("L")).std() > 30
