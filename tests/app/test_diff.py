import numpy as np
import pytest
import tifffile
from PIL import Image


def test_figures_exit_codes_and_picture(scan):
    other = scan.volume("--set", "reconstruction.filter=hann").astype("f8")
    truth = scan.read("truth.mha").astype("f8")
    found = scan.json("diff", "volume.mha", "truth.mha", "--png", "d.png", code=1)
    rmse = np.sqrt(np.mean((other - truth) ** 2))
    assert found["rmse"] == pytest.approx(rmse)
    assert found["relative_rmse"] == pytest.approx(rmse / np.sqrt(np.mean(truth**2)))
    assert found["psnr"] == pytest.approx(20 * np.log10(np.ptp(truth) / rmse))
    assert found["correlation"] == pytest.approx(np.corrcoef(other.ravel(), truth.ravel())[0, 1])
    assert abs(other - truth)[tuple(found["max_abs_at"][::-1])] == abs(other - truth).max() == found["max_abs"]
    assert Image.open(scan.folder / "d.png").height > 1200
    assert scan.json("diff", "volume.mha", "truth.mha", "--tolerance", 0.3)["passed"]


def test_another_tools_axes_scale_and_region(scan):
    ours = scan.volume("--set", "volume.size=[50, 40, 30]")
    theirs = 10 * ours.transpose(1, 0, 2)[::-1]  # its z is our -y, and its y our z
    theirs[0, 0, 0] = np.nan
    tifffile.imwrite(scan.folder / "theirs.tif", theirs)
    words = "diff", "volume.mha", "theirs.tif", "--axes", "x,-z,y"
    assert scan.json(*words, "--scale", 0.1, code=1)["not_finite"] == 1
    assert scan.json(*words, "--scale", "fit", "--region", "1:49,:,:")["scale"] == pytest.approx(0.1)
    scan.refuses("differ in size", words=words[:3])


def test_grids_that_conflict_are_bad_input(scan):
    scan.volume("--set", "volume.center_mm=[0, 0, 0.5]")
    scan.refuses("origin", "--ignore-geometry", words=("diff", "volume.mha", "truth.mha"))
    scan.run("diff", "volume.mha", "truth.mha", "--ignore-geometry", "--tolerance", 1)
