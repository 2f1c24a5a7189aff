"""convert keeps each value at its place."""

import shutil

import numpy as np
import pytest
import tifffile
from conftest import matches, need, write_mha
from PIL import Image

NAMES = ["v.nrrd", "v.nii.gz", "v.tif", "v.h5", "v.ome.zarr", "t/%03d.tif", "p/%03d.png", "d/%03d.dcm"]
VALUES = np.random.default_rng(0).random((21, 34, 45)).astype("f4") / 20
PLACE = {"spacing": (0.5, 0.25, 2), "origin": (-3, 7, 11)}


@pytest.fixture
def source(scan):
    write_mha(scan.folder / "source.mha", VALUES, **PLACE)
    return scan


@pytest.mark.parametrize("name", NAMES)
def test_there_and_back(source, name):
    source.run("convert", "source.mha", name, "--type", "uint16")
    report = source.json("convert", name.partition("/")[0], "back.mha")
    assert np.abs(source.read("back.mha") - VALUES).max() < 0.51 * np.ptp(VALUES) / 65535
    assert [*report["voxel_mm"], *report["origin_mm"]] == pytest.approx([*PLACE["spacing"], *PLACE["origin"]])
    assert report["unit"] == "1/mm"
    source.keeps("convert", "source.mha", name, phrase="--force")
    source.keeps("convert", name, name, "--force", phrase="an input")
    source.run("convert", "source.mha", name, "--force", "--region", ":,:,0:1")
    assert source.json("info", name)["size"] == [45, 34, 2]


def test_a_region_is_binned_about_the_right_centres(source):
    report = source.json("convert", "source.mha", "v.mha", "--region", "4:20,3:,1:7", "--binning", 3)
    means = VALUES[1:7, 3:33, 4:19].reshape(2, 3, 10, 3, 5, 3).mean((1, 3, 5))
    assert np.allclose(source.read("v.mha"), means, rtol=1e-6)
    assert (report["voxel_mm"], report["origin_mm"]) == ([1.5, 0.75, 6], [-0.5, 8, 15])


def test_a_range_clips_and_says_so(source):
    report = source.json("convert", "source.mha", "p/%02d.png", "--type", "uint8", "--range", "0.01,0.04")
    wanted = np.rint((VALUES.astype("f8") - 0.01) / 0.03 * 255)
    assert np.array_equal([Image.open(path) for path in matches(source.folder, "p/*")], wanted.clip(0, 255))
    assert report["clipped_voxels"] == np.count_nonzero(wanted != wanted.clip(0, 255)) > 0
    assert "clipped" in report["warnings"][0]


def test_hounsfield_units_are_made_once_and_stay_whole(source):
    source.run("convert", "source.mha", "hu.nrrd", "--water-per-mm", 0.02)
    source.run("convert", "hu.nrrd", "hu.tif", "--type", "int16")
    assert np.abs(tifffile.imread(source.folder / "hu.tif") - 1000 * (VALUES / 0.02 - 1)).max() < 0.501
    source.refuses("in HU", words=("convert", "hu.tif", "again.tif", "--water-per-mm", 0.02))


def test_turned_and_mirrored_axes_are_put_upright(source):
    sitk = need("SimpleITK")
    image = sitk.ReadImage(str(source.folder / "source.mha"))
    sitk.WriteImage(sitk.DICOMOrient(image, "IRP"), str(source.folder / "turned.nrrd"))
    source.run("convert", "turned.nrrd", "v.mha")
    assert source.json("diff", "v.mha", "source.mha")["identical"]
    image.SetDirection([0.8, -0.6, 0, 0.6, 0.8, 0, 0, 0, 1])
    sitk.WriteImage(image, str(source.folder / "oblique.nrrd"))
    source.refuses("oblique", words=("convert", "oblique.nrrd", "o.mha"))


def test_a_volume_with_no_voxel_size_gets_none_unless_it_is_given(source):
    tifffile.imwrite(source.folder / "plain.tif", VALUES)
    for name in ("v.h5", "v.nii", "p/%d.png"):
        source.run("convert", "plain.tif", name)
        assert source.json("info", name)["voxel_mm"] is None
    source.refuses("--voxel-mm", words=("convert", "plain.tif", "d/%d.dcm"))
    source.run("convert", "plain.tif", "d/%d.dcm", "--voxel-mm", 0.004, "--binning", 2)
    assert source.json("info", "d")["voxel_mm"] == pytest.approx([0.008] * 3)


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("v.mha --range 0,1", "--type"),
        ("v.mha --type uint8 --range 1,0", "lower value first"),
        ("v.mha --type int32", "int16"),
        ("v.mha --binning 22", "21 voxels along z"),
        ("v.mha --water-per-mm 0", "positive"),
        ("v.mha --voxel-mm 1", "states no voxel size"),
        ("p/%d.png --type float32", "uint16 or uint8"),
        ("v.dcm", "slice_%04d.dcm"),
    ],
)
def test_refusals(source, words, phrase):
    source.refuses(phrase, words=("convert", "source.mha", *words.split()))


def test_an_integer_never_stands_for_nan(scan):
    write_mha(scan.folder / "v.mha", np.array([[[1, np.nan]]]))
    scan.refuses("NaN", words=("convert", "v.mha", "new/v.tif", "--type", "uint8"))
    scan.run("convert", "v.mha", "v.tif")
    assert np.isnan(tifffile.imread(scan.folder / "v.tif").ravel()[1])


@pytest.mark.parametrize("words", ["measure v.mha --histogram 9", "convert v.mha v.ome.zarr --type uint8"])
def test_memory_does_not_grow_with_the_volume(scan, words):
    write_mha(scan.folder / "v.mha", np.ones((1, 1024, 1024)))
    header = (scan.folder / "v.mha").read_bytes().replace(b"1024 1024 1\n", b"1024 1024 128\n")
    with (scan.folder / "v.mha").open("wb") as file:
        file.write(header)
        file.truncate(len(header) + 127 * 2**22)
    peak_kib = scan.run(*words.split(), launcher=["/usr/bin/time", "--format=%M"]).stderr.split()[-1]
    assert int(peak_kib) < 256 * 1024


@pytest.mark.parametrize("name", ["v.mha", "v.nrrd", "v.nii", "v.tif", "v.h5", "v.ome.zarr", "s/%02d.png"])
def test_a_binned_volume_in_pixels_gets_its_true_values_and_place(scan, name):
    scan.resimulate("--size", 64, "--views", 90, "--beam", "parallel")
    scan.edit("projections", binning=2)
    scan.edit("volume", size=[32, 32, 32], voxel_mm=None)
    right, report = scan.volume().copy(), scan.json("info", "volume.mha")
    scan.edit("geometry", pixel_mm=None)
    scan.run("reconstruct", "scan.yaml", "-o", name)
    scan.run("convert", name, "again.mha")
    for source in (name, "again.mha"):
        voxels, voxel_mm = scan.converted(source, "--voxel-mm", 2 * 0.78125)
        assert np.abs(voxels - right).max() < 1e-5 and voxel_mm == pytest.approx(report["voxel_mm"])
        assert scan.report["origin_mm"] == pytest.approx(report["origin_mm"], abs=1e-5)


def test_a_volume_stored_z_fastest_is_read_in_long_runs(empty):
    stored = np.random.default_rng(0).random((70, 40, 530), "f4")
    write_mha(empty.folder / "a.mha", stored)
    turned = b"NDims = 3\nTransformMatrix = 0 0 1 0 1 0 1 0 0\n"
    (empty.folder / "a.mha").write_bytes((empty.folder / "a.mha").read_bytes().replace(b"NDims = 3\n", turned))
    assert np.array_equal(empty.converted("a.mha")[0], stored.T)
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    empty.run("convert", "a.mha", "b.mha", launcher=["strace", "-f", "-o", "calls", "-e", "trace=pread64"])
    assert (empty.folder / "calls").read_text().count("pread64(") < stored.size / 100
