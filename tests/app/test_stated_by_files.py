"""What a file states is applied, or refused by name."""

import json

import numpy as np
import pytest
import tifffile
import yaml
from conftest import need, with_open_files
from PIL import Image, ImageOps


def as_stack(scan, images, **options):
    tifffile.imwrite(scan.folder / "stack.tif", images, **{"photometric": "minisblack", **options})
    scan.edit("projections", files="stack.tif")


@pytest.mark.parametrize("orientation", range(2, 9))
def test_an_orientation_must_be_settled_and_init_does(scan, orientation):
    places = Image.fromarray(np.arange(64 * 64, dtype="i4").reshape(64, 64))
    places.getexif()[274] = orientation
    shown = np.array(ImageOps.exif_transpose(places)).ravel()
    stored = scan.counts().reshape(90, -1)[:, np.argsort(shown)].reshape(90, 64, 64)
    as_stack(scan, stored, extratags=[(274, "H", 1, orientation)])
    scan.refuses("orientation", "flip: []")
    assert np.array_equal(scan.converted("stack.tif")[0], scan.counts())
    assert np.array_equal(scan.converted("stack.tif", "--region", "3:40,9:20,5:6")[0], scan.counts()[5:7, 9:21, 3:41])
    scan.run("init", "stack.tif", "-o", "new.yaml")
    keys = yaml.safe_load((scan.folder / "new.yaml").read_text())["projections"]
    scan.edit("projections", flip=keys["flip"], transpose=keys.get("transpose"))
    assert np.array_equal(scan.volume(), scan.expected)


def test_inverted_greys_palettes_and_channels_are_refused(scan):
    counts = scan.counts()
    as_stack(scan, counts, photometric="miniswhite")
    scan.refuses("MinIsWhite")
    ramp = np.tile(np.arange(256, dtype="u2") * 257, (3, 1))
    as_stack(scan, (counts // 256).astype("u1"), photometric="palette", colormap=ramp[:, ::-1])
    scan.refuses("palette")
    for options in ({"imagej": True}, {"ome": True}, {}):
        as_stack(scan, np.stack([counts, counts], 1), metadata={"axes": "ZCYX"}, **options)
        scan.refuses("2 channels")
    as_stack(scan, (counts // 256).astype("u1"), photometric="palette", colormap=ramp)
    scan.run("info", "stack.tif")
    as_stack(scan, counts, imagej=True)  # which calls all frames channels
    assert np.array_equal(scan.volume(), scan.expected)


def test_a_thumbnail_before_the_frames_is_passed_over(scan):
    with tifffile.TiffWriter(scan.folder / "stack.tif") as file:
        file.write(np.zeros((8, 8, 3), "u1"), subfiletype=1)
        file.write(scan.counts(), photometric="minisblack")
    scan.edit("projections", files="stack.tif")
    assert np.array_equal(scan.volume(), scan.expected)


def test_units_of_length(scan):
    voxels = np.ones((5, 6, 7), "f4")
    about = {"axes": "ZYX", "unit": "um", "zunit": "mm", "spacing": 3}
    tifffile.imwrite(scan.folder / "v.tif", voxels, imagej=True, resolution=(0.5, 0.25), metadata=about)
    assert scan.json("info", "v.tif")["voxel_mm"] == pytest.approx([0.002, 0.004, 3])
    head = "NRRD0004\ntype: float\ndimension: 3\nsizes: 7 6 5\nendian: little\nencoding: raw\n"
    space = 'space dimension: 3\nspace directions: (2,0,0) (0,2,0) (0,0,4)\nspace units: "um" "um" "um"\n'
    (scan.folder / "v.nrrd").write_bytes(f"{head}{space}\n".encode() + voxels.tobytes())
    assert scan.json("info", "v.nrrd")["voxel_mm"] == pytest.approx([0.002, 0.002, 0.004])
    (scan.folder / "v.nrrd").write_bytes(f"{head}kinds: domain domain list\n\n".encode() + voxels.tobytes())
    assert scan.json("info", "v.nrrd")["size"] == [7, 6, 5]


def ome_zarr(scan, values, axes):
    group = need("zarr").open_group(scan.folder / "v.zarr", mode="w", zarr_format=2)
    chunks = (*[1] * (values.ndim - 1), values.shape[-1])
    group.create_array("0", data=values, chunks=chunks, fill_value=np.nan, compressors=None)
    kinds = {"t": {"type": "time"}, "c": {"type": "channel"}}
    image = {
        "version": "0.4",
        "axes": [{"name": name, **kinds.get(name, {"type": "space", "unit": "micrometer"})} for name in axes],
        "datasets": [{"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [2] * len(axes)}]}],
        "coordinateTransformations": [{"type": "scale", "scale": [5] * len(axes)}],
    }
    (scan.folder / "v.zarr/.zattrs").write_text(json.dumps({"multiscales": [image]}))


@pytest.mark.parametrize(("axes", "shape"), [("yx", (3, 4)), ("czyx", (1, 2, 3, 4)), ("tczyx", (1, 1, 2, 3, 4))])
def test_ome_zarr_of_two_to_five_axes(scan, axes, shape):
    values = np.full(shape, 7, "f4")
    values[..., 0, :] = np.nan
    ome_zarr(scan, values, axes)
    about = scan.json("info", "v.zarr")
    assert about["size"] == [4, 3, 1 if axes == "yx" else 2]
    assert (about["voxel_mm"][0], about["minimum"]) == (pytest.approx(0.01), 7)


def test_ome_zarr_with_channels_is_refused(scan):
    for axes, shape in (("cyx", (2, 3, 4)), ("czyx", (2, 2, 3, 4))):
        ome_zarr(scan, np.ones(shape, "f4"), axes)
        scan.refuses("channels", words=("info", "v.zarr"))


def test_signed_names_and_angles_in_names(scan):
    counts = scan.counts()
    for i in range(90):
        tifffile.imwrite(scan.folder / f"tilt_{4 * i - 180}.tif", counts[i])
        tifffile.imwrite(scan.folder / f"toy_{i * 37 % 90 * 4}.0_{i:03}.tif", counts[i * 37 % 90])
    scan.edit("projections", files="tilt_*.tif")
    assert np.array_equal(scan.volume(), scan.expected)
    scan.edit("projections", files="toy_*.tif")
    scan.edit("geometry", angles_deg=[i * 37 % 90 * 4 for i in range(90)])
    assert np.array_equal(scan.volume(), scan.expected)


def test_more_raw_stacks_than_may_be_open(scan):
    for i, part in enumerate(np.split(scan.counts(), 45)):
        part.tofile(scan.folder / f"p_{i}.raw")
    scan.edit("reconstruction", device="cpu")
    expected = scan.volume().copy()
    scan.edit("projections", files="p_*.raw", raw={"size": [64, 64], "type": "uint16"})
    assert np.array_equal(scan.volume(launcher=with_open_files(24)), expected)
