"""The range that an integer type gets when none is given."""

import numpy as np
import pytest
import tifffile
from conftest import write_mha

SAMPLE = np.random.default_rng(0).normal(0.02, 0.002, (32, 32, 32))


@pytest.mark.parametrize(("kind", "hot"), [("uint8", 0.6), ("uint8", -0.6), ("uint16", 1e5)])
def test_hot_voxels_do_not_cost_the_sample_its_greys(empty, kind, hot):
    spoilt = SAMPLE.copy()
    spoilt[5, 5, 5:8] = hot
    write_mha(empty.folder / "a.mha", spoilt)
    report = empty.json("convert", "a.mha", "b.tif", "--type", kind)
    assert 3 <= report["clipped_voxels"] <= 16
    assert len(np.unique(tifffile.imread(empty.folder / "b.tif"))) > 200


@pytest.mark.parametrize(
    ("kind", "background", "bead"), [("uint16", SAMPLE, 1), ("uint8", SAMPLE, 3), ("uint8", 0 * SAMPLE, 1)]
)
def test_nothing_is_clipped_without_need(empty, kind, background, bead):
    volume = background.copy()
    volume[:bead, :bead, :bead] = 0.6
    write_mha(empty.folder / "a.mha", volume)
    report = empty.json("convert", "a.mha", "b.tif", "--type", kind)
    assert report["clipped_voxels"] == 0 and report["range"] == pytest.approx([volume.min(), 0.6])


def test_a_reconstruction_in_bytes_spares_the_greys_under_any_budget(scan):
    speck = "{radii_mm: 0.45, center_mm: [0.39, 0.39, 0.39], per_mm: 4}"
    (scan.folder / "p.yaml").write_text(f"extent_mm: 50\nshapes: [{{radii_mm: 15, per_mm: 0.02}}, {speck}]")
    scan.run("simulate", "p.yaml", "-o", ".", "--force", "--size", 64, "--views", 90)
    scan.volume()
    clipped = scan.json("convert", "volume.mha", "right.tif", "--type", "uint8")["clipped_voxels"]
    for budget in ("auto", "2 MiB"):
        words = "--set=output.type=uint8", f"--set=reconstruction.host_memory={budget}"
        assert scan.json("reconstruct", "scan.yaml", "-o", "v.tif", "--force", *words)["clipped_voxels"] == clipped > 0
        assert scan.json("diff", "v.tif", "right.tif")["identical"]


@pytest.mark.parametrize("name", ["d/%02d.dcm", "v.nii"])
def test_metal_keeps_its_hounsfield_units(scan, name):
    right = 1000 * (scan.expected / 0.0004 - 1)
    step = np.ceil(right.max() / 32767)
    write_mha(scan.folder / "a.mha", scan.expected)
    scan.edit("output", water_per_mm=0.0004, type="int16")
    for words in (
        ("reconstruct", "scan.yaml", "-o", name),
        ("convert", "a.mha", name, "--type=int16", "--water-per-mm=0.0004"),
    ):
        assert scan.json(*words, "--force")["clipped_voxels"] == 0
        assert step > 1 and np.abs(scan.converted(name)[0] - right).max() < 0.51 * step


@pytest.mark.parametrize("name", ["v.nii", "v.nii.gz", "v.tif", "d/%d.dcm"])
@pytest.mark.parametrize("level", [0, 0.0123, -7e6])
def test_a_constant_volume_keeps_its_value(empty, name, level):
    write_mha(empty.folder / "a.mha", np.full((2, 3, 4), level))
    empty.run("convert", "a.mha", name, "--type", "int16")
    assert (empty.converted(name)[0] == np.float32(level)).all()
