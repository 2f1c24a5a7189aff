"""What NXtomo entries of ESRF and Diamond mean."""

import numpy as np
import pytest
import yaml
from conftest import need

h5py = need("h5py")

FRAMES = np.full((12, 6, 8), 100, "u2")
KEYS = [2, 1] + [0] * 10


def write_entry(empty, attributes, numbers):
    """`numbers` have a value and attributes."""
    with h5py.File(empty.folder / "scan.nx", "w") as file:
        entry = file.create_group("entry0000")
        entry.attrs.update(attributes)
        entry["instrument/detector/data"], entry["instrument/detector/image_key"] = FRAMES, KEYS
        entry["sample/rotation_angle"] = np.arange(12) * 18.0
        for name, (value, own) in numbers.items():
            entry.create_dataset(name, data=value).attrs.update(own)


def drafted(empty, name="scan.nx", *words):
    empty.run("init", name, "-o", "new.yaml", "--force", *words)
    return yaml.safe_load((empty.folder / "new.yaml").read_text())


@pytest.mark.parametrize(
    ("attributes", "level", "up", "beam"),
    [
        ({"version": 1.5}, 1, 2, 0),
        ({"version": "1.3"}, 1, 2, 0),
        ({"version": 2.0}, 0, 1, 2),
        ({"version": 1.5, "NeXus_Coordinate_System": "McStas"}, 0, 1, 2),
        ({}, 0, 1, 2),
    ],
)
def test_a_flip_is_read_in_the_entrys_own_frame(empty, attributes, level, up, beam):
    for axis, flip in ((up, ["columns"]), (level, ["rows"]), (beam, ["columns", "rows"])):
        turn = {"transformation_type": "rotation", "units": "deg", "vector": np.eye(3)[axis]}
        write_entry(empty, attributes, {"instrument/detector/transformations/turn": (180, turn)})
        assert drafted(empty)["projections"]["flip"] == flip


def test_paganin_takes_the_propagation_distance(empty):
    numbers = {
        "instrument/beam/incident_energy": (19.0, {"units": "keV"}),
        "instrument/detector/distance": (900.0, {"units": "mm"}),
        "instrument/detector/x_pixel_size": (2.0, {"units": "um"}),
        "sample/propagation_distance": (0.09, {"units": "m"}),
    }
    write_entry(empty, {}, numbers)
    config = drafted(empty, "scan.nx", "--set", "corrections.paganin.delta_beta=100")
    assert config["corrections"]["paganin"]["distance_mm"] == 90


@pytest.mark.parametrize("link", ["hard", "soft", "external"])
def test_the_keys_hold_for_each_name_of_the_frames(empty, link):
    with h5py.File(empty.folder / "frames.h5", "w") as file:
        file["data"] = FRAMES
    with h5py.File(empty.folder / "scan.nxs", "w") as file:
        outside, own = h5py.ExternalLink("frames.h5", "/data"), "/entry/instrument/imaging/data"
        file[own], file["entry/instrument/imaging/image_key"] = outside if link == "external" else FRAMES, KEYS
        file["entry/instrument/camera/data"], file["entry/instrument/camera/image_key"] = FRAMES, [0] * 12
        file["entry/imaging/data"] = {"hard": file[own], "soft": h5py.SoftLink(own), "external": outside}[link]
    config = drafted(empty, "scan.nxs:/entry/imaging/data")
    assert config["projections"]["image_key"] == "scan.nxs:/entry/instrument/imaging/image_key"
