"""Beam hardening, metal and a larger sample, as the commands tell them and keep them."""

import numpy as np
import pytest
import tifffile
import yaml
from conftest import ROOT, need
from test_cures import MPIRUN


def simulated(scan, phantom, *words):
    scan.run("simulate", ROOT / f"data/phantoms/{phantom}.yaml", "-o", ".", "--force", "--size", 64, *words)
    return scan


@pytest.fixture
def casting(empty):
    return simulated(empty, "casting", "--kv", 120, "--views", 120)


@pytest.fixture
def connector(empty):
    return simulated(empty, "connector", "--kv", 120, "--views", 120)


@pytest.fixture
def core(empty):
    return simulated(empty, "core", "--source-distance", 12, "--views", 90)


def keys_of(report):
    return {key: value for cure in report["cures"] for key, value in cure["keys"].items()}


def shading(scan, image):
    """Of the main material in the middle slice, two voxels clear of all else."""
    truth = scan.read("truth.mha")[32]
    is_main = np.isclose(truth, np.median(truth[truth > 0]), rtol=1e-3)
    inner = np.all([np.roll(is_main, np.subtract(by, 2), (0, 1)) for by in np.ndindex(5, 5)], axis=0)
    return image[inner].std() / image[inner].mean()


@pytest.mark.parametrize(("material", "per_mm"), [("water", 0.02059), ("aluminium", 0.07498), ("copper", 1.427)])
def test_a_material_has_its_tabled_attenuation_and_hardens_a_tubes_beam(empty, material, per_mm):
    shape = {"solid": "box", "radii_mm": [30, 1 / per_mm / 2, 30], "material": material}
    (empty.folder / "plate.yaml").write_text(yaml.safe_dump({"extent_mm": 100, "shapes": [shape]}))

    def through(*words):
        empty.run("simulate", "plate.yaml", "-o", ".", "--force", "--size", 16, "--views", 12, *words)
        return empty.counts()[:2, 8, 8]

    plain = "--beam", "parallel", "--type", "float32"
    one_energy, soft, hard = (through(*plain, *more) for more in ((), ("--kv", 80), ("--kv", 80, "--filter", 10)))
    assert one_energy[0] == pytest.approx(1, rel=2e-3)
    assert soft[0] > hard[0]
    assert soft[1] / soft[0] < one_energy[1] / one_energy[0]


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (("--kv", 5), "--kv must be from 20 to 300"),
        (("--filter", 1), "--filter needs --kv"),
        (("--kv", 80, "--filter", -1), "--filter must be"),
        (("--kv", 80, "--fringes", "100,20,50"), "one energy"),
    ],
)
def test_simulate_refuses_a_wrong_tube(empty, words, phrase):
    empty.refuses(phrase, words=("simulate", *words))


def test_the_summary_gives_a_curve_that_a_like_part_can_share(casting):
    cured = casting.volume().copy()
    summary = casting.run("reconstruct", "scan.yaml", "--dry-run", "--force").stdout
    curve = summary.partition("corrections.beam_hardening: ")[2].partition(")")[0]
    assert yaml.safe_load(curve) == keys_of(casting.report)["corrections.beam_hardening"]
    assert np.array_equal(casting.volume("--set", f"corrections.beam_hardening={curve}"), cured)


def test_a_cured_casting_is_as_even_as_at_one_energy(casting):
    hardened, cured = (shading(casting, casting.volume(*words)[32]) for words in (("--as-given",), ()))
    ideal = shading(casting, simulated(casting, "casting", "--views", 120).volume()[32])
    assert cured - ideal < 0.1 * (hardened - ideal)


def test_metal_is_repeated_by_the_resolved_config_and_by_any_split(connector, build):
    cured = connector.volume().copy()
    assert "corrections.metal" in keys_of(connector.report)
    assert shading(connector, cured[32]) < 0.2 * shading(
        connector, connector.volume("--set", "corrections.metal=off")[32]
    )
    connector.volume()
    (connector.folder / "volume.mha.resolved.yaml").rename(connector.folder / "again.yaml")
    small = "--set", "reconstruction={host_memory: 2 MiB, gpu_memory: 6 MiB, threads: 1}"
    assert np.array_equal(connector.volume(*small, config="again.yaml"), cured)
    assert connector.report["cures"] == [] and connector.report["slabs"] > 1
    if build["mpi"]:
        assert np.array_equal(connector.volume(config="again.yaml", launcher=MPIRUN), cured)


def test_each_scan_of_a_batch_gets_its_own_cures(empty):
    scans = {"a": ("casting", 80), "b": ("casting", 160), "c": ("connector", 120), "d": ("casting", 120)}
    for name, (phantom, kv) in scans.items():
        words = "--size", 64, "--views", 120, "--kv", kv, "--no-truth"
        empty.run("simulate", ROOT / f"data/phantoms/{phantom}.yaml", "-o", name, *words)
    report = empty.json("batch", "a/scan.yaml", *scans, "-o", "results")
    for name, scan in zip(scans, report["scans"], strict=True):
        assert np.array_equal(empty.read(scan["volume"]), empty.volume(config=f"{name}/scan.yaml"))
        assert scan["cures"] == empty.report["cures"] != []


def test_an_automatic_range_takes_in_the_metal(connector):
    connector.edit("corrections", metal=0.2, beam_hardening="off")
    floats = connector.volume().copy()
    connector.run("reconstruct", "scan.yaml", "-o", "integers.mha", "--set", "output.type=uint16")
    assert np.allclose(connector.converted("integers.mha")[0], floats, atol=np.ptp(floats) / 65535)


def test_a_sample_that_is_mostly_metal_keeps_its_rays(casting):
    expected = casting.volume("--as-given").copy()
    assert np.array_equal(casting.volume("--as-given", "--set", "corrections.metal=0.04"), expected)
    assert any("mostly metal" in warning for warning in casting.report["warnings"])


def test_a_core_gets_its_level_and_its_place(core):
    assert "corrections.sample_diameter_mm" in core.run("reconstruct", "scan.yaml", code=2).stderr
    core.edit("corrections", sample_diameter_mm=100)
    middle = np.s_[32, 12:-12, 12:-12]
    assert np.median(core.volume()[middle] - core.read("truth.mha")[middle]) == pytest.approx(0, abs=0.01 * 0.03)
    assert core.report["sample_center_mm"] == pytest.approx([18, 6], abs=0.3)


@pytest.mark.parametrize(
    ("phantom", "key", "values"),
    [
        ("casting", "beam_hardening", ("off", "uniform")),
        ("casting", "beam_hardening", ("auto", "off")),
        ("connector", "metal", ("off", "0.2")),
        ("connector", "metal", ("off", "auto")),
        ("core", "sample_diameter_mm", ("80", "100")),
    ],
)
def test_preview_sweeps_each_key(request, phantom, key, values):
    scan = request.getfixturevalue(phantom)
    scan.edit("reconstruction", device="cpu")
    scan.run("preview", "scan.yaml", "--sweep", f"{key}={','.join(values)}", "-o", "sweep.tif")
    slices = tifffile.imread(scan.folder / "sweep.tif")
    for image, value in zip(slices, values, strict=True):
        whole = scan.volume("--set", f"corrections.{key}={value}", "--accept", "all")[32]
        assert np.std(image - whole) < 0.1 * np.std(slices[0] - slices[1])


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"metal": -1}, "corrections.metal"),
        ({"metal": "steel"}, "corrections.metal"),
        ({"beam_hardening": "even"}, "[auto, uniform]"),
        ({"sample_diameter_mm": 0}, "corrections.sample_diameter_mm"),
        ({"sample_diameter_mm": 100, "truncation": "none"}, "remove one of them"),
        ({"beam_hardening": "uniform"}, "a sample within the field"),
    ],
)
def test_wrong_keys(core, keys, phrase):
    core.edit("corrections", **keys)
    core.refuses(phrase)


def test_pythons_arrays_are_cured_only_on_request(connector):
    package = need("tomonest")
    connector.edit("reconstruction", device="cpu")
    plain, cured = connector.volume("--as-given").copy(), connector.volume()
    scan = package.load(connector.folder / "scan.yaml", overrides={"inspection.cure": False})
    arguments = scan.line_integrals(), scan.geometry, scan.grid
    assert np.allclose(package.fdk(*arguments, device="cpu"), plain, atol=1e-5)
    asked = package.fdk(*arguments, device="cpu", beam_hardening="auto", metal="auto")
    assert np.std(asked - cured) < 0.02 * np.std(plain - cured)
