"""Parts of a long rod, scanned one above the other."""

import numpy as np
import pytest
import tifffile
import yaml
from conftest import with_open_files, write_mha
from test_scanners import BRUKER

VOXEL_MM = 0.78125


def write_rod(scan, name="rod.yaml", seed=1, beads=60):
    random = np.random.default_rng(seed)
    shapes = [{"solid": "cylinder", "radii_mm": [18, 18, 500], "per_mm": 0.02}]
    for center in random.uniform([-11, -11, -40], [11, 11, 70], (beads, 3)):
        shapes.append({"radii_mm": float(random.uniform(1, 3)), "center_mm": center.tolist(), "per_mm": 0.02})
    (scan.folder / name).write_text(yaml.safe_dump({"extent_mm": 50, "shapes": shapes}))


def part(scan, name, height, stated, phantom="rod.yaml"):
    """Both heights are in voxels."""
    scan.run(
        "simulate",
        phantom,
        "-o",
        name,
        "--size",
        64,
        "--views",
        90,
        "--photons",
        50000,
        "--seed",
        1 + abs(int(height)),
        "--height",
        height * VOXEL_MM,
        "--no-truth",
    )
    words = f"--set=geometry.height_mm={stated * VOXEL_MM}", f"--set=volume.center_mm=[0, 0, {stated * VOXEL_MM}]"
    scan.run("reconstruct", f"{name}/scan.yaml", "-o", f"{name}.mha", *words)


@pytest.mark.parametrize(("height", "wrong"), [(40, 2.4), (37.3, -2.4)])
def test_a_wrong_height_is_found_and_leaves_no_seam(scan, height, wrong):
    write_rod(scan)
    part(scan, "low", 0, 0)
    part(scan, "high", height, height + wrong)
    (seam,) = scan.json("stitch", "high.mha", "low.mha", "-o", "whole.mha")["seams"]
    print(seam)
    assert seam["correction_voxels"] == pytest.approx([0, 0, -wrong], abs=0.25) and seam["agree"]

    part(scan, "middle", 19, 19)
    errors = (scan.read("whole.mha")[19:83] - scan.read("middle.mha"))[16:48, 16:48, 16:48]
    # A slice that was out of place by a voxel would differ by as much as neighbours do.
    assert errors.std((1, 2)).max() < 0.5 * np.diff(scan.read("middle.mha")[16:48, 16:48, 16:48], axis=0).std()
    assert np.abs(errors.mean((1, 2))).max() < 0.01 * 0.02


def test_parts_of_two_samples_are_said_to_disagree(scan):
    write_rod(scan)
    write_rod(scan, "other.yaml", seed=2)
    part(scan, "low", 0, 0)
    part(scan, "high", 40, 40, "other.yaml")
    assert "do not agree" in scan.run("stitch", "low.mha", "high.mha", "-o", "whole.mha", code=1).stderr


def test_a_plain_rod_keeps_its_stated_heights(scan):
    write_rod(scan, beads=0)
    part(scan, "low", 0, 0)
    part(scan, "high", 40, 42)
    (seam,) = scan.json("stitch", "low.mha", "high.mha", "-o", "whole.mha")["seams"]
    assert (seam["refined"], seam["agree"], len(scan.read("whole.mha"))) == (False, True, 106)


def test_what_cannot_be_joined_is_refused(scan):
    write_rod(scan)
    part(scan, "low", 0, 0)
    part(scan, "far", 70, 70)
    scan.run("reconstruct", "far/scan.yaml", "-o", "fine.mha", "--set=volume.voxel_mm=0.5")
    for other, phrase in (("far.mha", "at least"), ("low.mha", "same height"), ("fine.mha", "voxels of 0.5 mm")):
        scan.refuses(phrase, words=("stitch", "low.mha", other, "-o", "whole.mha"))
    scan.keeps("stitch", "low.mha", "far.mha", "-o", "low.mha", "--force", phrase="low.mha")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_bruker_stack_from_its_folder_to_one_volume(scan, sign):
    write_rod(scan)
    folder = scan.folder / "bone"
    folder.mkdir()
    for number, height in enumerate((-30, 0, 30)):
        scan.run(
            "simulate",
            "rod.yaml",
            "-o",
            ".",
            "--force",
            "--size",
            64,
            "--views",
            90,
            f"--height={height}",
            "--no-truth",
        )
        counts, prefix = scan.counts(), f"bone_~{number:02}"
        for i in range(91):
            tifffile.imwrite(folder / f"{prefix}{i:08}.tif", counts[i % 90])
        log = BRUKER.format(step=4).replace("bone_", prefix) + f"Scanning position={50 + sign * height:.3f} mm\n"
        (folder / f"{prefix}.log").write_text(log)
    configs = scan.json("init", folder, "-o", "part.yaml")["configs"]
    assert configs == ["part_00.yaml", "part_01.yaml", "part_02.yaml"]
    for config in configs:
        scan.run("reconstruct", config)
    report = scan.json("stitch", "volume_00.mha", "volume_01.mha", "volume_02.mha", "-o", "whole.mha")
    assert [seam["upper"] for seam in report["seams"]] == ["volume_01.mha", "volume_02.mha"]
    assert np.abs([seam["correction_voxels"] for seam in report["seams"]]).max() < 0.25


def grainy_rod(slices=64):
    """In air, in 1/mm."""
    frequencies = np.meshgrid(*map(np.fft.fftfreq, (slices, 40, 40)), indexing="ij")
    noise = np.fft.fftn(np.random.default_rng(0).normal(size=(slices, 40, 40)))
    grain = np.fft.ifftn(noise * np.exp(-80 * np.sum(np.square(frequencies), 0))).real
    return (0.02 + grain / 10) * (np.hypot(*np.indices((40, 40)) - 19.5) < 16)


def stitched(empty):
    empty.report = empty.json("stitch", "low.mha", "high.mha", "-o", "whole.mha", "--force")
    return empty.read("whole.mha")


@pytest.mark.parametrize("unit", ["HU", ""])
def test_parts_in_hounsfield_units_are_aligned_and_lie_in_air(empty, unit):
    whole = 1000 * (grainy_rod() / 0.02 - 1)
    write_mha(empty.folder / "low.mha", whole[:42], unit=unit)
    write_mha(empty.folder / "high.mha", whole[22:, 2:-2, 2:-2], origin=(4, 2, 22), unit=unit)
    assert stitched(empty) == pytest.approx(whole, abs=0.01)


@pytest.mark.parametrize("narrow", ["low", "high"])
def test_a_voxel_that_one_part_lacks_is_the_others(empty, narrow):
    whole = grainy_rod()
    for name, first in (("low", 0), ("high", 22)):
        margin = 10 * (name == narrow)
        inside = slice(margin, 40 - margin)
        write_mha(
            empty.folder / f"{name}.mha", whole[first : first + 42, inside, inside], origin=(margin, margin, first)
        )
    assert stitched(empty)[22:42] == pytest.approx(whole[22:42], abs=1e-7)


@pytest.mark.parametrize(("period", "wrong"), [(7, 0), (5.5, 0.5), (9, -2)])
def test_a_screw_is_not_moved_by_a_turn_of_its_thread(empty, period, wrong):
    z, y, x = np.indices((80, 48, 48)) - 23.5
    whole = 0.02 * np.clip(15 + 2 * np.sin(2 * np.pi * z / period + np.arctan2(y, x)) - np.hypot(x, y), 0, 1)
    noise = np.random.default_rng(0).normal(0, 0.001, (2, 56, 48, 48))
    write_mha(empty.folder / "low.mha", whole[:56] + noise[0])
    write_mha(empty.folder / "high.mha", whole[24:] + noise[1], origin=(0, 0, 24 + wrong))
    stitched(empty)
    assert empty.report["seams"][0]["correction_voxels"] == pytest.approx([0, 0, -wrong], abs=0.1)


def test_nan_is_not_stored_as_an_integer(empty):
    whole = grainy_rod()
    whole[0, 20, 20] = np.nan
    write_mha(empty.folder / "low.mha", whole[:42])
    write_mha(empty.folder / "high.mha", whole[22:], origin=(0, 0, 22))
    empty.refuses("NaN", words=("stitch", "low.mha", "high.mha", "-o", "d/%02d.dcm"))


def test_more_parts_than_files_can_be_open(empty):
    whole = grainy_rod(816)
    names = [f"{first}.mha" for first in range(0, 800, 16)]
    for first, name in zip(range(0, 800, 16), names, strict=True):
        write_mha(empty.folder / name, whole[first : first + 32], origin=(0, 0, first))
    empty.run("stitch", *names, "-o", "whole.mha", launcher=with_open_files(40))
    assert np.abs(empty.read("whole.mha") - whole).max() < 1e-7


def test_what_one_part_has_masked_is_taken_from_the_other(scan):
    write_rod(scan, beads=0)
    for name, height in (("low", 0), ("high", 52)):
        words = "--size", 64, "--views", 90, "--source-distance", 1.5, "--height", height * VOXEL_MM, "--no-truth"
        scan.run("simulate", "rod.yaml", "-o", name, *words)
        scan.run("reconstruct", f"{name}/scan.yaml", "-o", f"{name}.mha")
    assert not scan.read("low.mha")[60, 32, 14] and scan.read("high.mha")[8, 32, 14]
    assert scan.json("stitch", "low.mha", "high.mha", "-o", "whole.mha")["agree"]
    rod = scan.read("whole.mha")[40:76, 32, 14:50]
    assert np.abs(rod[rod != 0] / 0.02 - 1).max() < 0.1 and rod[:, 8:-8].all() and rod[20, 0]
