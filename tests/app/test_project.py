import numpy as np
import pytest
import tifffile


def line_integrals(scan):
    return -np.log(scan.counts() / 60000)


def projected(scan, *words, volume="truth.mha"):
    scan.run("project", volume, "scan.yaml", "-o", "views.tif", "--force", *words)
    return tifffile.imread(scan.folder / "views.tif")


def error_of(values, reference):
    return np.linalg.norm(values - reference) / np.linalg.norm(reference)


def test_the_true_volume_gives_the_simulated_views(scan):
    views = projected(scan)
    # The rod is longer than the volume.
    assert error_of(views[:, 10:-10], line_integrals(scan)[:, 10:-10]) < 0.02
    assert np.array_equal(projected(scan, "--set=reconstruction.host_memory=4 MiB"), views)
    assert np.array_equal(projected(scan, "--set=projections.views={step: 7}"), views[::7])


def test_a_volume_keeps_its_place_and_its_unit(scan):
    scan.edit("volume", size=[50, 56, 30], center_mm=[2, -1, 6])
    scan.volume()
    plain = projected(scan, volume="volume.mha")
    rows = plain.sum((0, 2))
    assert rows @ np.arange(64) / rows.sum() == pytest.approx(31.5 + 6 / scan.report["voxel_mm"][2], abs=0.5)
    scan.run("reconstruct", "scan.yaml", "-o", "hu.nrrd", "--set=output.water_per_mm=0.02")
    scan.edit("volume", size=None, center_mm=None)
    scan.refuses("water_per_mm", words=("project", "hu.nrrd", "scan.yaml", "-o", "other.tif"))
    assert error_of(projected(scan, "--set=output.water_per_mm=0.02", volume="hu.nrrd"), plain) < 1e-5


def test_a_detector_stands_in_for_the_images(scan):
    views = projected(scan)
    assert np.allclose(projected(scan, "--detector", "64,20"), views[:, 22:42], atol=1e-4)
    scan.edit("projections", files=None)
    scan.refuses("count", words=("project", "truth.mha", "scan.yaml", "-o", "other.tif", "--detector", "64,64"))
    scan.edit("geometry", angles_deg={"arc": 360, "count": 90})
    assert np.array_equal(projected(scan, "--detector", "64,64"), views)


def test_nothing_is_lost_and_bad_input_is_named(scan):
    project = "project", "truth.mha", "scan.yaml", "-o"
    scan.keeps(*project, "truth.mha", "--force", phrase="truth.mha")
    scan.keeps(*project, "projections/view_00001.tif", "--force", phrase="view_00001.tif")
    scan.refuses("--detector", words=(*project, "v.tif", "--detector", "0,3.5"))
    scan.refuses("reaches the source", words=(*project, "v.tif", "--set=geometry.source_to_axis_mm=30"))
    data = (scan.folder / "truth.mha").read_bytes()
    (scan.folder / "truth.mha").write_bytes(data[:-4] + np.float32("nan").tobytes())
    scan.refuses("not finite", words=(*project, "v.tif"))
