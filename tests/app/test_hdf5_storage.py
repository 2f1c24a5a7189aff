"""HDF5 datasets whose pixels lie in other files."""

import numpy as np
import pytest
from conftest import RAMP, need

h5py = need("h5py")

VOXELS = RAMP.astype("f4")


def save(path, values):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file["d"] = values


def join(path, *sources):
    layout = h5py.VirtualLayout(VOXELS.shape, "f4")
    depth = len(VOXELS) // len(sources)
    for number, source in enumerate(sources):
        layout[number * depth : (number + 1) * depth] = source
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("d", layout)


def test_a_volume_that_lacks_slices_is_refused(empty):
    save(empty.folder / "0.h5", VOXELS[:2])
    join(empty.folder / "v.h5", *(h5py.VirtualSource(f"{number}.h5", "d", (2, 6, 8)) for number in range(2)))
    empty.refuses_volume("v.h5", "slices 2 to 3", "1.h5, which is missing")
    with h5py.File(empty.folder / "v.h5", "w") as file:
        file.create_dataset("d", VOXELS.shape, "f4", chunks=(1, 6, 8))[:3] = VOXELS[:3]
    empty.refuses_volume("v.h5", "slices 3 to 3", "never written")


def test_sources_lie_beside_the_target_of_a_link(empty):
    save(empty.folder / "beamline/frames.h5", VOXELS)
    join(empty.folder / "beamline/v.h5", h5py.VirtualSource("frames.h5", "d", VOXELS.shape))
    (empty.folder / "link.h5").symlink_to("beamline/v.h5")
    assert np.array_equal(empty.converted("link.h5")[0], VOXELS)


@pytest.mark.parametrize(
    ("stored", "cut"),
    [
        (np.array([0 * VOXELS, VOXELS]), np.s_[1]),
        (VOXELS[None], np.s_[...]),
        (np.stack([0 * VOXELS, VOXELS], 1), np.s_[:, 1]),
        (np.array([[0 * VOXELS, VOXELS]]), np.s_[0, 1]),
    ],
)
def test_a_source_may_have_more_axes(empty, stored, cut):
    save(empty.folder / "series.h5", stored)
    join(empty.folder / "v.h5", h5py.VirtualSource("series.h5", "d", stored.shape)[cut])
    assert np.array_equal(empty.converted("v.h5")[0], VOXELS)


@pytest.mark.parametrize("dtype", ["<f4", ">u2"])
def test_plain_files_are_found_beside_their_dataset(empty, dtype):
    data, whole = empty.folder / "data", VOXELS.astype(dtype).tobytes()
    data.mkdir()
    (data / "a.bin").write_bytes(b"head" + whole[:101])
    (data / "b.bin").write_bytes(whole[101:])
    with h5py.File(data / "v.h5", "w") as file:
        file.create_dataset("d", VOXELS.shape, dtype, external=[("./a.bin", 4, 101), ("b.bin", 0, h5py.h5f.UNLIMITED)])
    (empty.folder / "link.h5").symlink_to("data/v.h5")
    assert np.array_equal(empty.converted("data/v.h5")[0], VOXELS)
    assert np.array_equal(empty.converted("link.h5", "--region", "1:5,2:4,0:2")[0], VOXELS[:3, 2:5, 1:6])
    (data / "b.bin").write_bytes(whole[101:-1])
    empty.refuses_volume("data/v.h5", "b.bin, which is cut short")
    (data / "b.bin").unlink()
    empty.refuses_volume("data/v.h5", "b.bin, which is missing")
