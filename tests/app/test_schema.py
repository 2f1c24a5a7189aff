"""data/config.schema.json and the reader know the same keys and words, and agree on which configs are well formed."""

import json
import re

import pytest
import yaml

jsonschema = pytest.importorskip("jsonschema")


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
        if words and len(words) > 1 and isinstance(words[0], str):
            assert re.search(r"one of \[(.*?)\]", complaint(scan, path, "zzz"))[1].split(", ") == words, path


def test_defaults_and_limits_are_the_same(scan, schema):
    for path, form in walk(schema):
        if "default" in form:
            assert complaint(scan, path, form["default"]) == "", path
        for bound, step in (("minimum", -1), ("maximum", 1), ("exclusiveMinimum", 0)):
            if bound in form:
                assert path in complaint(scan, path, form[bound] + step)
                assert step == 0 or complaint(scan, path, form[bound]) == "", path


def test_shipped_and_written_configs_satisfy_both(scan, schema):
    scan.volume()
    for path in [*scan.root.glob("data/examples/*.yaml"), *scan.folder.glob("*.yaml")]:
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
        assert "there is no file" in scan.run("info", path, "--set=projections.files=absent.tif", code=2).stderr


def test_the_manual_names_every_key_and_every_command_has_an_example(scan, schema):
    manual = (scan.root / "docs/config.md").read_text()
    for path, _ in walk(schema):
        assert path.count(".") > 1 or not path or f"`{path.rpartition('.')[2]}`" in manual, path
    commands = re.findall(r"^  (\w+)  ", scan.run("--help").stdout.partition("Subcommands:")[2], re.MULTILINE)
    assert len(commands) == 9
    for command in commands:
        assert f"Example:\n  tomonest {command} " in scan.run(command, "--help").stdout
