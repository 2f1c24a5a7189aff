"""Other programs accept the DICOM series, and ours reads theirs or says why not."""

import shutil
import subprocess

import numpy as np
import pytest
from conftest import matches, need

pydicom = need("pydicom")


@pytest.fixture
def series(scan):
    scan.edit("volume", size=[70, 61, 45], voxel_mm=[0.6, 0.7, 0.8], center_mm=[2, -1, 3])
    scan.expected = scan.volume()
    scan.run("reconstruct", "scan.yaml", "-o", "d/%03d.dcm")
    return scan


def slices_in(folder):
    return [pydicom.dcmread(path) for path in matches(folder, "*.dcm")]


def require_valid(files):
    if not shutil.which("dciodvfy"):
        pytest.skip("needs dicom3tools")
    for command in (["dciodvfy", files[0]], ["dciodvfy", files[-1]], ["dcentvfy", *files]):
        verdict = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert verdict.returncode == 0 and "Error" not in verdict.stderr, verdict.stderr


@pytest.mark.parametrize("hounsfield", [False, True])
def test_a_bead_is_at_its_place_in_a_valid_series(series, hounsfield):
    if hounsfield:
        series.run("reconstruct", "scan.yaml", "-o", "d/%03d.dcm", "--force", "--set", "output.water_per_mm=0.02")
    slices = slices_in(series.folder / "d")
    first = slices[0]
    assert (first.ImageType[0], first.RescaleType) == (("ORIGINAL", "HU") if hounsfield else ("DERIVED", "US"))
    assert len({each.SOPInstanceUID for each in slices}) == 45 and len({each.SeriesInstanceUID for each in slices}) == 1
    spacing = [*first.PixelSpacing[::-1], slices[1].ImagePositionPatient[2] - first.ImagePositionPatient[2]]
    values = np.array([pydicom.pixels.apply_rescale(each.pixel_array, each) for each in slices])
    sitk = need("SimpleITK")
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(series.folder / "d")))
    for volume, *place in [
        (values, spacing, first.ImagePositionPatient),
        (sitk.GetArrayFromImage(image), image.GetSpacing(), image.GetOrigin()),
    ]:
        per_mm = 0.02 * (1 + volume / 1000) if hounsfield else volume
        assert np.abs(per_mm - series.expected).max() < (1.01e-5 if hounsfield else 1e-6)
        assert series.bead_position(per_mm, *np.array(place, float)) == pytest.approx(series.bead_mm, abs=0.05)
    require_valid(matches(series.folder, "d/*.dcm"))


def test_one_volume_has_one_set_of_identifiers_and_another_has_others(series):
    series.run("reconstruct", "scan.yaml", "-o", "again/%03d.dcm", "--set", "reconstruction.threads=1")
    assert (series.folder / "again/007.dcm").read_bytes() == (series.folder / "d/007.dcm").read_bytes()
    for folder, window in (("a", "ramp"), ("b", "hann")):
        words = "--set=output.range=[0, 1]", f"--set=reconstruction.filter={window}"
        series.run("reconstruct", "scan.yaml", "-o", f"{folder}/%03d.dcm", *words)
    one, other = (slices_in(series.folder / folder)[0] for folder in "ab")
    for key in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID", "PatientID"):
        assert one[key].value != other[key].value


def test_another_programs_slices_go_by_their_places(series):
    (series.folder / "theirs").mkdir()
    for number, each in enumerate(slices_in(series.folder / "d")):
        each.Manufacturer, each.SliceThickness = "another", 5
        icon = pydicom.Dataset()
        icon.Rows, icon.BitsAllocated, icon.PixelData = 1, 8, b"ab"
        each.IconImageSequence = [icon]
        each["IconImageSequence"].is_undefined_length = icon.is_undefined_length_sequence_item = number % 3 > 0
        if number % 2:
            each.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
        each.save_as(series.folder / f"theirs/{number * 7 % 45}.dcm")
    assert series.json("diff", "theirs", "d")["identical"]
    series.keeps("convert", "volume.mha", "theirs/%d.dcm", "--force", phrase="even --force")
    (series.folder / "theirs/14.dcm").unlink()
    series.refuses("one is missing", words=("info", "theirs"))


def test_damaged_and_compressed_files_are_named(series):
    whole = (series.folder / "d/000.dcm").read_bytes()
    for length in (0, 100, 140, 300, 700, whole.index(b"\xe0\x7f\x10\x00") + 6, len(whole) - 1):
        (series.folder / "cut.dcm").write_bytes(whole[:length])
        series.refuses("cut.dcm", words=("info", "cut.dcm"))
    for at in range(132, 800, 23):
        (series.folder / "bad.dcm").write_bytes(whole[:at] + b"\xff" + whole[at + 1 :])
        done = subprocess.run([series.program, "info", "bad.dcm"], cwd=series.folder, capture_output=True)
        assert (done.returncode, done.stderr[:6]) in ((0, b""), (2, b"error:"))
    first = slices_in(series.folder / "d")[0]
    first.compress(pydicom.uid.RLELossless)
    first.save_as(series.folder / "packed.dcm")
    series.refuses("compressed", words=("info", "packed.dcm"))


def test_the_config_names_the_patient_and_the_study(scan):
    keys = {"patient_name": "Müller^Zoë", "patient_id": "007", "patient_sex": "F", "study_id": "S 1"}
    scan.edit("output", dicom=keys | {"study_date": "2024-02-29", "study_time": "14:05", "study_description": "a: #b"})
    for number in (1, 2):
        scan.run("reconstruct", "scan.yaml", "-o", f"d{number}/%d.dcm", f"--set=output.dicom.series_number={number}")
    one, other = (slices_in(scan.folder / folder)[0] for folder in ("d1", "d2"))
    assert (one.PatientName, one.PatientID, one.PatientSex, one.StudyID) == tuple(keys.values())
    assert (one.StudyDate, one.StudyTime, one.StudyDescription, other.SeriesNumber) == (
        "20240229",
        "140500",
        "a: #b",
        2,
    )
    assert one.StudyInstanceUID == other.StudyInstanceUID and one.SeriesInstanceUID != other.SeriesInstanceUID
    scan.run("reconstruct", "d1/N.dcm.resolved.yaml", "-o", "again/%d.dcm")
    assert (scan.folder / "again/0.dcm").read_bytes() == (scan.folder / "d1/0.dcm").read_bytes()
    require_valid(matches(scan.folder, "d1/*.dcm"))


@pytest.mark.parametrize(
    ("key", "value", "phrase"),
    [
        ("patient_name", "a\\b", "backslash"),
        ("study_id", "x" * 17, "allows 16"),
        ("study_date", "2023-02-29", "a date"),
        ("study_time", "25:00", "a time"),
        ("study_uid", "1.02", "points between"),
    ],
)
def test_what_dicom_cannot_hold_is_refused(scan, key, value, phrase):
    scan.edit("output", dicom={key: value})
    scan.refuses(key, phrase)
