"""FITS files as cameras write them."""

import numpy as np
import pytest
from conftest import RAMP, need


def write(scan, stored, cut=0, **more):
    """Its last block is not filled."""
    sides = {f"NAXIS{axis + 1}": side for axis, side in enumerate(stored.shape[::-1])}
    cards = {"SIMPLE": "T", "BITPIX": 16, "NAXIS": 3, **sides, **more}
    header = "".join(f"{key:8}= {value:>20}".ljust(80) for key, value in cards.items()) + "END"
    whole = header.ljust(2880).encode() + stored.astype(">i2").tobytes()
    (scan.folder / "v.fits").write_bytes(whole[: len(whole) - cut])


def test_all_pixels_must_be_there_but_no_padding(empty):
    write(empty, RAMP - 32768, BZERO=32768)
    assert np.array_equal(empty.converted("v.fits")[0], RAMP)
    write(empty, RAMP, cut=1)
    empty.refuses_volume("v.fits", "cut short")


@pytest.mark.parametrize(("slope", "zero"), [(1, 0), (1, 32768), (0.5, 3)])
def test_a_blank_pixel_is_no_number(empty, slope, zero):
    write(empty, RAMP, BLANK=9, BSCALE=slope, BZERO=zero)
    right = np.where(RAMP == 9, np.nan, RAMP * slope + zero)
    assert np.array_equal(empty.converted("v.fits")[0], right, equal_nan=True)


def test_a_blank_pixel_of_a_compressed_image_is_no_number(empty):
    fits = need("astropy.io.fits")
    fits.CompImageHDU(RAMP.astype("i2"), fits.Header({"BLANK": 9})).writeto(empty.folder / "v.fits")
    assert np.array_equal(empty.converted("v.fits")[0], np.where(RAMP == 9, np.nan, RAMP), equal_nan=True)


def test_both_orders_of_rows_give_one_volume(scan):
    scan.edit("projections", files="v.fits")
    write(scan, scan.counts().astype(int) - 32768, BZERO=32768, ROWORDER="'TOP-DOWN'")
    assert np.array_equal(scan.volume(), scan.expected)
    write(scan, scan.counts()[:, ::-1].astype(int) - 32768, BZERO=32768, ROWORDER="'BOTTOM-UP'")
    assert np.array_equal(scan.converted("v.fits")[0], scan.counts())
    scan.refuses("flip: [rows]", words=("reconstruct", "scan.yaml", "--force"))
    assert np.array_equal(scan.volume("--set", "projections.flip=rows"), scan.expected)
