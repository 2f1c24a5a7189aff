"""A shift for each view, from a table."""

import numpy as np
import pytest
import tifffile

SHIFTS = np.random.default_rng(0).integers(-2, 3, (90, 2))


def test_micrometres_on_the_detector_are_as_good_as_pixels(scan):
    scan.edit("geometry", shifts="shifts.csv", pixel_mm=[1.5, 1.6])
    scan.edit("inspection", accept="motion")
    np.savetxt(scan.folder / "shifts.csv", SHIFTS)
    right = scan.volume().copy()
    np.savetxt(
        scan.folder / "shifts.csv", SHIFTS * [1500, 1600], "%d", ";", header="dx (µm);dy (µm)", encoding="latin-1"
    )
    assert np.allclose(scan.volume(), right, atol=1e-7)
    scan.edit("geometry", beam="parallel", pixel_mm=None, source_to_axis_mm=None, source_to_detector_mm=None)
    scan.refuses("they are lengths", words=("check", "scan.yaml"))


@pytest.mark.parametrize(("first", "others"), [(3, 0), (2, 2)])
def test_a_previews_row_is_that_of_most_views(scan, first, others):
    scan.run("preview", "scan.yaml", "--row", 38, "-o", "right.tif")
    rows = [first] + [others] * 89
    tifffile.imwrite(
        scan.folder / "views.tif", [np.roll(view, row, 0) for view, row in zip(scan.counts(), rows, strict=True)]
    )
    np.savetxt(scan.folder / "shifts.txt", np.c_[np.zeros(90), rows])
    scan.edit("projections", files="views.tif")
    scan.edit("geometry", shifts="shifts.txt")
    scan.run("preview", "scan.yaml", "--row", 38 + others, "-o", "shifted.tif")
    assert np.allclose(*(tifffile.imread(scan.folder / name) for name in ("shifted.tif", "right.tif")), atol=1e-6)
