"""Fixtures that run the built program as a user would. TOMONEST names another build of it."""

import importlib
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
import yaml

ROOT = Path(__file__).resolve().parents[2]
IN_BUNDLE = (ROOT / "bin").is_dir()
PROGRAM = Path(os.environ.get("TOMONEST", ROOT / ("bin" if IN_BUNDLE else "build") / "tomonest"))
PUBLIC_DATA = Path(os.environ.get("TOMONEST_DATA", ROOT.parent / "shared" / "data"))
# A small volume whose sides and voxels all differ.
RAMP = np.arange(1, 4 * 6 * 8 + 1).reshape(4, 6, 8)


def need(module):
    """scripts/test installs every module that the tests use, so a missing one is a failure. A bundle brings none."""
    return pytest.importorskip(module) if IN_BUNDLE else importlib.import_module(module)


def matches(folder, pattern):
    """Sorted. A loop over none would pass without checking anything."""
    found = sorted(folder.glob(pattern))
    assert found, f"nothing in {folder} matches {pattern}"
    return found


def write_mha(path, values, spacing=(1, 1, 1), origin=(0, 0, 0), unit="1/mm"):
    """Of the shape (z, y, x)."""
    keys = {"DimSize": values.shape[::-1], "ElementSpacing": spacing, "Offset": origin}
    head = "NDims = 3\n" + "".join(f"{key} = {' '.join(map(str, three))}\n" for key, three in keys.items())
    head += f"ValueUnit = {unit}\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    path.write_bytes(head.encode() + values.astype("<f4").tobytes())


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def with_open_files(most):
    return ["prlimit", f"--nofile={most}"]


class Scan:
    """A folder with a simulated scan of data/phantoms/beads.yaml, and the program run in it."""

    program = PROGRAM
    root = ROOT
    bead_mm = (9, 4, 5)

    def __init__(self, folder):
        self.folder = folder

    def run(self, *words, code=0, launcher=(), **options):
        command = [*launcher, PROGRAM, *map(str, words)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, errors="replace", timeout=600, **options)
        assert done.returncode == code, done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def edit(self, section, **keys):
        """None removes a key."""
        config = yaml.safe_load((self.folder / "scan.yaml").read_text())
        merged = {**config.get(section, {}), **keys}
        config[section] = {key: value for key, value in merged.items() if value is not None}
        (self.folder / "scan.yaml").write_text(yaml.safe_dump(config))

    def read(self, name="volume.mha"):
        head, _, body = (self.folder / name).read_bytes().partition(b"ElementDataFile = LOCAL\n")
        size = next(line for line in head.decode().splitlines() if line.startswith("DimSize")).split()[2:]
        return np.frombuffer(body, "<f4").reshape([int(side) for side in reversed(size)])

    def volume(self, *words, config="scan.yaml", **options):
        self.report = self.json("reconstruct", config, "--force", "-o", "volume.mha", *words, **options)
        return self.read()

    def converted(self, name, *words):
        """The voxels of any volume, and their size in mm."""
        self.report = self.json("convert", name, "converted.mha", "--force", *words)
        return self.read("converted.mha"), self.report["voxel_mm"]

    def refuses_volume(self, name, *phrases):
        self.refuses(*phrases, words=("convert", name, "converted.mha", "--force"))

    def refuses(self, *phrases, words=("reconstruct", "scan.yaml")):
        """Exit 2, a message with each phrase, and nothing left behind."""
        before = sorted(self.folder.rglob("*"))
        message = self.run(*words, code=2).stderr
        assert "error: " in message and all(phrase in message for phrase in phrases), message
        assert sorted(self.folder.rglob("*")) == before

    def keeps(self, *words, phrase):
        """Exit 2 with the phrase, and every file as it was."""

        def contents():
            return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

        before = contents()
        self.refuses(phrase, words=words)
        assert contents() == before

    def counts(self):
        return np.array([tifffile.imread(path) for path in matches(self.folder, "projections/*.tif")])

    def resimulate(self, *words):
        self.run("simulate", ROOT / "data/phantoms/beads.yaml", "-o", ".", "--force", *words)

    def bead_position(self, volume, spacing, origin):
        """The centroid, in mm, of what stands above water near where the largest bead should be."""
        points = np.indices(volume.shape)[::-1].transpose(1, 2, 3, 0) * spacing + origin
        near = np.linalg.norm(points - self.bead_mm, axis=-1) < 5.5
        weight = np.maximum(volume[near] - 0.022, 0)
        return weight @ points[near] / weight.sum()


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    scan = Scan(tmp_path_factory.mktemp("original"))
    scan.resimulate("--size", 64, "--views", 90, "--axis-offset", 1.25)
    scan.expected = scan.volume().copy()
    for path in matches(scan.folder, "volume.mha*"):
        path.unlink()
    return scan


@pytest.fixture
def scan(original, tmp_path):
    """In a folder whose name has a space, accents and a pattern's brackets."""
    scan = Scan(Path(shutil.copytree(original.folder, tmp_path / "mon échantillon [1]")))
    scan.expected = original.expected
    return scan


@pytest.fixture
def empty(tmp_path):
    """The program in a folder that holds nothing."""
    return Scan(tmp_path)


@pytest.fixture(scope="session")
def build(original):
    return original.json("info")


@pytest.fixture(scope="session")
def package():
    return need("tomonest")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """A folder into which the build has been installed."""
    if IN_BUNDLE:
        pytest.skip("a bundle cannot be installed")
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", PROGRAM.parent, "--prefix", folder], check=True, capture_output=True)
    return folder


@pytest.fixture
def gpu(build):
    if not build["gpus"]:
        pytest.skip("no GPU")


@pytest.fixture(params=["cpu", "cuda"])
def device(request, build):
    if request.param == "cuda" and not build["gpus"]:
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(scope="session")
def torch(package):
    """With `package.torch` imported."""
    need("tomonest.torch")
    return need("torch")


@pytest.fixture
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("TOMONEST_DATA does not name the folder of public scans")
    return PUBLIC_DATA
