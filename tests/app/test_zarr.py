"""OME-Zarr 0.4 and 0.5, as the Zarr library writes their arrays."""

import json
import shutil

import numpy as np
import pytest
from conftest import need, write_mha

zarr = need("zarr")
numcodecs = need("numcodecs")

VOXELS = np.random.default_rng(0).integers(1, 60000, (7, 10, 13)).astype("u2")
VOXELS[:4, :4] = 5  # whole chunks of the fill value, which are left out
SIZES = {"x": 1, "y": 2, "z": 3}


def write(path, version, names="zyx", unit="millimeter", voxels=VOXELS, dtype="<u2", **options):
    """`voxels` are z, y, x, and are stored in the order of `names`."""
    axes = [
        {"name": name, "type": "space", "unit": unit}
        if name in SIZES
        else {"name": name, "type": {"t": "time", "c": "channel"}[name]}
        for name in names
    ]
    scale = [SIZES.get(name, 1) for name in names]
    steps = [{"type": "scale", "scale": scale}, {"type": "translation", "translation": [10 * each for each in scale]}]
    ome = {"multiscales": [{"axes": axes, "datasets": [{"path": "s0", "coordinateTransformations": steps}]}]}
    attributes = {"ome": {"version": "0.5", **ome}} if version == 3 else ome
    group = zarr.create_group(path, zarr_format=version, attributes=attributes, overwrite=True)
    others = "".join(name for name in names if name not in SIZES)
    stored = np.einsum(f"{others}zyx->{names}", voxels.reshape((1,) * (len(names) - voxels.ndim) + voxels.shape))
    options.setdefault("chunks", [{"z": 2, "y": 4, "x": 5}.get(name, 2) for name in names])
    group.create_array("s0", shape=stored.shape, dtype=dtype, fill_value=5, **options)[:] = stored


def reads(empty, name="v.zarr"):
    voxels, voxel_mm = empty.converted(name)
    assert np.array_equal(voxels, VOXELS) and voxel_mm == [1, 2, 3] and empty.report["origin_mm"] == [10, 20, 30]


@pytest.mark.parametrize("codec", [None, "Blosc", "GZip", "Zlib", "Zstd", "LZ4"])
@pytest.mark.parametrize(("dtype", "order"), [(">u2", "C"), ("<f4", "F")])
def test_version_2_with_each_codec(empty, codec, dtype, order):
    write(empty.folder / "v.zarr", 2, dtype=dtype, order=order, compressors=codec and getattr(numcodecs, codec)())
    reads(empty)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compressors": None, "serializer": zarr.codecs.BytesCodec(endian="big")},
        {"compressors": [zarr.codecs.GzipCodec(), zarr.codecs.Crc32cCodec()]},
        {"compressors": zarr.codecs.BloscCodec(), "filters": [zarr.codecs.TransposeCodec(order=(1, 2, 0))]},
        {"chunk_key_encoding": {"name": "v2", "separator": "."}},
        {"shards": (4, 8, 10)},
        {
            "shards": {"shape": (6, 4, 15), "index_location": "start"},
            "filters": [zarr.codecs.TransposeCodec(order=(2, 0, 1))],
        },
    ],
)
def test_version_3_with_each_codec(empty, options):
    write(empty.folder / "v.zarr", 3, **options)
    reads(empty)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("names", ["xyz", "yxz", "tczyx", "cxzy"])
def test_axes_go_by_their_names(empty, version, names):
    write(empty.folder / "v.zarr", version, names)
    reads(empty)


@pytest.mark.parametrize("names", ["tzyx", "czyx"])
def test_several_times_or_channels_are_refused(empty, names):
    write(empty.folder / "v.zarr", 3, names, voxels=np.array([VOXELS] * 2))
    empty.refuses_volume("v.zarr", "several channels or times")


@pytest.mark.parametrize(("unit", "mm"), [("angstrom", 1e-7), ("picometer", 1e-9), ("inch", 25.4), ("decimeter", 100)])
def test_lengths_come_in_any_unit(empty, unit, mm):
    write(empty.folder / "v.zarr", 3, unit=unit)
    assert empty.converted("v.zarr")[1] == pytest.approx([mm, 2 * mm, 3 * mm], rel=1e-12, abs=0)


def test_the_one_image_of_bioformats2raw_is_found(empty):
    write(empty.folder / "v.zarr/0", 2, "tczyx", dtype=">u2")
    (empty.folder / "v.zarr/.zattrs").write_text(json.dumps({"bioformats2raw.layout": 3}))
    reads(empty)
    shutil.copytree(empty.folder / "v.zarr/0", empty.folder / "v.zarr/1")
    empty.refuses_volume("v.zarr", "several images", "v.zarr/0")
    reads(empty, "v.zarr/1")


def test_damage_and_unknown_codecs_are_named(empty):
    write(empty.folder / "v.zarr", 3, shards=(4, 8, 10))
    shard = empty.folder / "v.zarr/s0/c/1/0/0"
    shard.write_bytes(shard.read_bytes()[:-1])
    empty.refuses_volume("v.zarr", "c/1/0/0", "damaged or cut short")
    write(empty.folder / "w.zarr", 2, compressors=numcodecs.BZ2())
    empty.refuses_volume("w.zarr", "codec bz2")


def test_a_chunk_that_our_own_volume_lacks_is_a_loss(empty):
    write_mha(empty.folder / "a.mha", np.ones((30, 6, 8)))
    empty.run("convert", "a.mha", "v.ome.zarr")
    (empty.folder / "v.ome.zarr/0/1/0/0").unlink()
    empty.refuses_volume("v.ome.zarr", "0/1/0/0 is missing")
