import numpy as np
import pytest
import tifffile
from conftest import write_mha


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


def test_a_volume_in_pixels_takes_the_configs_pixel(scan):
    scan.resimulate("--size", 64, "--views", 90, "--beam", "parallel")
    scan.edit("projections", binning=2)
    scan.edit("volume", size=[32, 32, 32], voxel_mm=None)
    scan.volume()
    right = projected(scan, volume="volume.mha")
    scan.edit("geometry", pixel_mm=None)
    scan.volume()
    for words in ((), ("--set=geometry.pixel_mm=0.01",)):
        assert error_of(projected(scan, *words, volume="volume.mha"), right) < 1e-4


def test_a_volume_with_no_unit_is_told_by_its_values(scan):
    right, truth, place = projected(scan), scan.read("truth.mha"), ([0.78125] * 3, [-31.5 * 0.78125] * 3)
    for values in (truth, 1000 * (truth / 0.02 - 1)):
        write_mha(scan.folder / "a.mha", values, *place, unit="")
        assert error_of(projected(scan, "--set=output.water_per_mm=0.02", volume="a.mha"), right) < 1e-4
    words = "project", "a.mha", "scan.yaml", "-o", "other.tif"
    scan.refuses("Hounsfield units; give output.water_per_mm", words=words)
    write_mha(scan.folder / "a.mha", 1000 * truth / 0.02, *place, unit="")
    scan.refuses("names no unit", words=(*words, "--set=output.water_per_mm=0.02"))


def test_a_volume_that_no_ray_meets_is_refused(scan):
    write_mha(scan.folder / "a.mha", np.ones((4, 4, 4)), origin=(0, 0, -410))
    scan.refuses("no ray meets", "-408.5", words=("project", "a.mha", "scan.yaml", "-o", "views.tif"))
    assert projected(scan, "--set=geometry.height_mm=-408.5", volume="a.mha").any()


@pytest.mark.parametrize("voxels_in_pixel", [2, 3.3, 4])
def test_fine_voxels_project_with_their_mass(scan, voxels_in_pixel):
    volume = np.zeros((16, 96, 96))
    volume[7:10, 70:73, 60:63] = 1
    voxel = 1 / voxels_in_pixel
    write_mha(scan.folder / "bead.mha", volume, [voxel] * 3, [-47.5 * voxel, -47.5 * voxel, -7.3 * voxel])
    geometry = "{beam: parallel, pixel_mm: 1, angles_deg: {arc: 180, count: 31}}"
    views = projected(scan, f"--set=geometry={geometry}", "--detector=64,12", volume="bead.mha")
    assert views.shape == (31, 12, 64)
    assert views.sum((1, 2)) == pytest.approx(27 * voxel**3, rel=0.05)
