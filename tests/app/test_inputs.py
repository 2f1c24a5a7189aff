"""Every way of storing the same counts gives the same bytes, and every fault is named."""

import os

import h5py
import numpy as np
import pytest
import tifffile
import yaml
from conftest import matches, need
from PIL import Image


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("u2", {"tile": (16, 48), "compression": "zlib", "byteorder": ">"}),
        ("u2", {"rowsperstrip": 5, "compression": "zlib", "predictor": True}),
        ("u2", {"imagej": True, "truncate": True}),
        ("u4", {"bigtiff": True, "byteorder": ">", "rowsperstrip": 7}),
        ("i4", {}),
        ("f4", {"tile": (32, 32)}),
        ("f8", {}),
    ],
)
def test_tiff_stacks(scan, dtype, options):
    tifffile.imwrite(scan.folder / "STACK.TIF", scan.counts().astype(dtype), **options)
    scan.edit("projections", files="stack.tif")
    assert np.array_equal(scan.volume(), scan.expected)


@pytest.mark.parametrize("name", ["s.mha", "s.mhd", "s.nrrd", "s.nhdr", "s.nii", "s.nii.gz"])
@pytest.mark.parametrize("compress", [False, True])
def test_stacks_that_itk_wrote(scan, name, compress):
    sitk = need("SimpleITK")
    sitk.WriteImage(sitk.GetImageFromArray(scan.counts()), str(scan.folder / name), compress)
    scan.edit("projections", files=name)
    assert np.array_equal(scan.volume(), scan.expected)


def test_png_series_with_unpadded_numbers_transposed_and_flipped(scan):
    for i, image in enumerate(scan.counts()):
        Image.fromarray(np.ascontiguousarray(image[::-1, ::-1].T)).save(scan.folder / f"p{i}.PNG")
    scan.edit("projections", files="p*.png", transpose=True, flip=["rows", "columns"])
    assert np.array_equal(scan.volume("--set", "reconstruction.host_memory=4 MiB"), scan.volume())
    assert np.array_equal(scan.read(), scan.expected)


def test_raw_files(scan):
    for i, half in enumerate(np.split(scan.counts(), 2)):
        (scan.folder / f"part{i}.bin").write_bytes(b"header" + half.astype(">u2").tobytes())
    raw = {"size": [64, 64], "type": "uint16", "byte_order": "big", "header_bytes": 6}
    scan.edit("projections", files="part*.bin", raw=raw)
    assert np.array_equal(scan.volume(), scan.expected)


def test_flats_and_darks_are_averaged(scan):
    gain = np.random.default_rng(0).uniform(0.5, 1, (64, 64))
    with h5py.File(scan.folder / "scan.h5", "w") as file:
        file.create_dataset("exchange/data", data=scan.counts() * gain + 100, compression="gzip")
        file["exchange/data_white"] = [59000 * gain + 100, 61000 * gain + 100]
        file["exchange/data_dark"] = [np.full((64, 64), level, "i2") for level in (93, 107)]
        file["exchange/theta"] = np.radians(np.arange(0, 360, 4))
        file["exchange/theta"].attrs["units"] = "rad"
    scan.edit("projections", files="scan.h5", white_level=None)
    scan.edit("geometry", angles_deg=None)
    assert np.allclose(scan.volume(), scan.expected, atol=5e-5)


def test_chosen_views_keep_their_angles(scan):
    counts = scan.counts()
    kept = [i for i in range(2, 89, 2) if i != 10]
    tifffile.imwrite(scan.folder / "kept.tif", counts[kept])
    chosen = scan.volume("--set", "projections.views={first: 2, last: 88, step: 2, skip: [10]}")
    (scan.folder / "angles.csv").write_text("view;angle\n" + "".join(f"{i};{4 * i},0\n" for i in kept))
    scan.edit("projections", files="kept.tif")
    scan.edit("geometry", angles_deg="angles.csv")
    assert np.array_equal(scan.volume(), chosen)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows(scan, encoding):
    text = (scan.folder / "scan.yaml").read_text().replace("'projections/view_*.tif'", r'".\projections\view_*.TIF"')
    assert "TIF" in text
    (scan.folder / "scan.yaml").write_bytes(text.replace("[64,", "[64.0,").replace("\n", "\r\n").encode(encoding))
    assert np.array_equal(scan.volume(), scan.expected)


@pytest.mark.parametrize("on_disk", ["utf-8", "latin-1"])
@pytest.mark.parametrize("written", ["données/vué_*.tif", r'".\données\vué_*.tif"'])
def test_a_latin_1_config_finds_its_files_however_the_disk_spells_them(scan, on_disk, written):
    folder = (scan.folder / "projections").rename(scan.folder / os.fsdecode("données".encode(on_disk)))
    for path in list(folder.iterdir()):
        path.rename(folder / os.fsdecode(path.name.replace("view", "vué").encode(on_disk)))
    text = (scan.folder / "scan.yaml").read_text().replace("'projections/view_*.tif'", written)
    (scan.folder / "scan.yaml").write_bytes(text.replace("\n", "\r").encode("latin-1"))
    assert np.array_equal(scan.volume(), scan.expected)
    assert yaml.safe_load((scan.folder / "volume.mha.resolved.yaml").read_text())["version"] == 1
    assert np.array_equal(scan.volume(config="volume.mha.resolved.yaml"), scan.expected)
    (scan.folder / os.fsdecode("données".encode("latin-1" if on_disk == "utf-8" else "utf-8"))).mkdir()
    scan.refuses("projections.files", "both", words=("reconstruct", "scan.yaml", "--force"))


def test_a_folder_and_an_output_whose_names_are_not_utf_8(scan):
    name = os.fsdecode(b"m\xe9sure")
    scan.folder = scan.folder.rename(scan.folder.with_name(name))
    scan.run("reconstruct", "scan.yaml", "-o", f"{name}.mha")
    (scan.folder / f"{name}.mha").unlink()
    scan.run("reconstruct", f"{name}.mha.resolved.yaml")
    assert np.array_equal(scan.read(f"{name}.mha"), scan.expected)
    scan.run("init", ".", "-o", scan.folder.parent / "new.yaml")
    files = yaml.safe_load((scan.folder.parent / "new.yaml").read_text())["projections"]["files"]
    assert files == b"m\xe9sure/projections/view_*.tif"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
def test_angle_files_and_rtks_xml_in_each_encoding(scan, encoding):
    (scan.folder / "angles.txt").write_bytes("".join(f"{4 * i}°\r\n" for i in range(90)).encode(encoding))
    assert np.array_equal(scan.volume("--set", "geometry.angles_deg=angles.txt"), scan.expected)
    xml = '<RTKThreeDCircularGeometry version="3">\n<!-- é -->\n\n<Angle>x</Angle>\n\n</RTKThreeDCircularGeometry>'
    (scan.folder / "geometry.xml").write_bytes(xml.encode(encoding))
    scan.refuses("geometry.xml:4: Angle: 'x' is not a number", words=("init", "geometry.xml", "-o", "new.yaml"))


def test_the_resolved_config_repeats_the_run_from_anywhere(scan, tmp_path):
    first = scan.volume("--set", "geometry.axis_column=auto", "--set", "projections.white_level=auto").copy()
    moved = (scan.folder / "volume.mha.resolved.yaml").rename(tmp_path / "moved.yaml")
    assert yaml.safe_load(moved.read_text())["geometry"]["axis_column"] == pytest.approx(32.75, abs=0.05)
    assert np.array_equal(scan.volume(config=moved), first)


def test_radians_are_taken_as_that_where_the_views_prove_it(scan):
    assert np.allclose(scan.volume("--set", "geometry.angles_deg={start: 0, arc: 6.2831853}"), scan.expected, atol=1e-6)
    assert [cure["kind"] for cure in scan.report["cures"]] == ["radians"]
    unproven = scan.json("check", "scan.yaml", "--set", "geometry.angles_deg={start: 0, arc: 1.5}", code=1)
    assert unproven["findings"][0]["kind"] == "radians" and unproven["withheld"]


@pytest.mark.parametrize(
    ("section", "keys", "phrases"),
    [
        ("geometry", {"axis_colum": 3}, ["scan.yaml:", "did you mean 'axis_column'"]),
        ("geometry", {"source_to_axis_mm": 900}, ["scan.yaml:", "source_to_axis_mm", "swapped"]),
        ("geometry", {"angles_deg": [0, 1, 2]}, ["angles_deg", "3 angles for 90 projections"]),
        ("geometry", {"axis_column": 400}, ["axis_column"]),
        ("geometry", {"beam": "helical"}, ["helical", "helix_mm_per_turn"]),
        ("projections", {"white_level": None}, ["flats or a white_level"]),
        ("projections", {"files": "nothing*.tif"}, ["projections.files", "no file matches"]),
        ("projections", {"crop": {"rows": [10, 64]}}, ["scan.yaml:", "crop"]),
        ("volume", {"size": [40000, 1, 1]}, ["volume.size", "32767"]),
        ("volume", {"size": [30000] * 3}, ["scan.yaml:", "size", "2^42"]),
        ("reconstruction", {"host_memory": "1 KiB"}, ["host_memory", "at least"]),
        ("output", {"volume": "new/folder/v.jpg"}, ["must end in"]),
    ],
)
def test_bad_configs(scan, section, keys, phrases):
    scan.edit(section, **keys)
    scan.refuses(*phrases)


@pytest.mark.parametrize(
    ("section", "keys", "blamed"),
    [
        ("projections", {"crop": {"columns": [0, 20]}}, "crop"),
        ("projections", {"crop": {"rows": [10, 64]}}, "crop"),
        ("projections", {"crop": {"columns": [30, 35]}, "binning": 8}, "binning"),
        ("projections", {"values": "line_integrals"}, "values"),
        ("projections", {"white_level": {"columns": [70, 80]}}, "white_level"),
        ("geometry", {"axis_column": 400}, "axis_column"),
        ("geometry", {"axis_column": 10, "roll_deg": 30}, "roll_deg"),
        ("geometry", {"roll_deg": 90}, "roll_deg"),
        ("geometry", {"central_row": 900}, "central_row"),
        ("geometry", {"pixel_mm": 100}, "pixel_mm"),
        ("volume", {"center_mm": [0, 0, 900]}, "center_mm"),
        ("volume", {"voxel_mm": 9, "mask": False}, "size"),
        ("reconstruction", {"host_memory": "1 KiB"}, "host_memory"),
    ],
)
def test_a_fault_that_the_engine_finds_gets_the_line_of_its_key(scan, section, keys, blamed):
    scan.edit(section, **keys)
    lines = (scan.folder / "scan.yaml").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if text.startswith(f"  {blamed}:"))
    scan.refuses(f"error: scan.yaml:{line}: ")


def test_a_gap_in_the_numbers(scan):
    (scan.folder / "projections/view_00017.tif").unlink()
    scan.refuses("number 17 is missing")


def test_a_cut_image_and_an_odd_one(scan):
    path = scan.folder / "projections/view_00040.tif"
    path.write_bytes(path.read_bytes()[:3000])
    scan.refuses("view_00040.tif", "cut short")
    tifffile.imwrite(path, np.ones((64, 63), "u2"))
    scan.refuses("view_00040.tif", "63 x 64")


def test_damage_that_shows_only_in_mid_run_leaves_nothing(scan):
    path = scan.folder / "projections/view_00041.tif"
    tifffile.imwrite(path, tifffile.imread(path), compression="zlib")
    path.write_bytes(path.read_bytes()[:-900] + bytes(900))
    scan.edit("output", volume="new/folder/volume.mha")
    scan.refuses("view_00041.tif", "damaged")


@pytest.mark.parametrize("name", ["v.mha", "v.nrrd", "v.nii", "v.nii.gz", "v.tif"])
def test_a_header_that_claims_more_than_the_file_holds(scan, name):
    scan.run("reconstruct", "scan.yaml", "-o", name)
    (scan.folder / name).write_bytes((scan.folder / name).read_bytes()[:100000])
    scan.refuses(name, "cut short", words=("info", name))


def test_public_samples_of_one_picture_read_alike(scan, public_data):
    tiffs = matches(public_data, "formats/tiff/*.tiff")
    for path in tiffs:
        if "lzw" not in path.name and "fpredict" not in path.name:
            assert scan.json("info", path)["mean"] == pytest.approx(tifffile.imread(path).astype("f8").mean())
        for twin in (other for other in tiffs if other.stem[-8:] == path.stem[-8:]):
            assert scan.json("diff", path, twin)["identical"]
    for path in matches(public_data, "formats/nrrd/*.n*"):
        assert scan.json("diff", path, public_data / "formats/nrrd/BallBinary30x30x30.nrrd")["identical"]


@pytest.mark.parametrize("offset", [-20, 20])
@pytest.mark.parametrize("as_counts", [False, True])
def test_init_tells_the_values_of_a_half_fan_by_its_air(scan, offset, as_counts):
    scan.resimulate("--size", 64, "--views", 30, "--axis-offset", offset, "--type", "float32", "--photons", 50000)
    lines = scan.counts()
    tifffile.imwrite(scan.folder / "stack.tif", np.exp(-lines) if as_counts else lines, photometric="minisblack")
    scan.run("init", "stack.tif", "-o", "made.yaml")
    assert ("line_integrals" in (scan.folder / "made.yaml").read_text()) != as_counts
