"""A .vgi header and its .vol, as Nikon's software writes them."""

import numpy as np
import pytest
from conftest import RAMP

HEADER = """{{volume1}}
[representation]
size = 8 6 4
datatype = {kind}
bitsperelement = {bits}
[file1]
SkipHeader = 0
FileFormat = raw
Size = 8 6 4
Name = {name}
Datatype = {kind}
BitsPerElement = {bits}
{{volumeprimitive12}}
[geometry]
resolution = 0.01 0,02 0.03
unit = mm
[volume]
volume = volume1
{{camera1}}
[geometry]
resolution = 512 512
"""


def write(empty, dtype="<f4", kind="float", name="Säule [1].vol"):
    text = HEADER.format(kind=kind, bits=8 * np.dtype(dtype).itemsize, name=name)
    (empty.folder / "Säule [1].vgi").write_text(text, encoding="latin-1", newline="\r\n")
    RAMP.astype(dtype).tofile(empty.folder / "Säule [1].vol")


@pytest.mark.parametrize(("dtype", "kind"), [("<f4", "float"), ("<u2", "unsigned integer"), ("u1", "unsigned integer")])
@pytest.mark.parametrize("name", ["Säule [1].vol", "D:\\CT\\säule [1].VOL", "before it was renamed.vol"])
def test_either_file_opens_the_volume(empty, dtype, kind, name):
    write(empty, dtype, kind, name)
    for ending in ("vgi", "vol"):
        voxels, voxel_mm = empty.converted(f"Säule [1].{ending}")
        assert np.array_equal(voxels, RAMP) and voxel_mm == [0.01, 0.02, 0.03]


def test_voxels_that_do_not_match_or_are_missing_are_named(empty):
    write(empty)
    RAMP.astype("f8").tofile(empty.folder / "Säule [1].vol")
    empty.refuses_volume("Säule [1].vgi", "has 1536 bytes", "describes 768")
    (empty.folder / "Säule [1].vol").rename(empty.folder / "other.vol")
    empty.refuses_volume("Säule [1].vgi", "Säule [1].vol, is not beside it")
    empty.refuses_volume("other.vol", ".vgi")
