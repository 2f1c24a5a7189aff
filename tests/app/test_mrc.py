"""MRC files as microscopes and older programs write them."""

import struct

import numpy as np
import pytest
import yaml
from conftest import RAMP

IMOD = 1146047817


def write(scan, voxels, mode, angstroms=(2, 2, 2), extremes=(0, 0), version=0, extension=b"", imod=None, rows_axis=2):
    header = bytearray(1024)
    size = voxels.shape[::-1]
    cell = *np.multiply(size, angstroms), 90, 90, 90
    struct.pack_into("<4i12x3i6f3i2f", header, 0, *size, mode, *size, *cell, 1, rows_axis, 3, *extremes)
    struct.pack_into("<4si", header, 104, extension, version)
    if imod is not None:
        struct.pack_into("<2i", header, 152, IMOD, imod)
    header[208:212] = b"MAP "
    (scan.folder / "v.mrc").write_bytes(header + voxels.tobytes())


@pytest.mark.parametrize(
    ("angstroms", "mm"),
    [
        ((1e4, 2e4, 4e4), [1e-3, 2e-3, 4e-3]),
        ((1, 1, 4), [1e-7, 1e-7, 4e-7]),
        ((2, 2, 0), [2e-7] * 3),
        ((1, 1, 1), None),
    ],
)
def test_the_cell_gives_all_three_sides_of_a_voxel(empty, angstroms, mm):
    write(empty, RAMP.astype("f4"), 2, angstroms)
    assert empty.converted("v.mrc")[1] == (mm and pytest.approx(mm))


@pytest.mark.parametrize(
    ("stored", "header", "right"),
    [
        (RAMP, {"extremes": (1, 192)}, RAMP),
        (RAMP, {"extremes": (1, 192), "version": 20140}, RAMP),
        (RAMP - 100, {"extremes": (-99, 92)}, RAMP - 100),
        (RAMP - 100, {"version": 20141}, RAMP - 100),
        (RAMP, {"imod": 0}, RAMP),
        (RAMP - 128, {"imod": 1, "version": 20140}, RAMP),
        (RAMP // 2, {}, RAMP // 2),
    ],
)
def test_bytes_have_the_sign_that_their_writer_meant(empty, stored, header, right):
    write(empty, stored.astype("u1"), 0, **header)
    assert np.array_equal(empty.converted("v.mrc")[0], right)


def test_bytes_of_unknown_sign_are_refused(empty):
    write(empty, RAMP.astype("u1"), 0)
    empty.refuses_volume("v.mrc", "v.mrc", "whether its bytes are signed")


@pytest.mark.parametrize(
    ("header", "step"),
    [({"extension": b"FEI1"}, -1), ({"extension": b"FEI2", "imod": 0}, 1), ({"rows_axis": -2, "imod": 0}, -1)],
)
def test_rows_that_start_at_the_top_are_turned(empty, header, step):
    write(empty, RAMP.astype("f4"), 2, version=20140, **header)
    assert np.array_equal(empty.converted("v.mrc")[0], RAMP[:, ::step])


def test_init_flips_a_tilt_series_from_fei(scan):
    write(scan, scan.counts()[:, ::-1], 6, version=20140, extension=b"FEI1")
    scan.run("init", "v.mrc", "-o", "new.yaml")
    flip = yaml.safe_load((scan.folder / "new.yaml").read_text())["projections"]["flip"]
    scan.edit("projections", files="v.mrc", flip=flip)
    assert np.array_equal(scan.volume(), scan.expected)
