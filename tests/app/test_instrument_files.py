"""FITS, MRC, Zeiss' and Tescan's files and sinograms, as other programs write them, whole or not."""

import shutil
import subprocess

import numpy as np
import pytest
import tifffile
import yaml
from conftest import need
from test_scanners import assert_right

ANGLES = np.arange(90) * 4.0
CONE = "source_to_axis_mm=150", "source_to_detector_mm=300", "pixel_mm=1.5625", "angles_deg={start: 0, arc: 360}"
STATED = [f"--set=geometry.{key}" for key in CONE]
TESCAN = """[Scan]
total projections = "90"
CT start angle = "0"
CT stop angle = "360"
[CT-parameters IN]
SOD = "150,000000"
SDD = "300,000000"
Pixel size = "1.5625"
"""


def config_of(scan):
    return yaml.safe_load((scan.folder / "new.yaml").read_text())


def survives_damage(scan, name, header_bytes):
    """Cut short it is refused. With bytes of its header changed, it is read or refused."""
    path = scan.folder / name
    good = path.read_bytes()
    for length in (0, 100, len(good) // 2):
        path.write_bytes(good[:length])
        scan.refuses(name)
    random = np.random.default_rng(1)
    for _ in range(15):
        damaged = np.frombuffer(good, "u1").copy()
        damaged[random.integers(header_bytes, size=8)] = random.integers(256, size=8)
        damaged.tofile(path)
        command = [scan.program, "reconstruct", "scan.yaml", "--dry-run"]
        assert subprocess.run(command, cwd=scan.folder, capture_output=True, timeout=60).returncode in (0, 2)


def test_fits_of_every_type_scaled_or_compressed(scan):
    fits, counts = need("astropy.io.fits"), scan.counts()
    scaled = fits.PrimaryHDU(counts.astype("f8"))
    scaled.scale("int32", bscale=0.5, bzero=-7)
    scan.edit("projections", files="stack.fits")
    for units in (
        *([fits.PrimaryHDU(counts.astype(kind))] for kind in ("u2", "i4", "f4", "f8")),
        [scaled],
        [fits.PrimaryHDU(), fits.ImageHDU(counts)],
        [fits.PrimaryHDU(), fits.CompImageHDU(counts)],
    ):
        fits.HDUList(units).writeto(scan.folder / "stack.fits", overwrite=True)
        assert np.array_equal(scan.volume(), scan.expected), units[-1].header


def test_a_folder_of_fits_through_init(scan):
    fits, folder = need("astropy.io.fits"), scan.folder / "neutrons"
    folder.mkdir()
    for i, image in enumerate(scan.counts()):
        fits.writeto(folder / f"cell_{i:04}.fits", image)
    fits.writeto(folder / "ob_0001.fits", np.full((64, 64), 60000, "u2"))
    scan.run("init", folder, "-o", "new.yaml", *STATED)
    assert_right(scan)


def test_damaged_fits(scan):
    need("astropy.io.fits").writeto(scan.folder / "stack.fits", scan.counts())
    scan.edit("projections", files="stack.fits")
    survives_damage(scan, "stack.fits", 800)


def write_mrc(scan, data, **options):
    need("mrcfile").write(scan.folder / "tilts.mrc", data, overwrite=True, **options)
    scan.edit("projections", files="tilts.mrc")


def test_mrc_of_every_mode_in_either_byte_order(scan):
    for data in (
        *(scan.counts().astype(kind) for kind in ("u2", ">u2", "f4", ">f4", "f2")),
        (scan.counts() // 2).astype("i2"),
        (scan.counts() // 500).astype("i1"),
    ):
        tifffile.imwrite(scan.folder / "same.tif", data.astype("f4"))
        write_mrc(scan, data)
        scan.edit("projections", white_level=float(data.max()))
        assert np.array_equal(scan.volume().copy(), scan.volume("--set", "projections.files=same.tif")), data.dtype


def test_a_tilt_series_through_init(scan):
    scan.resimulate("--size", 64, "--views", 90, "--axis-offset", 1.25, "--beam", "parallel")
    write_mrc(scan, scan.counts(), voxel_size=7.8125e6)
    np.savetxt(scan.folder / "tilts.rawtlt", ANGLES[:80], "%8.2f")
    assert scan.json("init", "tilts.mrc", "-o", "new.yaml")["unknown"] == ["geometry.angles_deg"]
    np.savetxt(scan.folder / "tilts.tlt", ANGLES, "%8.2f")
    assert "geometry.angles_deg" in scan.json("init", "tilts.mrc", "-o", "new.yaml", "--force")["guessed"]
    assert_right(scan)


def test_damaged_mrc(scan):
    write_mrc(scan, scan.counts().astype("c8"))
    scan.refuses("tilts.mrc", "its mode is 4")
    write_mrc(scan, scan.counts())
    survives_damage(scan, "tilts.mrc", 100)


def write_txrm(scan, images, **changes):
    """`changes` have / spelt as __. None leaves a stream out."""
    streams = {
        "ImageInfo__ImageWidth": np.uint32(64),
        "ImageInfo__ImageHeight": np.uint32(64),
        "ImageInfo__NoOfImages": np.uint32(len(images)),
        "ImageInfo__DataType": np.uint32(5),
        "ImageInfo__Angles": np.linspace(0, 360, len(images), endpoint=False, dtype="f4"),
        "ImageInfo__StoRADistance": np.full(len(images), -150, "f4"),
        "ImageInfo__DtoRADistance": np.full(len(images), 150, "f4"),
        "ImageInfo__PixelSize": np.float32(781.25),
        "ReferenceData__Image": np.full((64, 64), 60000, "f4"),
        "ReferenceData__DataType": np.uint32(10),
        **{f"ImageData{i // 100 + 1}__Image{i + 1}": image for i, image in enumerate(images)},
        **changes,
    }
    with (scan.folder / "part.txrm").open("wb+") as file:
        ole = need("aaf2.cfb").CompoundFileBinary(file, "wb+")
        for name, value in streams.items():
            if value is not None:
                ole.makedirs("/" + name.partition("__")[0])
                ole.open("/" + name.replace("__", "/"), "w").write(value.tobytes())
        ole.close()


def test_a_txrm_with_shifts_and_flats_through_init(scan):
    scan.resimulate("--size", 64, "--views", 120, "--axis-offset", 1.25, "--jitter", 2)
    across, down = -np.loadtxt(scan.folder / "shifts.txt", "f4").T
    shifts = {"Alignment__X-Shifts": across, "Alignment__Y-Shifts": down}
    flats = {f"MultiReferenceData__Image{k}": np.full((64, 64), level, "u2") for k, level in ((1, 59000), (2, 61000))}
    for more in ({}, flats | {"ReferenceData__Image": None}):
        write_txrm(scan, scan.counts(), **shifts, **more)
        assert "geometry.shifts" in scan.json("init", "part.txrm", "-o", "new.yaml", "--force")["guessed"]
        assert_right(scan)


@pytest.mark.parametrize(("code", "beam"), [(0, "parallel"), (1, "cone")])
def test_a_txrm_states_its_beam(scan, code, beam):
    write_txrm(scan, scan.counts(), ImageInfo__XrayGeometry=np.uint32(code))
    scan.run("init", "part.txrm", "-o", "new.yaml")
    assert config_of(scan)["geometry"].get("beam", "cone") == beam


def test_damaged_txrm(scan):
    scan.edit("projections", files="part.txrm", white_level=None)
    scan.edit("geometry", angles_deg=None)
    for name, value, phrase in [
        ("ImageData1__Image7", None, "no stream imagedata1/image7"),
        ("ImageData1__Image7", np.zeros(9, "u2"), "image7 has 18 bytes"),
        ("ImageInfo__DataType", np.uint32(4), "datatype is 4"),
        ("ImageInfo__ImageWidth", np.uint32(2**31), "2147483648"),
        ("ImageInfo__Angles", np.zeros(3, "f4"), "angles has fewer"),
        ("ImageInfo__Angles", np.full(90, np.nan, "f4"), "not finite"),
    ]:
        write_txrm(scan, scan.counts(), **{name: value})
        scan.refuses("part.txrm", phrase)
    write_txrm(scan, scan.counts())
    assert np.allclose(scan.volume(), scan.expected, atol=1e-5)
    survives_damage(scan, "part.txrm", 20000)


def test_the_public_txrm(scan, public_data):
    scan.run("init", public_data / "zeiss", "-o", "new.yaml")
    assert config_of(scan)["geometry"]["beam"] == "parallel"
    assert np.isfinite(scan.volume("--set=reconstruction.method=fbp", config="new.yaml")).all()
    assert scan.report["voxel_mm"][0] == pytest.approx(0.1558e-3, rel=1e-3)


@pytest.mark.parametrize("images", [90, 91])
def test_tescans_folder_with_a_closing_image_or_without(scan, images):
    folder, counts = scan.folder / "tescan", scan.counts()
    folder.mkdir()
    for i in range(images):
        tifffile.imwrite(folder / f"scan_{i:06}.tif", counts[i % 90] + 50)
    for name, level in (("io000000", 60050), ("di000000", 50)):
        tifffile.imwrite(folder / f"{name}.tif", np.full((64, 64), level, "u2"))
    settings = folder / "Acquisition settings XRE.txt"
    settings.write_text(TESCAN.replace("300,", "3oo,"), newline="\r\n")
    scan.refuses("XRE.txt:7:", words=("init", folder, "-o", "new.yaml"))
    settings.write_text(TESCAN, newline="\r\n")
    scan.run("init", folder, "-o", "new.yaml")
    assert config_of(scan)["geometry"]["angles_deg"] == {
        "start": 0,
        "last" if images == 91 else "arc": 360,
        "count": images,
    }
    assert_right(scan)


def test_a_folder_of_sinograms(scan):
    sinograms = scan.counts().transpose(1, 0, 2)
    shutil.rmtree(scan.folder / "projections")
    (scan.folder / "rows").mkdir()
    for row, sinogram in enumerate(sinograms):
        tifffile.imwrite(scan.folder / f"rows/sino_{row}.tif", sinogram)
    scan.edit("projections", files="rows/*.tif", layout="sinograms")
    assert np.array_equal(scan.volume(), scan.expected)
    scan.run("init", "rows", "-o", "new.yaml", "--set=projections.layout=sinograms", *STATED)
    assert_right(scan)
