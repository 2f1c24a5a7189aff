"""measure agrees with NumPy."""

import numpy as np
import pytest
import tifffile
from conftest import write_mha
from PIL import Image


@pytest.mark.parametrize("region", [None, "3:90,20:,7:7"])
def test_figures_percentiles_and_histogram(scan, region):
    """Far from zero, on both sides of it, and in more than one part."""
    values = np.random.default_rng(0).normal(0, 1, (40, 200, 300)).astype("f4")
    values[8:] += 1e4
    write_mha(scan.folder / "v.mha", values)
    found = scan.json("measure", "v.mha", "--histogram", 7, *(["--region", region] if region else []))
    part = (values[7:8, 20:, 3:91] if region else values).astype("f8")
    assert [found[key] for key in ("count", "min", "max")] == [part.size, part.min(), part.max()]
    assert [found["mean"], found["std"]] == pytest.approx([part.mean(), part.std()], rel=1e-9)
    percents = [float(percent) for percent in found["percentiles"]]
    assert len(percents) == 9
    assert list(found["percentiles"].values()) == pytest.approx(np.percentile(part, percents), rel=1e-9)
    counts, edges = np.histogram(part, 7)
    assert found["histogram"] == {"counts": counts.tolist(), "edges": pytest.approx(edges)}


def test_what_is_not_finite_is_counted_and_left_out(scan):
    write_mha(scan.folder / "v.mha", np.array([[[1, np.nan, 3, np.inf, -np.inf]]]))
    found = scan.json("measure", "v.mha", "--histogram", 2, "--range", "0,2")
    assert (found["count"], found["not_finite"], found["mean"], found["percentiles"]["50"]) == (2, 3, 2, 2)
    assert found["histogram"]["counts"] == [0, 1] and "3 voxels" in found["warnings"][0]
    nothing = scan.json("measure", "v.mha", "--region", "1,0,0", "--png", "plot.png")
    assert (nothing["count"], nothing["mean"], nothing["min"]) == (0, None, None)


def test_a_profile_is_trilinear_and_in_millimetres(scan):
    z, y, x = np.indices((50, 60, 70))
    write_mha(scan.folder / "v.mha", x + 10 * y + 100 * z, spacing=(0.5, 0.25, 2))
    profile = scan.json("measure", "v.mha", "--line", "69,1.5,3:2,59,49")["profile"]
    assert profile["length_mm"] == pytest.approx(np.linalg.norm([67 * 0.5, 57.5 * 0.25, 46 * 2]))
    assert profile["distances_mm"] == pytest.approx(np.linspace(0, profile["length_mm"], 68))
    assert profile["values"] == pytest.approx(np.linspace(384, 5492, 68))
    assert profile["width_mm"] is None


def test_the_width_of_a_wall_between_unequal_sides(scan):
    wall = np.interp(np.arange(40), [10, 14, 21, 27], [0, 4, 4, 1])
    write_mha(scan.folder / "v.mha", wall[None, None], spacing=(0.1, 1, 1))
    assert scan.json("measure", "v.mha", "--line", "0,0,0:39,0,0")["profile"]["width_mm"] == pytest.approx(1.2)
    tifffile.imwrite(scan.folder / "plain.tif", wall[None].astype("f4"))
    found = scan.json("measure", "plain.tif", "--line", "39,0,0:0,0,0", "--histogram", 4, "--png", "plot.png")
    assert (found["length_unit"], found["profile"]["width_mm"]) == ("voxel", pytest.approx(12))
    assert Image.open(scan.folder / "plot.png").size == (824, 768)


@pytest.mark.parametrize(
    "words", ["--line 1,2,3", "--line 0,0,0:64,0,0", "--line 1,1,1:1,1,1", "--region 0:64,:,:", "--range 0,1"]
)
def test_wrong_flags_are_named(scan, words):
    scan.refuses(words.split()[0], words=("measure", "truth.mha", *words.split()))
