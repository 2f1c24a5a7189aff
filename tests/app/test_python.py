"""The Python package gives the command's bytes."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from conftest import need

tomonest = need("tomonest")
pytestmark = pytest.mark.filterwarnings("ignore:running on the CPU", "ignore:alignment has low confidence")

ANGLES = np.arange(0, 360, 4)
GEOMETRY = tomonest.cone(ANGLES, source_to_axis_mm=150, source_to_detector_mm=300, pixel_mm=1.5625, axis_column=32.75)
GRID = tomonest.Grid((64, 64, 64), 0.78125)


def test_fdk_and_reconstruct_equal_the_command(scan):
    volume = tomonest.fdk(scan.counts(), GEOMETRY, GRID, white_level=60000)
    assert np.array_equal(volume, scan.expected) and volume.flags.writeable
    report = tomonest.reconstruct(scan.folder / "scan.yaml", overrides={"volume.mask": True})
    assert report["size"] == [64, 64, 64]
    assert np.array_equal(scan.read(), scan.expected)


def test_a_path_that_is_not_utf_8_stays_as_it_is(scan):
    name = os.fsdecode(b"m\xe9sure.mha")
    tomonest.reconstruct(scan.folder / "scan.yaml", scan.folder / name)
    assert np.array_equal(scan.read(name), scan.expected)
    with pytest.raises(tomonest.InputError) as refusal:
        tomonest.reconstruct(scan.folder / "scan.yaml", scan.folder / name)
    assert f"{name} exists already" in str(refusal.value)


def test_astra_vectors_and_the_default_grid(scan):
    sin, cos, zero = np.sin(np.radians(ANGLES)), np.cos(np.radians(ANGLES)), 0 * ANGLES
    source, across = 150 * np.c_[sin, -cos, zero], 1.5625 * np.c_[cos, sin, zero]
    vectors = np.c_[source, -source - 1.25 * across, across, zero, zero, zero + 1.5625]
    geometry = tomonest.from_astra(
        {"type": "cone_vec", "Vectors": vectors, "DetectorRowCount": 64, "DetectorColCount": 64}
    )
    line_integrals = -np.log(scan.counts() / 60000)
    assert np.allclose(tomonest.fdk(line_integrals, geometry, GRID), scan.expected, atol=5e-5)
    assert tomonest.fdk(line_integrals, geometry).shape[::-1] == tomonest.Grid().resolved(geometry, 64, 64).size


def test_backproject_sums_views_along_any_trajectory():
    along_z = [0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0]
    along_y = [0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]
    views = np.random.default_rng(0).random((2, 8, 8), "f4")
    geometry = tomonest.VectorGeometry([along_z, along_y], "parallel")
    volume = tomonest.backproject(views, geometry, tomonest.Grid((8, 8, 8), 1), sampling="exact")
    assert np.allclose(volume, views[0][None] + views[1][:, None])


@pytest.mark.parametrize(
    ("projections", "error", "phrase"),
    [
        (np.ones((90, 1, 8, 64)), ValueError, "shape"),
        (np.ones((89, 8, 64)), ValueError, "89 projections"),
        (np.ones((90, 8, 64), "c8"), TypeError, "float32"),
        (np.ones((90, 0, 64)), ValueError, "limit"),
        ([[[1.0]]], TypeError, "list"),
    ],
)
def test_wrong_arrays_raise_ordinary_exceptions(projections, error, phrase):
    with pytest.raises(error, match=phrase):
        tomonest.fdk(projections, GEOMETRY, GRID)


def test_any_array_is_copied_where_it_must_be(scan):
    counts = scan.counts()
    with need("h5py").File(scan.folder / "counts.h5", "w") as file:
        dataset = file.create_dataset("counts", data=counts, compression="gzip")
        for array in (
            np.asfortranarray(counts),
            counts.repeat(2, 2)[..., ::2],
            counts.astype(">u2"),
            counts.astype("i8"),
            dataset,
        ):
            assert np.array_equal(tomonest.fdk(array, GEOMETRY, GRID, white_level=60000), scan.expected)


@pytest.mark.parametrize("place", ["host", "gpu"])
def test_every_correction_and_an_automatic_axis_equal_the_command(scan, place, request):
    random = np.random.default_rng(0)
    flats, darks = (random.poisson(level, (3, 64, 64)).astype("u2") for level in (60000, 50))
    for name, frames in (("flats", flats), ("darks", darks)):
        tifffile.imwrite(scan.folder / f"{name}.tif", frames, photometric="minisblack")
    corrections = {"bad_pixels": True, "outliers": {"threshold": 0.1}, "rings": 2, "beam_hardening": [0, 1, 0.1]}
    pixels = {"crop": {"rows": [4, 59]}, "binning": 2}
    scan.edit("corrections", **corrections)
    scan.edit("projections", **pixels, flats="flats.tif", darks="darks.tif", white_level=None)
    scan.edit("geometry", axis_column="auto", roll_deg="auto")
    counts = scan.counts()
    if place == "gpu":
        request.getfixturevalue("gpu")
        torch = pytest.importorskip("torch")
        counts, flats = (torch.asarray(each.astype("f4"), device="cuda") for each in (counts, flats))
    keywords = {"flat": flats, "dark": darks, "roll_deg": "auto", **corrections, **pixels}
    volume = tomonest.fdk(counts, replace(GEOMETRY, axis_column=None), GRID, axis_column="auto", **keywords)
    assert np.array_equal(volume.tolist(), scan.volume())
    with pytest.raises(tomonest.InputError, match="cannot be auto"):
        tomonest.Grid().resolved(replace(GEOMETRY, axis_column="auto"), 64, 64)


def test_one_sinogram_gives_one_slice():
    angles = np.arange(180.0)
    across = np.arange(80) - 42.25 - 9 * np.cos(np.radians(angles))[:, None]
    counts = 1000 * np.exp(-0.04 * np.sqrt(np.maximum(15**2 - across**2, 0)))
    geometry = tomonest.parallel(angles, axis_column="auto", central_row=500)
    image = tomonest.fdk(counts, geometry, tomonest.Grid((65, 65, 9), 1), flat=np.full((4, 80), 1000))
    distance = np.hypot(*(np.indices((65, 65)) - np.array([32, 41])[:, None, None]))
    assert image[distance < 12] == pytest.approx(0.02, rel=0.02) and abs(image[distance > 18].mean()) < 0.0002
    with pytest.raises(tomonest.InputError, match="not enough for a slice"):
        tomonest.fdk(counts, geometry, roll_deg=1)
    with pytest.raises(tomonest.InputError, match="flat must have the shape"):
        tomonest.fdk(counts, geometry, flat=np.ones((4, 79)))


@pytest.mark.parametrize("place", ["host", "gpu"])
def test_no_call_depends_on_the_calls_before_it(place, build):
    if place == "gpu" and not build["gpus"]:
        pytest.skip("no GPU")
    move = np.asarray if place == "host" else lambda array: need("torch").from_numpy(array).cuda()
    offsets = np.arange(96) - 47.5 - 9 * np.cos(np.radians(ANGLES))[:, None]
    discs = [np.sqrt(np.maximum(radius**2 - offsets**2, 0), dtype="f4") for radius in (20, 30, 60)]
    sinograms = [*discs, discs[0] * np.float32(1e-9), discs[1].astype("u2")]

    def slice_of(sinogram, anew=False):
        if anew:
            tomonest._arrays._KEPT.clear()
        volume = tomonest.fdk(move(sinogram), tomonest.parallel(ANGLES, pixel_mm=1))
        return volume if place == "host" else volume.cpu().numpy()

    fresh = [slice_of(sinogram, anew=True) for sinogram in sinograms]
    kept = [slice_of(sinogram) for sinogram in sinograms]
    assert all(np.array_equal(one, other) for one, other in zip(kept, fresh, strict=True))
    assert kept[0][48, 48] == pytest.approx(0.5, rel=0.02)
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(slice_of, 4 * sinograms)), 4 * fresh)


def test_each_call_follows_its_own_keywords():
    sinogram = np.random.default_rng(1).random((len(ANGLES), 32), dtype="f4")
    geometry = tomonest.parallel(ANGLES, pixel_mm=1)
    ramp, hann = (tomonest.fdk(sinogram, geometry, filter=name) for name in ("ramp", "hann"))
    assert not np.array_equal(ramp, hann)
    for _ in range(2):
        with pytest.raises(tomonest.InputError, match="filter"):
            tomonest.fdk(sinogram, geometry, filter="han")
    assert np.array_equal(tomonest.fdk(sinogram, geometry, filter="ramp"), ramp)


def test_geometries_have_short_reprs():
    shifted = tomonest.parallel(np.arange(3600) / 10, axis_column=0, shifts=np.ones((3600, 2)))
    assert repr(shifted) == (
        "CircularGeometry(parallel, 3600 views from 0 to 359.9 degrees, pixel_mm=(1, 1), axis_column=0, "
        "shifts=<3600 of them>)"
    )
    assert repr(tomonest.VectorGeometry(np.ones((900, 12)))).startswith("VectorGeometry(cone, 900 views")


@pytest.fixture
def ctrl_c():
    """A background job inherits a SIGINT that is ignored, and Python then leaves it so."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    blocked = signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    yield
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    signal.signal(signal.SIGINT, handler)


@pytest.mark.usefixtures("ctrl_c")
def test_other_threads_run_and_ctrl_c_stops_a_long_job():
    geometry = tomonest.parallel(np.linspace(0, 180, 200000))
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    started = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        tomonest.fdk(np.ones((200000, 4, 8), "f4"), geometry, tomonest.Grid((1000, 1000, 64), 0.005), device="cpu")
    assert time.monotonic() - started < 120  # the whole job takes many times that


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_gpu_arrays_stay_on_the_gpu(scan, name):
    library = pytest.importorskip(name)
    counts = scan.counts().astype("f4")
    on_gpu = library.asarray(counts, device="cuda") if name == "torch" else library.asarray(counts)
    volume = tomonest.fdk(on_gpu, GEOMETRY, GRID, white_level=60000)
    assert (type(volume), volume.device) == (type(on_gpu), on_gpu.device)
    assert np.array_equal(volume.tolist(), scan.expected)
