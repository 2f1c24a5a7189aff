"""The Python package gives the command's bytes."""

import os
import signal
import threading
import time

import numpy as np
import pytest
from conftest import need

tomonest = need("tomonest")
pytestmark = pytest.mark.filterwarnings("ignore:running on the CPU")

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
        (np.ones((90, 64)), ValueError, "shape"),
        (np.ones((89, 8, 64)), ValueError, "89 projections"),
        (np.ones((90, 8, 64), "c8"), TypeError, "float32"),
        (np.ones((8, 90, 64)).transpose(1, 0, 2), ValueError, "contiguous"),
        (np.ones((90, 0, 64)), ValueError, "limit"),
        ([[[1.0]]], TypeError, "list"),
    ],
)
def test_wrong_arrays_raise_ordinary_exceptions(projections, error, phrase):
    with pytest.raises(error, match=phrase):
        tomonest.fdk(projections, GEOMETRY, GRID)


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
