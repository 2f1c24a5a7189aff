"""No command replaces or removes a file that it was not asked to."""

import os
import shutil

import numpy as np
import pytest
import tifffile
from conftest import matches, need
from PIL import Image


@pytest.mark.parametrize("streams", [">&- 2>&-", "<&- >&- 2>&-"])
def test_closed_streams_stay_out_of_the_volume(scan, streams):
    scan.edit("output", type="uint8", range=[0, 0.01])  # which gives a warning late in the run
    scan.run("reconstruct", "scan.yaml", "-o", "open.mha")
    scan.run("reconstruct", "scan.yaml", launcher=["sh", "-c", f'exec "$@" {streams}', "sh"])
    assert (scan.folder / "volume.mha").read_bytes() == (scan.folder / "open.mha").read_bytes()


@pytest.mark.parametrize("words", [("align", "scan.yaml", "--write"), ("init", "projections", "--force")])
def test_a_config_that_is_written_again_keeps_its_mode_owner_and_links(scan, words):
    path = scan.folder / "scan.yaml"
    path.chmod(0o660)
    if os.geteuid() == 0:
        os.chown(path, 1234, 4321)
    before = path.stat()
    scan.run(*words)
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert after.st_mtime_ns > before.st_mtime_ns
    os.link(path, scan.folder / "twin.yaml")
    scan.run(*words)
    assert path.samefile(scan.folder / "twin.yaml")


@pytest.fixture
def pngs(scan):
    for i, image in enumerate(scan.counts()):
        Image.fromarray(image).save(scan.folder / f"p_{i}.png")
    scan.edit("projections", files="p_*.png")
    return scan


@pytest.mark.parametrize(
    "route", ["p_3.png", "new/../p_3.png", "here/p_3.png", "deep/../p_3.png", "soft.png", "hard.png"]
)
def test_no_route_leads_a_picture_onto_an_input(pngs, route):
    (pngs.folder / "here").symlink_to(".")
    (pngs.folder / "deep").symlink_to("projections")
    (pngs.folder / "soft.png").symlink_to("p_3.png")
    os.link(pngs.folder / "p_3.png", pngs.folder / "hard.png")
    pngs.keeps("preview", "scan.yaml", "--force", "-o", route, phrase="is an input")
    pngs.keeps("view", "p_*.png", "--force", "--png", route, phrase="is an input")
    pngs.keeps("diff", "p_2.png", "p_3.png", "--force", "--png", route, phrase="is an input")
    pngs.keeps("init", ".", "--force", "-o", route, phrase="is an input")


def test_a_picture_replaces_an_earlier_one_but_a_grey_image_only_with_force(pngs):
    for _ in range(2):
        pngs.run("view", "p_3.png", "--png", "picture.png")
    pngs.keeps("view", "p_3.png", "--png", "p_4.png", phrase="--force")
    pngs.run("view", "p_3.png", "--png", "p_4.png", "--force")


@pytest.mark.parametrize("command", ["reconstruct", "preview"])
@pytest.mark.parametrize("output", ["projections/view_%05d.tif", "new/../projections/view_00003.tif", "dark.tif"])
def test_force_does_not_replace_an_input(scan, command, output):
    tifffile.imwrite(scan.folder / "dark.tif", np.zeros((64, 64), "u2"))
    scan.edit("projections", darks="dark.tif")
    scan.keeps(command, "scan.yaml", "--force", "-o", output, phrase="is an input")


def test_init_does_not_replace_the_angles_or_a_file_that_set_names(scan):
    np.savetxt(scan.folder / "angles.txt", np.arange(0, 360, 4))
    scan.keeps("init", ".", "--force", "-o", "angles.txt", phrase="is an input")
    (scan.folder / "list.txt").write_text("1\n")
    scan.keeps("init", ".", "-f", "-o", "list.txt", "--set=geometry.angles_deg=list.txt", phrase="is an input")


def test_force_removes_no_series_or_folder_that_is_not_ours(scan):
    for i in range(3):
        tifffile.imwrite(scan.folder / f"other_{i}.tif", np.ones((4, 4), "u2"))
    scan.keeps("reconstruct", "scan.yaml", "-f", "-o", "other_%d.tif", phrase="even --force")
    (scan.folder / "v.raw").write_text("a detector's frames")
    scan.keeps("reconstruct", "scan.yaml", "-f", "-o", "v.mhd", phrase="even --force")
    (scan.folder / "lab.zarr").mkdir()
    (scan.folder / "lab.zarr/.zgroup").write_text('{"zarr_format": 2}')
    scan.keeps("reconstruct", "scan.yaml", "-f", "-o", "lab.zarr", phrase="even --force")
    for name in ("ours.mhd", "ours.zarr") * 2:
        scan.run("reconstruct", "scan.yaml", "-f", "-o", name)
    (scan.folder / "ours.zarr/labels").mkdir()
    scan.keeps("reconstruct", "scan.yaml", "-f", "-o", "ours.zarr", phrase="even --force")


def test_a_folder_that_holds_an_input_stays(scan):
    scan.run("reconstruct", "scan.yaml", "-o", "v.zarr")
    shutil.move(scan.folder / "projections", scan.folder / "v.zarr/0/kept")
    (scan.folder / "projections").symlink_to("v.zarr/0/kept")
    scan.keeps("reconstruct", "scan.yaml", "-f", "-o", "v.zarr", phrase="holds an input")


def test_simulate_replaces_only_a_simulation(scan):
    scan.keeps("simulate", "-o", ".", "--size", 16, phrase="--force")
    for path in matches(scan.folder, "projections/*"):
        tifffile.imwrite(path, tifffile.imread(path))
    scan.edit("projections", white_level=5e4)
    scan.keeps("simulate", "-o", ".", "--size", 16, "--force", phrase="even --force")
    (scan.folder / "projections").rename(scan.folder / "measured")
    scan.keeps("simulate", "-o", ".", "--size", 16, "--force", phrase="scan.yaml is not part of a simulation")


def test_the_resolved_config_takes_no_name_that_is_in_use(scan):
    notes = scan.folder / "volume.mha.resolved.yaml"
    notes.write_text("# my notes\n")
    scan.volume()
    assert notes.read_text() == "# my notes\n"
    second = scan.folder / "volume.mha.2.resolved.yaml"
    text = second.read_text()
    scan.volume(config=second)
    assert second.read_text() == text
    assert (scan.folder / "volume.mha.3.resolved.yaml").exists()


@pytest.mark.parametrize(
    "words",
    [
        ("view", "truth.mha", "--png"),
        ("preview", "scan.yaml", "-o"),
        ("check", "scan.yaml", "--png"),
        ("measure", "truth.mha", "--histogram", "9", "--png"),
        ("diff", "truth.mha", "truth.mha", "--png"),
    ],
)
def test_a_picture_replaces_an_earlier_one_and_no_photo(scan, words):
    need("PIL.Image").new("RGB", (60, 40), "red").save(scan.folder / "sample.png")
    scan.keeps(*words, "sample.png", phrase="--force")
    scan.run(*words, "sample.png", "--force")
    scan.run(*words, "sample.png")
