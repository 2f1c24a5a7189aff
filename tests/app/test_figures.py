"""The pictures of view and preview."""

import numpy as np
import pytest
import tifffile
from conftest import write_mha
from PIL import Image

BARE = "--no-labels", "--no-crosshair"


def drawn(scan, *words):
    scan.run(*words, "--png" if words[0] == "view" else "-o", "picture.png")
    return np.asarray(Image.open(scan.folder / "picture.png"))


def is_grey(picture):
    return (picture == picture[..., :1]).all()


@pytest.mark.parametrize(("axis", "index"), [("z", np.s_[3]), ("y", np.s_[:, 3]), ("x", np.s_[:, :, 3])])
def test_a_bare_slice_has_a_pixel_for_each_voxel(scan, axis, index):
    values = np.random.default_rng(0).integers(0, 256, (130, 140, 150))
    write_mha(scan.folder / "v.mha", values)
    words = "view", "v.mha", "--axis", axis, "--slice", 3, "--range", "0,255"
    picture = drawn(scan, *words, *BARE)
    assert is_grey(picture) and np.array_equal(picture[..., 0], values[index])
    height, width = values[index].shape
    doubled = drawn(scan, *words, *BARE, "--size", f"{2 * width},{2 * height}")
    assert np.array_equal(doubled, picture.repeat(2, 0).repeat(2, 1))
    assert not is_grey(drawn(scan, *words, "--no-labels"))


@pytest.mark.parametrize(
    ("size", "shape"), [("128", (128, 128)), ("3001x1000", (1000, 3001)), ("130,2000", (2000, 130))]
)
def test_a_picture_has_the_size_that_is_asked_for(scan, size, shape):
    for more in ([], ["--axis", "y"], ["truth.mha", "--no-labels"]):
        assert drawn(scan, "view", "truth.mha", *more, "--size", size).shape[:2] == shape


@pytest.mark.parametrize("words", ["--size 20", "--size 1,2,3", "--slice 64", "--axis w", "--range 2,1", "--set a.b=1"])
def test_wrong_flags_are_named(scan, words):
    scan.refuses(words.split()[0], words=("view", "truth.mha", "--png", "p.png", *words.split()))


def test_a_config_shows_its_corrected_projections_and_sinograms(scan):
    scan.edit("projections", crop={"columns": [2, 61]}, views={"skip": [0, 1]})
    scan.edit("corrections", beam_hardening=[0, 2])
    greys = 255 * -2 * np.log(scan.counts()[:, :, 2:62] / 60000) / 3
    for words, expected in ((("--slice", 7), greys[7]), (("--axis", "y", "--slice", 30), greys[2:, 30])):
        picture = drawn(scan, "view", "scan.yaml", *words, "--range", "0,3", *BARE)
        assert np.abs(picture[..., 0] - expected).max() < 0.51
    scan.refuses("chosen views", words=("view", "scan.yaml", "--slice", 1, "--png", "p.png"))
    scan.keeps("view", "scan.yaml", "--set", "geometry.pixel=1", phrase="did you mean")


def test_a_previews_range_sets_its_greys(scan):
    middle = np.s_[28 + 192, 12 + 192, 0]
    assert drawn(scan, "preview", "scan.yaml", "--range", "0,0.08")[middle] == pytest.approx(64, abs=1)
    assert drawn(scan, "preview", "scan.yaml", "--range", "0,0.025")[middle] == pytest.approx(204, abs=3)


@pytest.mark.parametrize(
    ("sweep", "key", "values", "last"),
    [
        ("filter=ramp,hann", "reconstruction.filter", ["ramp", "hann"], "hann"),
        ("corrections.beam_hardening[-1]=0:0.2:0.1", "corrections.beam_hardening[-1]", [0, 0.1, 0.2], "[0, 1, 0.2]"),
        ("beam_hardening[3]=0.5,1", "corrections.beam_hardening[3]", [0.5, 1], "[0, 1, 0.05, 1]"),
    ],
)
def test_a_sweep_of_words_or_of_a_lists_element(scan, sweep, key, values, last):
    scan.edit("corrections", beam_hardening=[0, 1, 0.05])
    report = scan.json("preview", "scan.yaml", "--sweep", sweep, "-o", "sweep.tif")
    assert (report["key"], report["values"]) == (key, values)
    scan.run("preview", "scan.yaml", "--set", f"{key.partition('[')[0]}={last}", "-o", "one.tif")
    slices = tifffile.imread(scan.folder / "sweep.tif")
    assert np.array_equal(slices[-1], tifffile.imread(scan.folder / "one.tif")) and (slices[0] != slices[-1]).any()


@pytest.mark.parametrize(
    ("sweep", "phrase"),
    [("filter=ramp,han", "did you mean"), ("beam_hardening[3]=1", "no element 3"), ("filter", "KEY=A,B,C")],
)
def test_wrong_sweeps(scan, sweep, phrase):
    scan.refuses(phrase, words=("preview", "scan.yaml", "--sweep", sweep, "-o", "s.png"))
