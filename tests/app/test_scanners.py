"""From a scanner's folder to the right volume in two commands."""

import shutil

import h5py
import numpy as np
import pytest
import tifffile
import yaml
from PIL import Image

NIKON = """[XTekCT]
Name=µ part [a]
InputSeparator=_
InputFolderName=
srctoobject = 150
SrcToDetector=300
DetectorPixelSizeX=1.5625
DetectorPixelSizeY=1.5625
WhiteLevel=60000.0
Projections=90
InitialAngle=180
AngularStep={step}
Units=mm
"""
BRUKER = """[System]
Camera Pixel Size (um)=11
[Acquisition]
Filename Prefix=bone_
Filename Index Length=8
Number Of Files=  91
Object to Source (mm)=150
Camera to Source (mm)=300
Image Pixel Size (um)=781.25
Rotation Step (deg)={step}
Reference Intensity=60000
Random Movement=OFF (10)
Scanning Trajectory=ROUND
"""
WAYGATE = """[Geometry]
FDD=300,0
FOD=150,0
VoxelSizeX=0,78125
[CT]
NumberImages=90
RotationSector={sector}
[CalibValue]
NumberImages=18
[Image]
FreeRay=60000
[Helixscan]
Active=0
"""
VENDORS = {
    "part.xtekct": (NIKON, "µ part [a]_{:04d}.tif", -1, "[XTekCT]", "[XTekHelix]\nA=1\n[XTekCT]", "helical"),
    "bone_.log": (BRUKER, "bone_{:08d}.tif", 1, "=ROUND", "=SPIRAL", "bone_.log:13"),
    "gear.pca": (WAYGATE, "gear{:05d}.tif", 1, "Active=0", "Active=1", "helical"),
}


def write_vendor(scan, name, step=4):
    text, pattern, flip, *_ = VENDORS[name]
    folder = scan.folder / "vendor"
    folder.mkdir()
    counts = scan.counts()
    for i in range(91):  # with a closing image
        tifffile.imwrite(folder / pattern.format(i + 1), counts[i % 90, ::flip, ::flip])
    tifffile.imwrite(folder / (pattern.partition("{")[0] + "arc.tif"), counts[0, :9])
    (folder / name).write_bytes(text.format(step=step, sector=90 * step).replace("\n", "\r\n").encode("latin-1"))
    return folder / name


def assert_right(scan, config="new.yaml"):
    volume = scan.volume(config=config)
    assert scan.report["axis_column"] == pytest.approx(32.75, abs=0.1)
    position = scan.bead_position(volume, scan.report["voxel_mm"], scan.report["origin_mm"])
    assert position == pytest.approx(scan.bead_mm, abs=0.1)
    assert np.median(volume[volume > 0.01]) == pytest.approx(0.02, rel=0.01)


@pytest.mark.parametrize("name", VENDORS)
@pytest.mark.parametrize("step", [4, -4])
def test_a_vendors_folder_whatever_sense_it_claims(scan, name, step):
    write_vendor(scan, name, step)
    assert scan.json("init", "vendor", "-o", "new.yaml")["unknown"] == []
    assert_right(scan)


@pytest.mark.parametrize("name", VENDORS)
def test_helical_and_malformed_files_are_refused(scan, name):
    path = write_vendor(scan, name)
    good = path.read_bytes()
    *_, old, new, phrase = VENDORS[name]
    path.write_bytes(good.replace(old.encode(), new.encode()))
    scan.refuses(phrase, words=("init", path, "-o", "new.yaml"))
    path.write_bytes(good.replace(b"=300", b"=3oo"))
    scan.refuses(f"{name}:{good[: good.index(b'=300')].count(10) + 1}:", words=("init", path, "-o", "new.yaml"))


def test_a_plain_folder_with_strays_must_be_filled_in(scan):
    folder = scan.folder / "plain"
    folder.mkdir()
    for i, image in enumerate(scan.counts()):
        tifffile.imwrite(folder / f"rock_{i}.tif", image + 50)
    for name, level in (("rock_flat_0", 60050), ("rock_flat_1", 60050), ("DarkField", 50)):
        tifffile.imwrite(folder / f"{name}.tif", np.full((64, 64), level, "u2"))
    Image.new("RGB", (9, 9), "red").save(folder / "photo.png")
    (folder / "._rock_1.tif").write_text("a Mac's")
    np.savetxt(folder / "angles.txt", np.arange(0, 360, 4))
    assert len(scan.json("init", "plain", "-o", "new.yaml")["unknown"]) == 3
    scan.refuses("FILL_IN", "new.yaml:", words=("reconstruct", "new.yaml"))
    keys = "source_to_axis_mm=150", "source_to_detector_mm=300", "pixel_mm=1.5625"
    scan.run("init", "plain", "-o", "new.yaml", "--force", *(f"--set=geometry.{key}" for key in keys))
    assert_right(scan)


def init_names(scan, names, *words, path="night"):
    """The projections section for a folder of these series. Each has # for its counter."""
    for name in names:
        (scan.folder / "night" / name).parent.mkdir(parents=True, exist_ok=True)
        for i in range(2 if "flat" in name else 12 - names.index(name)):
            tifffile.imwrite(scan.folder / "night" / name.replace("#", f"{i:03}"), np.ones((4, 4), "u2"))
    scan.run("init", path, "-o", "new.yaml", *words)
    return yaml.safe_load((scan.folder / "new.yaml").read_text())["projections"]


@pytest.mark.parametrize(
    ("names", "flats"),
    [
        (["rock_#.tif", "rock_flat_#.tif", "bone_#.tif", "bone_flat_#.tif"], "night/rock_flat_*.tif"),
        (["rock_#.tif", "rock_flat_#.tif", "bone_flat_#.tif"], "night/rock_flat_*.tif"),
        (["s1_#.tif", "s1_flat_#.tif", "s2_#.tif", "s2_flat_#.tif"], "night/s1_flat_*.tif"),
        (["a/p_#.tif", "a/flat_#.tif", "b/p_#.tif", "b/flat_#.tif"], "night/a/flat_*.tif"),
        (["p_#.tif", "flat_after_#.tif", "flat_before_#.tif"], ["night/flat_after_*.tif", "night/flat_before_*.tif"]),
        (["p_#.tif", "rock_flat_#.tif", "bone_flat_#.tif"], "FILL_IN"),
        (["p_#.tif", "flat_#.edf"], "FILL_IN"),
    ],
)
def test_init_takes_only_this_scans_flats(scan, names, flats):
    keys = init_names(scan, names)
    assert keys["flats"] == flats and "white_level" not in keys


def test_init_finds_flats_beside_the_folder_and_counts_the_views(scan):
    arc = "--set=geometry.angles_deg={start: 0, arc: 360}"
    keys = init_names(scan, ["tomo/p_#.tif", "flats/i_#.tif"], arc, path="night/tomo")
    assert keys["flats"] == "night/flats/i_*.tif"
    assert yaml.safe_load((scan.folder / "new.yaml").read_text())["geometry"]["angles_deg"]["count"] == 12


def test_flats_that_are_given_replace_the_guessed_white_level(scan):
    assert "white_level" not in init_names(scan, ["p_#.tif"], "--set=projections.flats=elsewhere.tif")


def test_what_vendors_files_add(scan):
    def init(name, added):
        shutil.rmtree(scan.folder / "vendor", ignore_errors=True)
        path = write_vendor(scan, name)
        path.write_bytes(path.read_bytes().replace(b"Movement=OFF", b"Movement=ON") + added)
        if name == "part.xtekct":
            path.with_stem("part_01").write_bytes(path.read_bytes())
        warnings = scan.json("init", "vendor", "-o", "new.yaml", "--force")["warnings"]
        return " ".join(warnings), (scan.folder / "new.yaml").read_text()

    assert "count: 91" in init("part.xtekct", b"")[1]
    said, config = init("bone_.log", b"Optical Axis (line)=31\nNumber Of Rows=64\n")
    assert "Random Movement" in said and "from the last it would be 32" in config
    said, config = init("gear.pca", b"[DetectorShift]\nEnable=1\n[Multiscan]\nActive=1\n")
    assert "Multiscan" in said and "DetectorShift" not in said and "DetectorShift" in config


def test_nxtomo_behind_an_external_link(scan):
    scan.resimulate("--size", 64, "--views", 120, "--beam", "parallel", "--arc", 180, "--axis-offset", 1.25)
    extra = np.ones((1, 64, 64), "u2")
    with h5py.File(scan.folder / "frames.h5", "w") as file:
        file["frames"] = np.concatenate([20 * extra, 60020 * extra, scan.counts() + 20, 7 * extra, 60020 * extra])
    with h5py.File(scan.folder / "scan.nxs", "w") as file:
        file["broken"] = h5py.ExternalLink("gone.h5", "/x")
        detector = file.create_group("entry0007/instrument/detector")
        detector["data"] = h5py.ExternalLink("frames.h5", "/frames")
        detector["image_key"] = [2, 1, *[0] * 120, 3, 1]
        detector["x_pixel_size"] = 781.25
        detector["x_pixel_size"].attrs["units"] = "um"
        file["entry0007/sample/rotation_angle"] = [0, 0, *np.arange(0, 180, 1.5), 0, 0]
    scan.run("init", "scan.nxs", "-o", "new.yaml")
    assert_right(scan)


def test_align_writes_into_the_config_and_keeps_its_comments(scan):
    path = scan.folder / "scan.yaml"
    path.write_text(path.read_text().replace("32.75", "20  # a guess").replace("arc: 360", "arc: -360"))
    assert scan.json("align", "scan.yaml", "--write")["sense"] == "reversed"
    assert "# a guess" in path.read_text()
    assert yaml.safe_load(path.read_text())["geometry"]["angles_deg"] == {"start": 0, "arc": 360}
    assert_right(scan, "scan.yaml")


def test_align_writes_what_set_changed_too(scan):
    words = "--set", "projections.flip=[columns]", "--set", "corrections.rings=2"
    found = scan.json("align", "scan.yaml", "--write", *words)
    assert min(found["axis_confidence"], found["roll_confidence"]) >= found["confidence"] > 0.95
    config = yaml.safe_load((scan.folder / "scan.yaml").read_text())
    assert (config["projections"]["flip"], config["corrections"]) == (["columns"], {"rings": 2})
    assert config["geometry"]["axis_column"] == pytest.approx(63 - 32.75, abs=0.1)


def test_align_tries_the_transpose_when_it_is_unsure(scan):
    found = scan.json("align", "scan.yaml", "--set", "projections.transpose=true")
    assert not found["reliable"]
    assert "projections.transpose: false it is found at column 32.7" in found["warnings"][0]


def test_preview_is_a_slice_of_the_volume_and_sweeps_any_key(scan):
    scan.edit("reconstruction", device="cpu")
    volume = scan.volume()
    scan.run("preview", "scan.yaml", "--row", 40, "--sweep", "geometry.axis_column=31.75:33.75:1", "-o", "s.tif")
    slices = tifffile.imread(scan.folder / "s.tif")
    assert [np.allclose(each, volume[40], atol=1e-6) for each in slices] == [False, True, False]
    assert scan.json("preview", "scan.yaml", "--sweep", "corrections.rings=0:4:2", "-o", "s.png")["values"] == [0, 2, 4]
    scan.refuses("did you mean", words=("preview", "scan.yaml", "--sweep", "geometry.rol_deg=0:1:1", "-o", "t.png"))


def test_the_public_scans(scan, public_data):
    shutil.copy(public_data / "tooth/tooth.h5", scan.folder)
    scan.run("init", "tooth.h5", "-o", "new.yaml")
    scan.volume(config="new.yaml")
    assert scan.report["axis_column"] == pytest.approx(295.75, abs=0.75)
    for step, sense in ((-2, "as-given"), (2, "reversed")):
        found = scan.json("align", public_data / "cylinder/scan.yaml", f"--set=geometry.angles_deg.step={step}")
        assert (found["sense"], found["axis_column"]) == (sense, pytest.approx(88, abs=1.5))
    scan.run("init", public_data / "nikon", "-o", "nikon.yaml")
    assert yaml.safe_load((scan.folder / "nikon.yaml").read_text())["geometry"]["source_to_detector_mm"] == 1127.464


@pytest.mark.parametrize(
    ("keys", "terms"),
    [
        ("CoefX4=0\nCoefX3=0\nCoefX2=0\nCoefX1=1\nCoefX0=0\nScale=1\n", None),
        ("CoefX4=0\nCoefX3=0,125\nCoefX2=0.25\nCoefX1=0.75\nCoefX0=0\nScale=2\n", [0, 1.5, 0.5, 0.25]),
        ("Scale=1.5\n", [0, 1.5]),
    ],
)
def test_nikons_polynomial_becomes_beam_hardening(scan, keys, terms):
    path = write_vendor(scan, "part.xtekct")
    path.write_bytes(path.read_bytes() + keys.encode())
    scan.run("init", path, "-o", "new.yaml")
    assert yaml.safe_load((scan.folder / "new.yaml").read_text()).get("corrections", {}).get("beam_hardening") == terms
