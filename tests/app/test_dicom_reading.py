"""DICOM series as scanners and archives write them."""

import struct

import numpy as np
import pytest
from conftest import RAMP, matches, need

pydicom = need("pydicom")


def write(empty, stored=RAMP, name="IM{}", series=1, implicit=False, each=lambda slice_number: {}, **attributes):
    """Under names in no order."""
    (empty.folder / "d").mkdir(exist_ok=True)
    for number, pixels in enumerate(stored):
        image = pydicom.Dataset()
        image.set_pixel_data(pixels.astype("u2"), "MONOCHROME2", 16)
        image.SOPClassUID, image.Modality = pydicom.uid.CTImageStorage, "CT"
        image.SeriesInstanceUID, image.SeriesNumber = f"2.25.{series}00", series
        image.ImagePositionPatient, image.ImageOrientationPatient = [0, 0, 3 * number], [1, 0, 0, 0, 1, 0]
        image.PixelSpacing = [2, 1]
        image.update(attributes | each(number))
        if implicit:
            image.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
        image.save_as(empty.folder / "d" / name.format(number * 3 % len(stored)), enforce_file_format=True)


def reads(empty, right=RAMP, name="d"):
    voxels, voxel_mm = empty.converted(name)
    assert np.array_equal(voxels, right) and voxel_mm == pytest.approx([1, 2, 3], rel=1e-4)


@pytest.mark.parametrize("name", ["IM{}", "{}.IMA", "1.2.840.{}", "{}.DCM"])
def test_files_have_any_names_and_other_files_are_passed_over(empty, name):
    write(empty, name=name)
    (empty.folder / "d/README.TXT").write_text("not a slice")
    report = pydicom.Dataset()
    report.SOPClassUID, report.SOPInstanceUID = pydicom.uid.XRayRadiationDoseSRStorage, "2.25.7"
    report.save_as(empty.folder / "d/DOSE", implicit_vr=True, enforce_file_format=True)
    reads(empty)
    assert np.array_equal(empty.converted("d/" + name.format(0))[0], RAMP[:1])


@pytest.mark.parametrize(("bits", "high"), [(12, 11), (13, 12), (14, 15), (15, 14), (16, 15)])
@pytest.mark.parametrize("signed", [0, 1])
def test_only_the_stored_bits_count(empty, bits, high, signed):
    numbers = np.linspace(0, 2**bits - 1, RAMP.size).astype(int).reshape(RAMP.shape) - signed * 2 ** (bits - 1)
    mask = (2**bits - 1) << (high + 1 - bits)
    overlay = np.random.default_rng(0).integers(0, 2**16, RAMP.shape) & ~mask
    write(
        empty, numbers << (high + 1 - bits) & mask | overlay, BitsStored=bits, HighBit=high, PixelRepresentation=signed
    )
    reads(empty, numbers)


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize("open_length", [False, True])
def test_a_modality_lut_gives_the_values(empty, implicit, open_length):
    table = np.arange(150, dtype="<u2") ** 2
    lut = pydicom.Dataset()
    lut.add_new("LUTDescriptor", "SS", [150, -80, 16])
    lut.add_new("LUTData", "OW", table.tobytes())
    lut.ModalityLUTType, lut.is_undefined_length_sequence_item = "HU", open_length
    sequence = pydicom.DataElement("ModalityLUTSequence", "SQ", [lut], is_undefined_length=open_length)
    write(empty, RAMP - 100, implicit=implicit, PixelRepresentation=1, each=lambda _: {sequence.tag: sequence})
    reads(empty, table[np.clip(RAMP - 20, 0, 149)])
    assert empty.report["unit"] == "HU"


@pytest.mark.parametrize("limit", [None, -1995])
def test_padding_is_air(empty, limit):
    stored = np.where(RAMP < 10, RAMP - 2003, RAMP)
    ends = {"PixelPaddingValue": -2000} | ({"PixelPaddingRangeLimit": limit} if limit else {})
    elements = [pydicom.DataElement(key, "SS", value) for key, value in ends.items()]
    scale = {"PixelRepresentation": 1, "RescaleSlope": 1, "RescaleIntercept": -1024}
    write(empty, stored, each=lambda _: {element.tag: element for element in elements}, **scale)
    reads(empty, np.where((stored >= -2000) & (stored <= (limit or -2000)), -1000, stored - 1024))


def test_slices_may_differ_in_scale_thickness_and_last_digits(empty):
    def own(number):
        cosines = [1, 0, 0, 0, 1, 1e-7 * (number % 2)]
        place = {
            "ImageOrientationPatient": cosines,
            "PixelSpacing": [2, 1 + 1e-6 * number],
            "SliceThickness": 1 + number,
        }
        return {"RescaleSlope": 1 + number, "RescaleIntercept": -number, **place}

    write(empty, each=own)
    number = np.arange(4)[:, None, None]
    reads(empty, RAMP * (1 + number) - number)


def test_an_unknown_sequence_of_open_length_is_passed_over(empty):
    write(empty)
    item = struct.pack("<HHIHHI4s", 0xFFFE, 0xE000, 2**32 - 1, 9, 0x1001, 4, b"abcd")
    ends = struct.pack("<HHIHHI", 0xFFFE, 0xE00D, 0, 0xFFFE, 0xE0DD, 0)
    private = struct.pack("<HH2s2xI", 9, 0x1000, b"UN", 2**32 - 1) + item + ends
    series = struct.pack("<HH2s", 0x20, 0x0E, b"UI")
    for path in matches(empty.folder, "d/*"):
        path.write_bytes(path.read_bytes().replace(series, private + series))
    reads(empty)


def test_several_series_are_named_and_one_is_chosen(empty):
    write(empty, name="a{}", series=2, SeriesDescription="Soft")
    write(empty, 2 * RAMP[:2], name="b{}", series=5, SeriesDescription="Bone")
    write(empty, RAMP[:1], name="c{}", series=9, PhotometricInterpretation="PALETTE COLOR")
    picture = pydicom.dcmread(empty.folder / "d/c0")
    picture.compress(pydicom.uid.RLELossless)
    picture.save_as(empty.folder / "d/c0")
    empty.refuses_volume("d:9", "c0", "compressed")
    for name in ("d", "d:7"):
        empty.refuses_volume(name, "3 DICOM series", 'd:2 ("Soft", 4 slices)', 'd:5 ("Bone", 2 slices)')
    reads(empty, name="d:2")
    reads(empty, 2 * RAMP[:2], "d/:2.25.500")


def test_a_slice_that_ends_before_its_pixels_is_not_passed_over(empty):
    write(empty)
    first = empty.folder / "d/IM0"
    first.write_bytes(first.read_bytes().partition(b"\xe0\x7f\x10\x00")[0])
    empty.refuses_volume("d", "IM0", "cut short")


@pytest.mark.parametrize("nesting", [1, 100_000])
def test_a_damaged_sequence_is_refused_within_little_memory(empty, nesting):
    write(empty, RAMP[:1], implicit=True)
    opening = struct.pack("<HHIHHI", 9, 0x1000, 2**32 - 1, 0xFFFE, 0xE000, 2**32 - 1)
    damaged = opening * nesting + struct.pack("<HHI", 9, 0x1001, 2**32 - 2)
    series = struct.pack("<HH", 0x20, 0x0E)
    path = empty.folder / "d/IM0"
    path.write_bytes(path.read_bytes().replace(series, damaged + series))
    said = empty.run("info", "d", code=2, launcher=["time", "-f", "%M"]).stderr
    assert "IM0: it is damaged" in said and int(said.split()[-1]) < 200_000
