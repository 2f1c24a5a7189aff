"""What users stored with release 0.1 opens, and holds the same values."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

STORED = Path(__file__).parent / "stored"
INFO = json.loads((STORED / "info.json").read_text())


@pytest.fixture
def stored(scan):
    shutil.copytree(STORED, scan.folder, dirs_exist_ok=True)
    return scan


@pytest.mark.parametrize("name", INFO)
def test_a_volume_has_its_grid_scale_and_values(stored, name):
    found = stored.json("info", name)
    assert {key: found[key] for key in INFO[name]} == INFO[name]
    # NIfTI holds its scale in float32.
    same_type = stored.json("diff", name, name.partition("/")[0] + "/v.mha")
    assert same_type["max_abs"] <= (1e-7 * abs(found["maximum"]) if ".nii" in name else 0)


def test_the_voxels_of_the_volume_that_the_others_are_compared_with(stored):
    assert stored.json("diff", "uint16/v.mha", "float32/v.mha")["max_abs"] < 0.51 * INFO["uint16/v.mha"]["slope"]
    voxels = stored.read("float32/v.mha")
    for z, y, x in ((0, 0, 1), (1, 4, 5)):
        region = f"--region={x}:{x},{y}:{y},{z}:{z}"
        halved = stored.json("diff", "float32/v.mha", "float32/v.mha", "--scale=0.5", region, code=1)
        assert halved["max_abs"] == abs(voxels[z, y, x]) / 2


@pytest.mark.parametrize("config", ["scan.yaml", "v.mha.resolved.yaml"])
def test_a_config_gives_the_same_volume_and_the_same_resolved_config(stored, config):
    path = stored.folder / config
    path.write_text(path.read_text().replace("/scan/", f"{stored.folder}/"))
    # Processors with other vector instructions round the last bit differently.
    volume = stored.volume("--set=volume.voxel_mean=false", config=config)
    assert np.allclose(volume, stored.read("float32/v.mha"), rtol=0, atol=1e-8)
    expected = yaml.safe_load((STORED / "v.mha.resolved.yaml").read_text())
    expected["projections"]["files"] = f"{stored.folder}/counts.tif"
    expected["output"]["volume"] = f"{stored.folder}/volume.mha"
    resolved = yaml.safe_load((stored.folder / "volume.mha.resolved.yaml").read_text())
    assert resolved.pop("version") == expected.pop("version")
    assert all(keys.items() <= resolved[section].items() for section, keys in expected.items())
    # Its voxels are coarser than its pixels, so by default they now hold their means.
    assert np.allclose(stored.volume(config=config), volume, rtol=0, atol=0.1 * volume.max())


def test_an_unfinished_output_is_refused_and_left_as_it_is(stored):
    def contents():
        return {path: path.read_bytes() for path in stored.folder.glob("unfinished.mha.partial/**/*") if path.is_file()}

    before = contents()
    assert len(before) == 4
    stored.refuses("cannot be resumed", words=("reconstruct", "scan.yaml", "-o", "unfinished.mha", "--resume"))
    assert contents() == before
