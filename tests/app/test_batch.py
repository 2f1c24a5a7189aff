"""One config over many scans."""

import json
import re
import shutil
import signal
import subprocess
from urllib.parse import unquote

import numpy as np
import pytest
import tifffile
from conftest import eventually, matches, need

HOSTILE = "é <img src=x onerror=\"document.title=1\">&amp; '[1]' 100%"


def add_scan(scan, name, counts):
    (scan.folder / name / "projections").mkdir(parents=True)
    for number, view in enumerate(counts):
        tifffile.imwrite(scan.folder / name / f"projections/view_{number:05}.tif", np.rint(view).astype("u2"))


def denser(counts, factor):
    return 60000 * (counts / 60000) ** factor


@pytest.fixture
def lab(scan, build):
    """The config lies above the scans, and names the files as each of them has them."""
    scan.sound = scan.counts().astype("f8")
    scan.edit("reconstruction", device="cuda" if build["gpus"] else "cpu")
    return scan


def statuses(report):
    return {each["name"]: each["status"] for each in report["scans"]}


def in_browser(page, script):
    """What `script` returns in the page, once that has loaded."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    probe = page.with_name("probe.html")
    listener = f"onload = () => document.body.textContent = 'FOUND' + encodeURIComponent(JSON.stringify({script}))"
    probe.write_bytes(page.read_bytes() + f"<script>{listener}</script>".encode())
    options = "--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={page.parent}/profile"
    dom = subprocess.run(
        ["chromium", *options, "--dump-dom", probe.as_uri()], capture_output=True, text=True, timeout=120
    )
    return json.loads(unquote(re.search(r"<body>FOUND([^<]*)", dom.stdout)[1]))


def test_the_page_points_at_the_three_spoilt_scans_of_twenty_and_tells_the_cures(lab):
    random = np.random.default_rng(0)
    lab.edit("geometry", axis_column="auto")
    names = [f"samples/{number:02}" for number in range(19)] + [f"samples/{HOSTILE}"]
    for number, name in enumerate(names):
        counts = random.poisson(denser(lab.sound, 1 + number / 20))
        if number == 2:
            counts[40:43] = 3
        if number == 5:
            counts[20:28] = counts[20]
        if number == 9:
            counts[50:] = np.roll(counts[50:], 3, axis=1)
        if number == 19:
            counts = counts * np.linspace(1, 0.8, 90)[:, None, None]
        add_scan(lab, name, counts)
    damaged = lab.folder / "samples/13/projections/view_00033.tif"
    damaged.write_bytes(damaged.read_bytes()[:3000])

    report = lab.json("batch", "scan.yaml", *names, "-o", "out", code=2)
    spoilt = ["05", "09", "13"]
    assert report["flagged"] == spoilt and report["failed"] == 3
    scans = report["scans"]
    for number, kind in {5: "repeated_views", 9: "jump"}.items():
        assert kind in [finding["kind"] for finding in scans[number]["findings"]]
        assert not (lab.folder / f"out/{number:02}/volume.mha").exists()
    for number, kind in {2: "dark_views", 19: "air_drift"}.items():
        assert kind in [cure["kind"] for cure in scans[number]["cures"]]
    assert "views 40 to 42: dark" in (lab.folder / "out/index.html").read_text()
    assert "view_00033.tif" in scans[13]["error"] and not (lab.folder / "out/13").exists()
    assert scans[18]["axis_column"] == pytest.approx(32.75, abs=0.1) and scans[18]["seconds"] > 0
    assert json.loads((lab.folder / "out/batch.json").read_text())["scans"] == scans

    seen = in_browser(
        lab.folder / "out/index.html",
        """{title: document.title,
            names: [...document.querySelectorAll('section h2')].map(e => e.textContent),
            linked: [...document.querySelectorAll('nav a')].map(e => document.querySelector(e.hash+' h2').textContent),
            marked: [...document.querySelectorAll('section[class] h2')].map(e => e.textContent),
            widths: [...document.images].map(e => e.naturalWidth),
            fetched: performance.getEntriesByType('resource').length}""",
    )
    assert seen == {
        "title": "tomonest batch",
        "names": [name.partition("/")[2] for name in names],
        "linked": spoilt,
        "marked": spoilt,
        "widths": [256] * 34,
        "fetched": 0,
    }


def test_a_second_run_does_only_what_is_left(lab):
    for name in "ab":
        add_scan(lab, name, lab.sound)
    first = lab.json("batch", "scan.yaml", "a", "c", "b/", code=2)
    assert statuses(first) == {"a": "done", "c": "failed", "b": "done"}
    assert np.array_equal(lab.read("batch/b/volume.mha"), lab.volume())
    add_scan(lab, "c", denser(lab.sound, 2))
    second = lab.json("batch", "scan.yaml", "a", "batch/", "c", "b", "scan.yaml")
    assert statuses(second) == {"a": "kept", "c": "done", "b": "kept"}
    assert second["scans"][0]["seconds"] == first["scans"][0]["seconds"]
    assert np.allclose(lab.read("batch/c/volume.mha"), 2 * lab.expected, atol=1e-4)
    hann = "batch", "scan.yaml", "a", "--set", "reconstruction.filter=hann"
    assert "--force" in lab.json(*hann, code=2)["scans"][0]["error"]
    assert statuses(lab.json(*hann, "--force")) == {"a": "done"}


def test_a_batch_publishes_no_spoilt_volume_until_it_is_accepted(lab):
    add_scan(lab, "a", np.where(np.arange(90)[:, None, None] < 50, lab.sound, np.roll(lab.sound, 3, axis=1)))
    add_scan(lab, "b", lab.sound)
    for words in ((), ("--accept=all", "--strict")):
        assert statuses(lab.json("batch", "scan.yaml", "a", "b", *words, code=2))["a"] == "failed"
        assert not (lab.folder / "batch/a/volume.mha").exists()
    report = lab.json("batch", "scan.yaml", "a", "b", "--accept=jump,not_closed")
    assert report["flagged"] == ["a"] and statuses(report) == {"a": "done", "b": "kept"}


def test_one_range_spans_the_sound_scans_and_stays(lab):
    lab.edit("output", volume="slices/s_%03d.png")
    for name, factor in {"a": 1, "b": 2, "late": 3}.items():
        add_scan(lab, name, denser(lab.sound, factor))
    add_scan(lab, "spoilt", np.where(np.arange(90)[:, None, None] == 7, 2, denser(lab.sound, 4)))
    lab.edit("inspection", cure=False, accept="all")
    report = lab.json("batch", "scan.yaml", "a", "spoilt", "b", "--one-range")
    assert report["range"] == pytest.approx([2 * lab.expected.min(), 2 * lab.expected.max()], abs=1e-4)
    assert [each["clipped_voxels"] > 0 for each in report["scans"]] == [False, True, False]
    again = lab.json("batch", "scan.yaml", "a", "b", "late", "--one-range")
    assert (
        statuses(again) == {"a": "kept", "b": "kept", "late": "done"} and "clipped" in again["scans"][2]["warnings"][0]
    )
    assert len({lab.json("info", f"batch/{name}")["slope"] for name in ("a", "b", "late")}) == 1


def test_a_config_of_one_scan_serves_its_neighbours_and_shares_what_lies_outside(lab):
    add_scan(lab, "day/first", lab.sound)
    add_scan(lab, "day/second", denser(lab.sound, 2))
    tifffile.imwrite(lab.folder / "flat.tif", np.full((64, 64), 60000, "u2"))
    lab.edit("projections", files="day/first/projections/*.tif", flats="flat.tif", white_level=None)
    lab.run("batch", "scan.yaml", "day/second")
    assert np.allclose(lab.read("batch/second/volume.mha"), 2 * lab.expected, atol=1e-4)
    lab.edit("projections", files="/nowhere/*.tif")
    lab.refuses("their place in each scan", words=("batch", "scan.yaml", "day/second"))


def test_a_config_may_lie_deep_in_another_folder(lab):
    add_scan(lab, "a", lab.sound)
    (lab.folder / "configs/lab").mkdir(parents=True)
    shutil.copy(lab.folder / "scan.yaml", lab.folder / "configs/lab")
    assert statuses(lab.json("batch", "configs/lab/scan.yaml", "a")) == {"a": "done"}


def test_files_bring_the_files_that_are_named_after_them(lab):
    for name, turn in (("one", 0), ("two", 40)):
        tifffile.imwrite(lab.folder / f"{name}.tif", np.roll(lab.sound, -turn, 0).astype("u2"))
        np.savetxt(lab.folder / f"{name}_angles.txt", (np.arange(90) + turn) * 4)
    lab.edit("projections", files="one.tif")
    lab.edit("geometry", angles_deg="one_angles.txt")
    assert statuses(lab.json("batch", "scan.yaml", "one.tif", "two.tif")) == {"one": "done", "two": "done"}
    assert np.allclose(lab.read("batch/two/volume.mha"), lab.expected, atol=1e-6)


def test_scans_of_one_name_stay_apart(lab):
    for name in ("x/scan", "y/scan"):
        add_scan(lab, name, lab.sound)
    assert statuses(lab.json("batch", "scan.yaml", "x/scan", "y/scan")) == {"x/scan": "done", "y/scan": "done"}
    lab.refuses("twice", words=("batch", "scan.yaml", "x/scan", "y/../x/scan"))


def assert_grows_denser(lab, report):
    assert statuses(report) == {f"time_{number:04}": "done" for number in range(3)}
    for number, each in enumerate(report["scans"]):
        assert np.allclose(lab.read(each["volume"]), (number + 1) * lab.expected, atol=2e-4)


LAYOUTS = [{}, {"chunks": (1, 1, 64, 64), "compression": "gzip"}, {"chunks": (2, 7, 30, 64), "compression": "lzf"}]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_time_points_of_a_dataset_with_four_axes(lab, layout):
    with need("h5py").File(lab.folder / "times.h5", "w") as file:
        gains = np.array([1, 0.5, 0.75])[:, None, None, None]
        stacks = gains * [np.roll(denser(lab.sound, time + 1), -10 * time, 0) for time in range(3)]
        file.create_dataset("exchange/data", data=stacks.astype("f4"), **layout)
        file["exchange/data_white"] = gains * np.full((2, 64, 64), 60000.0)
        file["exchange/theta"] = 4.0 * (np.arange(90) + 10 * np.arange(3)[:, None])
    lab.edit("projections", files="times.h5", white_level=None)
    lab.edit("geometry", angles_deg=None)
    lab.refuses("3 time points", "batch")
    assert_grows_denser(lab, lab.json("batch", "scan.yaml"))
    again = lab.volume(config="batch/time_0002/volume.mha.resolved.yaml")
    assert np.array_equal(again, lab.read("batch/time_0002/volume.mha"))


def test_turn_after_turn(lab):
    turns = np.concatenate([*(denser(lab.sound, time + 1) for time in range(3)), lab.sound[:5]])
    tifffile.imwrite(lab.folder / "turns.tif", turns.astype("f4"))
    lab.edit("projections", files="turns.tif")
    lab.edit("geometry", angles_deg={"arc": 360})
    lab.refuses("--views-each", words=("batch", "scan.yaml"))
    lab.refuses("over all 3 time points", words=("batch", "scan.yaml", "--views-each", 90))
    lab.edit("geometry", angles_deg={"step": 4})
    report = lab.json("batch", "scan.yaml", "--views-each", 90)
    assert_grows_denser(lab, report)
    assert "the last 5 views" in report["warnings"][0]


def test_faults_of_all_scans_and_files_in_the_way_end_it_at_once(lab):
    add_scan(lab, "a", lab.sound)
    lab.refuses("did you mean", words=("batch", "scan.yaml", "a", "--set", "reconstruction.filter=han"))
    (lab.folder / "a/index.html").write_text("mine")
    lab.keeps("batch", "scan.yaml", "a", "-o", "a", "--force", phrase="in the way")


def test_a_signal_leaves_a_page_and_a_batch_that_goes_on(lab):
    add_scan(lab, "scans/0", lab.sound)
    for number in range(1, 12):
        (lab.folder / f"scans/{number}").symlink_to("0")
    lab.edit("reconstruction", device="cpu")
    words = ["batch", "scan.yaml", *map(str, matches(lab.folder, "scans/*")), "--set=volume.voxel_mm=0.3"]
    words.append("--set=volume.size=[160, 160, 160]")
    with subprocess.Popen([lab.program, *words], cwd=lab.folder) as process:
        eventually((lab.folder / "batch/0/volume.mha").exists)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert "not yet run" in (lab.folder / "batch/index.html").read_text()
    found = statuses(lab.json(*words))
    assert found["0"] == "kept" and set(found.values()) == {"kept", "done"}


@pytest.mark.parametrize("flat", ["flats/{}.tif", "flat_{}.tif", "{}/flat.tif", "../flats/{}_white.tif"])
@pytest.mark.parametrize("scan_name", ["data/{}.tif", "data/{}.d"])
def test_a_flat_that_is_named_after_a_scan_follows_it(lab, flat, scan_name):
    is_folder = scan_name.endswith(".d")
    views, flat = scan_name + "/views.tif" * is_folder, "data/" + flat.replace("{}", "{}.d" if is_folder else "{}")
    for name, gain in (("a", 0.5), ("b", 1)):
        for path, counts in ((views, lab.sound), (flat, np.full((64, 64), 60000))):
            (lab.folder / path.format(name)).parent.mkdir(parents=True, exist_ok=True)
            tifffile.imwrite(lab.folder / path.format(name), (gain * counts).astype("f4"))
    lab.edit("projections", files=views.format("a"), flats=flat.format("a"), white_level=None)
    words = "batch", "scan.yaml", scan_name.format("a"), scan_name.format("b"), "-o", "out"
    for each in lab.json(*words)["scans"]:
        assert np.allclose(lab.read(each["volume"]), lab.expected, atol=1e-5)
    (lab.folder / flat.format("b")).unlink()
    assert list(statuses(lab.json(*words, "--force", code=2)).values())[1] == "failed"


@pytest.mark.parametrize(("config", "scans"), [("scan.yaml", ("link/a", "link/b")), ("link/scan.yaml", ("first", "b"))])
def test_the_config_and_the_scans_may_be_named_by_different_links(lab, config, scans):
    add_scan(lab, "a", lab.sound)
    add_scan(lab, "b", denser(lab.sound, 2))
    (lab.folder / "link").symlink_to(".")
    (lab.folder / "first").symlink_to("a")
    lab.edit("projections", files="a/projections/*.tif")
    one, other = (lab.read(each["volume"]) for each in lab.json("batch", config, *scans, "-o", "out")["scans"])
    assert np.array_equal(one, lab.expected) and np.allclose(other, 2 * one, atol=1e-4)


def test_no_volume_replaces_what_another_scan_reads(lab):
    (lab.folder / "a").mkdir()
    for name in ("a.tif", "a/stack.tif"):
        tifffile.imwrite(lab.folder / name, lab.counts())
    lab.edit("projections", files="a.tif")
    lab.edit("output", volume="stack.tif")
    report = lab.json("batch", "scan.yaml", "a.tif", "a/stack.tif", "-o", ".", "--force", code=2)
    assert statuses(report) == {"a": "failed", "stack": "done"} and "is an input" in report["scans"][0]["error"]
    assert np.array_equal(tifffile.imread(lab.folder / "a/stack.tif"), lab.counts())


def test_a_later_batch_removes_what_a_killed_one_left(lab):
    add_scan(lab, "a", lab.sound)
    words = "batch", "scan.yaml", "a", "-o", "out"
    lab.run(*words)
    (lab.folder / "out/index.html.notes.tmp").write_text("the user's")
    clean = sorted(lab.folder.glob("out/**/*"))
    (lab.folder / "out/a/volume.mha.partial").mkdir()
    for name in ("index.html.0a1b2c3d.tmp", "batch.json.ffffffff.tmp", "a/volume.mha.partial/lock"):
        (lab.folder / "out" / name).touch()
    assert statuses(lab.json(*words)) == {"a": "kept"}
    assert sorted(lab.folder.glob("out/**/*")) == clean
