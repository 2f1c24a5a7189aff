"""data/config.schema.json and the reader know the same keys and words, and agree on which configs are well formed."""

import json
import re
import subprocess
import sys

import pytest
import tifffile
import yaml
from conftest import matches, need

jsonschema = need("jsonschema")


@pytest.fixture
def schema(scan):
    return json.loads((scan.root / "data/config.schema.json").read_text())


def walk(node, path=""):
    """Each place in the schema, with each of the forms that it may take."""
    for form in [node, *node.get("anyOf", [])]:
        yield path, form
        for key, child in form.get("properties", {}).items():
            yield from walk(child, f"{path}.{key}".lstrip("."))


def complaint(scan, path, value):
    """What the reader says of one key's value. The projections are absent, so a config that it accepts fails later."""
    fixed = ["projections.files=absent.tif"]
    if path.startswith("projections.raw."):
        fixed.append("projections.raw={size: [1, 1], type: uint8}")
    if path.startswith("corrections.outliers."):
        fixed.append("corrections.outliers.threshold=1")
    if path.startswith("corrections.paganin."):
        fixed.append("corrections.paganin={delta_beta: 1, energy_kev: 1}")
    if path == "output.range":
        fixed.append("output.type=uint8")
    words = [f"--set={assignment}" for assignment in (*fixed, f"{path}={json.dumps(value)}")]
    message = scan.run("info", "scan.yaml", *words, code=2).stderr
    return "" if "there is no file" in message else message


def test_keys_and_words_are_the_same(scan, schema):
    for path, form in walk(schema):
        if "properties" in form:
            assert form["additionalProperties"] is False
            listed = re.search(r"the keys here are \[(.*?)\]", complaint(scan, f"{path}.zzz".lstrip("."), 1))
            assert listed[1].split(", ") == list(form["properties"]), path
        words = form.get("enum") or form.get("items", {}).get("enum")
        if words and len(words) > 1 and all(isinstance(word, str) for word in words):
            assert re.search(r"one of \[(.*?)\]", complaint(scan, path, "zzz"))[1].split(", ") == words, path


def test_limits_are_the_same(scan, schema):
    for path, form in walk(schema):
        for bound, step in (("minimum", -1), ("maximum", 1), ("exclusiveMinimum", 0)):
            if bound in form:
                assert path in complaint(scan, path, form[bound] + step)
                assert step == 0 or complaint(scan, path, form[bound]) == "", path


DEFAULTS = {
    "version": 1,
    "projections.values": "intensity",
    "projections.transpose": False,
    "projections.flip": [],
    "projections.binning": 1,
    "geometry.beam": "cone",
    "geometry.roll_deg": 0,
    "geometry.redundancy": "auto",
    "corrections.bad_pixels": False,
    "corrections.outliers": "off",
    "corrections.rings": 0,
    "corrections.beam_hardening": [0, 1],
    "corrections.truncation": "auto",
    "volume.center_mm": [0, 0, 0],
    "volume.mask": True,
    "reconstruction.filter": "ramp",
    "reconstruction.cutoff": 1,
    "reconstruction.device": "auto",
    "reconstruction.kernel": "tiles",
    "reconstruction.writes": "partitioned",
    "reconstruction.sampling": "auto",
    "reconstruction.gpu_memory": "auto",
    "reconstruction.host_memory": "auto",
    "output.type": "float32",
    "output.range": "auto",
}


def test_the_schemas_defaults_are_those_of_version_1(schema):
    """DEFAULTS is what configs of version 1 rely on. A new key with a default need not be added to it."""
    defaults = {path: form["default"] for path, form in walk(schema) if "default" in form}
    assert {path: defaults[path] for path in DEFAULTS} == DEFAULTS


OTHER_VALUES = {
    "projections.flip": ["columns"],
    "projections.binning": 2,
    "geometry.roll_deg": 1,
    "geometry.redundancy": "offset",
    "corrections.bad_pixels": True,
    "corrections.outliers": {"threshold": 0.01},
    "corrections.rings": 2,
    "corrections.beam_hardening": [0, 1, 0.1],
    "corrections.truncation": "none",
    "volume.center_mm": [1, 0, 0],
    "volume.mask": False,
    "reconstruction.filter": "hann",
    "reconstruction.cutoff": 0.5,
}


def test_with_no_cures_a_key_that_is_left_out_acts_as_its_default_and_not_as_another_value(scan):
    # Noise, a stuck pixel and an object that overfills the crop give every correction something to change.
    scan.resimulate("--size", 48, "--views", 60, "--photons", 5000)
    scan.edit("projections", crop={"columns": [9, 38]})
    scan.edit("inspection", cure=False, accept="all")
    for path in matches(scan.folder, "projections/*.tif"):
        image = tifffile.imread(path)
        image[24, 20] = 45000
        tifffile.imwrite(path, image)
    left_out = scan.volume(*(f"--set={path}=null" for path in OTHER_VALUES)).tobytes()
    for path, other in OTHER_VALUES.items():
        stated = {**{key: DEFAULTS[key] for key in OTHER_VALUES}, path: other}
        assert (
            scan.volume(*(f"--set={key}={json.dumps(value)}" for key, value in stated.items())).tobytes() != left_out
        ), path
    assert scan.volume(*(f"--set={path}={json.dumps(DEFAULTS[path])}" for path in OTHER_VALUES)).tobytes() == left_out


def test_the_files_that_follow_from_the_table_of_keys_are_current(scan, package):
    if not (scan.root / "tools").is_dir():
        pytest.skip("a bundle has no tools")
    subprocess.run([sys.executable, scan.root / "tools/write_key_files.py", "--check"], check=True)


def test_shipped_and_written_configs_satisfy_both(scan, schema):
    scan.volume()
    for path in [*matches(scan.root, "data/examples/*.yaml"), *matches(scan.folder, "*.yaml")]:
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
        assert "there is no file" in scan.run("info", path, "--set=projections.files=absent.tif", code=2).stderr


def test_the_manual_names_every_key_and_every_command_has_an_example(scan, schema):
    manual = (scan.root / "docs/config.md").read_text()
    for path, _ in walk(schema):
        assert path.count(".") > 1 or not path or f"`{path.rpartition('.')[2]}`" in manual, path
    commands = re.findall(r"^  (\w+)  ", scan.run("--help").stdout.partition("Subcommands:")[2], re.MULTILINE)
    assert len(commands) == 15
    for command in commands:
        assert f"Example:\n  tomonest {command} " in scan.run(command, "--help").stdout
