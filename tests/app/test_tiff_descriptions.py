"""What ImageJ, OME and tifffile say of a TIFF's pages."""

import numpy as np
import pytest
import tifffile
from conftest import RAMP

VOXELS = RAMP.astype("u2")


@pytest.mark.parametrize(
    ("units", "mm"),
    [({}, [0.01, 0.02, 0.03]), ({"PhysicalSizeXUnit": "nm", "PhysicalSizeZUnit": "Å"}, [1e-5, 0.02, 3e-6])],
)
def test_ome_states_the_voxel(empty, units, mm):
    sizes = {"axes": "ZYX", "PhysicalSizeX": 10, "PhysicalSizeY": 20, "PhysicalSizeZ": 30}
    tifffile.imwrite(empty.folder / "a.ome.tif", VOXELS, metadata=sizes | units)
    voxels, voxel_mm = empty.converted("a.ome.tif")
    assert np.array_equal(voxels, RAMP) and voxel_mm == pytest.approx(mm)


@pytest.mark.parametrize("kind", [{"imagej": True}, {"ome": True}, {}])
def test_several_times_are_not_one_volume(empty, kind):
    tifffile.imwrite(empty.folder / "a.tif", VOXELS.reshape(2, 2, 6, 8), metadata={"axes": "TZYX"}, **kind)
    empty.refuses_volume("a.tif", "2 times", "2 slices")
    for shape in ((4, 1, 6, 8), (1, 4, 6, 8)):
        options = {"metadata": {"axes": "TZYX"}, "photometric": "minisblack"}
        tifffile.imwrite(empty.folder / "a.tif", VOXELS.reshape(shape), **options, **kind)
        assert np.array_equal(empty.converted("a.tif")[0], RAMP)


def test_several_ome_stacks_are_not_one_volume(empty):
    with tifffile.TiffWriter(empty.folder / "a.ome.tif") as file:
        for stack in VOXELS.reshape(2, 2, 6, 8):
            file.write(stack, metadata={"axes": "ZYX"})
    empty.refuses_volume("a.ome.tif", "2 times or series")


@pytest.mark.parametrize("output", ["b.ome.zarr", "b.mha", "b.nrrd", "b.h5", "b.tif"])
def test_units_in_latin_1_reach_other_formats(empty, output):
    text = b"ImageJ=1.53t\nunit=\xb5m\ncf=0\nc0=1\nc1=2\nvunit=\xb5/cm\n"
    tifffile.imwrite(empty.folder / "a.tif", VOXELS[0], metadata=None, description=text, resolution=(0.5, 0.5))
    empty.run("convert", "a.tif", output)
    assert empty.converted(output)[1][:2] == pytest.approx([0.002, 0.002])
    assert empty.report["unit"] == "µ/cm"
