"""Folders and patterns of slices."""

import numpy as np
import pytest
import tifffile
from conftest import RAMP, write_mha


@pytest.mark.parametrize("ending", ["tif", "png"])
def test_slices_of_two_volumes_are_not_one(empty, ending):
    write_mha(empty.folder / "a.mha", RAMP)
    for name in ("s/ramp", "s/hann", "t/try_1", "t/try_2"):
        empty.run("convert", "a.mha", f"{name}_%03d.{ending}")
    empty.refuses_volume("s", f"hann_000.{ending} and ramp_000.{ending}")
    for name in (f"s/*.{ending}", "t"):
        empty.refuses_volume(name, "not slices of one volume")
    assert np.allclose(empty.converted(f"s/ramp_*.{ending}")[0], RAMP, atol=0.01)


def test_another_programs_two_series_are_told_by_their_names(empty):
    for name in ("ramp", "hann"):
        for number, pixels in enumerate(RAMP.astype("u2")):
            tifffile.imwrite(empty.folder / f"{name}{number}.tif", pixels)
    empty.refuses_volume(".", "several names")


@pytest.mark.parametrize(
    "name", ["s/%d.tif", "s/%d.png", "s/%d.dcm", "v.tif", "v.mha", "v.nii.gz", "v.ome.zarr", "v.h5"]
)
def test_an_open_volume_notices_that_it_was_written_anew(package, tmp_path, name):
    options = {"type": "uint16", "grid": package.Grid(voxel_mm=1), "force": True}
    package.write_volume(tmp_path / name, RAMP, range=(0, 200), **options)
    volume = package.open_volume(tmp_path / name)
    package.write_volume(tmp_path / name, RAMP, range=(0, 400), **options)
    with pytest.raises(package.MachineError, match="changed while it was being read"):
        volume[0, 0, 0]
