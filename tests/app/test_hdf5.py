"""HDF5 as detectors and beamlines write it, whole or not."""

import fcntl
import subprocess
import zlib

import h5py
import numpy as np
import pytest
import yaml
from conftest import need, with_open_files


def store(scan, name="scan.h5", data=None, **options):
    with h5py.File(scan.folder / name, "w") as file:
        file.create_dataset("d", data=scan.counts() if data is None else data, **options)
    scan.edit("projections", files=f"{name}:/d")


def virtual(scan, name, pieces, shape=(90, 64, 64)):
    """`pieces` are a place, a file and the shape that its dataset was to have."""
    layout = h5py.VirtualLayout(shape, "u2")
    for place, source, source_shape in pieces:
        layout[place] = h5py.VirtualSource(source, "d", source_shape, "u2")
    with h5py.File(scan.folder / name, "w") as file:
        file.create_virtual_dataset("d", layout)
    scan.edit("projections", files=f"{name}:/d")


def in_three_files(scan):
    for i, part in enumerate(np.split(scan.counts(), 3)):
        store(scan, f"part{i}.h5", part, chunks=(1, 64, 64), compression="gzip")
    virtual(scan, "all.h5", [(np.s_[30 * i : 30 * i + 30], f"part{i}.h5", (30, 64, 64)) for i in range(3)])


@pytest.mark.parametrize("chunks", [(1, 64, 64), (90, 1, 64), (7, 13, 29)])
def test_the_usual_filters_with_chunks_of_any_shape(scan, chunks):
    plugins = need("hdf5plugin")
    for options in (
        {"compression": "gzip", "shuffle": True, "fletcher32": True},
        {"compression": "lzf"},
        plugins.LZ4(nbytes=1000),
        plugins.Zstd(),
        plugins.Blosc(),
        *(plugins.Bitshuffle(cname=name) for name in ("lz4", "zstd", "none")),
    ):
        store(scan, chunks=chunks, **options)
        assert np.array_equal(scan.volume(), scan.expected), options


def test_chunks_in_either_byte_order_unfiltered_or_with_the_librarys_own_filter(scan):
    counts = scan.counts()
    for data, options in (
        (counts.astype(">u2"), {"compression": "gzip", "shuffle": True}),
        (counts.astype(">f8"), {"shuffle": True, "fletcher32": True}),
        (counts.astype("<u4"), {"scaleoffset": 0, "compression": "gzip"}),
    ):
        store(scan, data=data, chunks=(1, 37, 64), **options)
        assert np.array_equal(scan.volume(), scan.expected), options
    store(scan, chunks=(1, 64, 64), compression="gzip")
    with h5py.File(scan.folder / "scan.h5", "a") as file:
        file["d"].id.write_direct_chunk((5, 0, 0), counts[5].tobytes(), filter_mask=1)
    assert np.array_equal(scan.volume(), scan.expected)


@pytest.mark.parametrize("options", [{"compression": "gzip"}, {"fletcher32": True}])
def test_a_chunk_with_a_wrong_checksum_or_size_is_named(scan, options):
    store(scan, chunks=(1, 64, 64), **options)
    with h5py.File(scan.folder / "scan.h5") as file:
        stored = file["d"].id.read_direct_chunk((7, 0, 0))[1]
    for damaged in (stored[:-9] + bytes([stored[-9] ^ 1]) + stored[-8:], zlib.compress(bytes(100))):
        with h5py.File(scan.folder / "scan.h5", "a") as file:
            file["d"].id.write_direct_chunk((7, 0, 0), damaged)
        scan.refuses("frame 7", "damaged")


def test_views_that_are_kept_for_rings_count_against_the_budget_and_change_no_byte(scan):
    scan.edit("corrections", rings=3)
    plain = scan.volume("--set=reconstruction.host_memory=64 MiB").copy()
    plain_bytes = scan.report["host_bytes"]
    store(scan, chunks=(1, 64, 64), compression="gzip")
    assert np.array_equal(scan.volume(), plain)
    assert scan.report["host_bytes"] >= plain_bytes + scan.counts().nbytes


def test_an_unknown_filter_is_named(scan):
    store(scan, **need("hdf5plugin").Blosc2())
    scan.refuses("filter 32026", "HDF5_PLUGIN_PATH")


def test_unwritten_frames_are_named_and_can_be_left_out(scan):
    store(scan)
    with h5py.File(scan.folder / "scan.h5", "w") as file:
        file.create_dataset("d", (90, 64, 64), "u2", chunks=(1, 32, 64))[:80] = scan.counts()[:80]
        file.create_dataset("never", (90, 64, 64), "u2")
    scan.refuses("views 80 to 89", "never written")
    scan.volume("--set", "projections.views={last: 79}")
    scan.edit("projections", files="scan.h5:/never")
    scan.refuses("views 0 to 89", "never written")


def test_virtual_datasets_of_tiles_turns_and_other_virtual_ones(scan):
    counts = scan.counts()
    for i in range(2):
        store(scan, f"half{i}.h5", counts[:, 32 * i : 32 * i + 32])
        store(scan, f"turn{i}.h5", counts[i::2])
    virtual(scan, "tiles.h5", [(np.s_[:, 32 * i : 32 * i + 32], f"half{i}.h5", (90, 32, 64)) for i in range(2)])
    assert np.array_equal(scan.volume(), scan.expected)
    virtual(scan, "turns.h5", [(np.s_[i::2], f"turn{i}.h5", (45, 64, 64)) for i in range(2)])
    assert np.array_equal(scan.volume(), scan.expected)
    virtual(scan, "outer.h5", [(np.s_[:], "/moved/away/turns.h5", (90, 64, 64))])
    assert np.array_equal(scan.volume(), scan.expected)
    (scan.folder / "turn1.h5").unlink()
    scan.refuses("views 1, 3, 5", "turn1.h5, which is missing")


def test_a_virtual_source_that_does_not_hold_its_frames(scan):
    in_three_files(scan)
    path = scan.folder / "part1.h5"
    with path.open() as writer:
        fcntl.flock(writer, fcntl.LOCK_EX)
        scan.refuses("views 30 to 59", "open for writing")
    with h5py.File(path, "w") as file:
        file["d"] = scan.counts()[30:50]
    scan.refuses("views 50 to 59", "ends after 20 frames")
    with h5py.File(path, "w") as file:
        file["other"] = 1
    scan.refuses("views 30 to 59", "has no dataset")
    path.write_bytes(path.read_bytes()[:500])
    scan.refuses("views 30 to 59", "cut short")


def test_more_files_than_may_be_open(scan):
    for i, part in enumerate(np.split(scan.counts(), 45)):
        store(scan, f"part{i}.h5", part, chunks=(2, 8, 64), compression="gzip")
    scan.edit("reconstruction", device="cpu")
    scan.edit("projections", files="part*.h5:/d")
    series = scan.volume(launcher=with_open_files(32)).copy()
    virtual(scan, "all.h5", [(np.s_[2 * i : 2 * i + 2], f"part{i}.h5", (2, 64, 64)) for i in range(45)])
    assert np.array_equal(scan.volume(launcher=with_open_files(32)), series)
    assert np.allclose(series, scan.expected, atol=2e-3)


def test_a_missing_linked_file_is_named(scan):
    with h5py.File(scan.folder / "scan.h5", "w") as file:
        file["exchange/data"] = scan.counts()
        file["far"] = h5py.ExternalLink("gone.h5", "/x")
        file["exchange/data_white"] = h5py.SoftLink("/far")
    scan.edit("projections", files="scan.h5", white_level=None)
    scan.refuses("data_white links to the file gone.h5")


@pytest.mark.parametrize("chunks", [(1, 1024, 1024), (160, 4, 1024)])
def test_a_compressed_scan_stays_within_the_budget(scan, chunks):
    with h5py.File(scan.folder / "big.h5", "w") as file:
        data = file.create_dataset("d", (160, 1024, 1024), "u2", chunks=chunks, compression="gzip")
        packed = zlib.compress(np.full(chunks, 2900, "u2").tobytes())
        for part in data.iter_chunks():
            data.id.write_direct_chunk([axis.start for axis in part], packed)
    scan.edit("projections", files="big.h5:/d")
    scan.edit("geometry", pixel_mm=0.1, axis_column=None, angles_deg={"start": 0, "arc": 360})
    scan.edit("volume", size=[8, 8, 32], voxel_mm=0.05)
    scan.edit("reconstruction", host_memory="32 MiB", device="cpu")
    command = ["time", "-f", "%M", scan.program, "reconstruct", "scan.yaml", "-q"]
    done = subprocess.run(command, cwd=scan.folder, capture_output=True, text=True, check=True)
    assert int(done.stderr.split()[-1]) < (32 + 64 + 64) * 1024


def nxtomo(scan, frames=None, keys=None, **datasets):
    """A flat, and then the views. `datasets` have / spelt as __, and a unit after a value."""
    frames = scan.counts() if frames is None else frames
    with h5py.File(scan.folder / "scan.nx", "w") as file:
        entry = file.create_group("entry")
        entry["instrument/detector/data"] = np.concatenate([np.full_like(frames[:1], 60000), frames])
        entry["instrument/detector/image_key"] = [1, *[0] * len(frames)] if keys is None else keys
        entry["sample/rotation_angle"] = [0, *np.arange(len(frames)) * 4]
        for name, (value, attributes) in datasets.items():
            entry.create_dataset(name.replace("__", "/"), data=value).attrs.update(attributes)
    scan.edit("projections", files="scan.nx", white_level=None)
    scan.edit("geometry", angles_deg=None)


def test_check_images_are_left_out(scan):
    counts = scan.counts()
    marks = ([1, *[0] * 90, -1], {})
    nxtomo(scan, np.concatenate([counts, counts[:1] // 2]), instrument__detector__image_key_control=marks)
    assert np.allclose(scan.volume(), scan.expected, atol=1e-5)


def test_a_translation_that_the_images_lack_is_refused_and_a_stages_jitter_is_not(scan):
    places = np.r_[9000, np.linspace(0, 1, 90)]
    nxtomo(scan, sample__z_translation=(places, {"units": "um"}))
    scan.volume()
    nxtomo(scan, sample__z_translation=(places, {"units": "cm"}))
    scan.refuses("z_translation", "moves by 10 mm", words=("check", "scan.yaml"))


def test_a_flipped_detector_must_be_settled_and_init_does(scan):
    turn = (180, {"units": "degree", "transformation_type": "rotation", "vector": [1, 0, 0]})
    pitch = {"sample__x_pixel_size": (5, {"units": "um"}), "instrument__detector__x_pixel_size": (50, {"units": "um"})}
    nxtomo(scan, scan.counts()[:, ::-1], instrument__detector__transformations__rx=turn, **pitch)
    scan.refuses("flip: [rows]")
    assert np.allclose(scan.volume("--set", "projections.flip=[rows]"), scan.expected, atol=1e-5)
    scan.run("init", "scan.nx", "-o", "new.yaml")
    config = yaml.safe_load((scan.folder / "new.yaml").read_text())
    assert (config["projections"]["flip"], config["geometry"]["pixel_mm"]) == (["rows"], 0.005)


def test_data_exchange_with_no_unit_in_metres_and_as_sinograms(scan):
    with h5py.File(scan.folder / "scan.h5", "w") as file:
        file["exchange/data"] = scan.counts()
        file["measurement/instrument/detector/actual_pixel_size_x"] = 6.5e-6
    assert "no pixel size with a unit" in scan.run("init", "scan.h5", "-o", "new.yaml").stderr
    assert "pixel_mm" not in yaml.safe_load((scan.folder / "new.yaml").read_text())["geometry"]
    with h5py.File(scan.folder / "scan.h5", "a") as file:
        file["measurement/instrument/detector/actual_pixel_size_x"].attrs["units"] = "m"
    scan.run("init", "scan.h5", "-o", "new.yaml", "--force")
    assert yaml.safe_load((scan.folder / "new.yaml").read_text())["geometry"]["pixel_mm"] == 0.0065
    with h5py.File(scan.folder / "scan.h5", "a") as file:
        del file["exchange/data"]
        file.create_dataset("exchange/data", data=scan.counts().transpose(1, 0, 2)).attrs["axes"] = "y:theta:x"
        file["exchange/data_white"] = np.full((64, 3, 64), 60000, "u2")
    scan.edit("projections", files="scan.h5", white_level=None)
    assert np.allclose(scan.volume(), scan.expected, atol=1e-5)
    scan.refuses("holds sinograms", words=("check", "scan.yaml", "--set", "projections.layout=views"))
    with h5py.File(scan.folder / "scan.h5", "a") as file:
        file["exchange/data"].attrs["axes"] = "x:theta:y"
    scan.refuses("x:theta:y", words=("check", "scan.yaml"))


def test_keys_beside_the_frames_as_diamond_has_them(scan):
    counts = scan.counts()
    with h5py.File(scan.folder / "scan.nxs", "w") as file:
        file["entry/imaging/data"] = np.concatenate([np.full_like(counts[:1], 60000), counts])
        file["entry/imaging/image_key"] = [1, *[0] * 90]
    scan.edit("projections", files="scan.nxs", white_level=None)
    assert np.allclose(scan.volume(), scan.expected, atol=1e-5)


def test_init_lists_the_datasets_and_finds_flats_by_name(scan):
    store(scan)
    with h5py.File(scan.folder / "scan.h5", "a") as file:
        file["flat"] = np.full((2, 64, 64), 60000, "u2")
    scan.refuses("/d (90 x 64 x 64)", "/flat (2 x 64 x 64)", words=("init", "scan.h5", "-o", "new.yaml"))
    scan.run("init", "scan.h5:/d", "-o", "new.yaml")
    assert yaml.safe_load((scan.folder / "new.yaml").read_text())["projections"] == {
        "files": "scan.h5:/d",
        "flats": "scan.h5:/flat",
    }
