"""Paganin's method on a ball, whose wave is propagated here."""

import h5py
import numpy as np
import pytest
import tifffile
import yaml

PIXEL_MM, RADIUS_MM, PER_MM = 0.001, 0.03, 2.0
KEYS = {"delta_beta": 100, "energy_kev": 20, "distance_mm": 30}
WAVELENGTH_MM = 1.239842e-6 / KEYS["energy_kev"]
SIDE, VIEWS = 96, 120


def squared_frequencies(side, pitch):
    frequencies = np.fft.fftfreq(side, pitch)
    return frequencies[:, None] ** 2 + frequencies**2


def propagated_ball(fine=4):
    """By Fresnel's propagator, on a finer grid of twice the detector's width."""
    side, pitch = 2 * SIDE * fine, PIXEL_MM / fine
    places = (np.arange(side) - (side - 1) / 2) * pitch
    lines = 2 * PER_MM * np.sqrt(np.maximum(RADIUS_MM**2 - places[:, None] ** 2 - places**2, 0))
    wave = np.fft.fft2(np.exp(-lines / 2 * (1 + 1j * KEYS["delta_beta"])))
    wave *= np.exp(-1j * np.pi * WAVELENGTH_MM * KEYS["distance_mm"] * squared_frequencies(side, pitch))
    pixels = (np.abs(np.fft.ifft2(wave)) ** 2).reshape(2 * SIDE, fine, 2 * SIDE, fine).mean((1, 3))
    return pixels[SIDE // 2 : -SIDE // 2, SIDE // 2 : -SIDE // 2]


def retrieved(image):
    """Equation 10 of Paganin and others (2002), on the whole image."""
    padded = np.pad(image, SIDE, "edge")
    spread = np.pi * WAVELENGTH_MM * KEYS["distance_mm"] * KEYS["delta_beta"]
    spectrum = np.fft.fft2(padded) / (1 + spread * squared_frequencies(3 * SIDE, PIXEL_MM))
    return np.fft.ifft2(spectrum).real[SIDE:-SIDE, SIDE:-SIDE]


def volume_of(scan, image, **corrections):
    tifffile.imwrite(scan.folder / "ball.tif", np.tile(image.astype("f4"), (VIEWS, 1, 1)))
    config = {
        "projections": {"files": "ball.tif", "white_level": 1},
        "geometry": {"beam": "parallel", "pixel_mm": PIXEL_MM, "angles_deg": {"start": 0, "arc": 180}},
        "corrections": corrections,
        "output": {"volume": "other.mha"},
    }
    (scan.folder / "scan.yaml").write_text(yaml.safe_dump(config))
    return scan.volume()


def test_a_ball_agrees_with_numpy_and_has_its_true_attenuation(scan):
    image = propagated_ball()
    expected, volume = volume_of(scan, retrieved(image)), volume_of(scan, image, paganin=KEYS)
    radii = np.linalg.norm(np.indices(volume.shape) - (SIDE - 1) / 2, axis=0) * PIXEL_MM
    level = volume[radii < 0.8 * RADIUS_MM].mean()
    print(np.abs(volume - expected).max() / PER_MM, np.linalg.norm(volume - expected) / np.linalg.norm(expected), level)
    assert np.abs(volume - expected).max() < 1e-3 * PER_MM
    assert level == pytest.approx(PER_MM, rel=0.03)
    assert volume_of(scan, image).max() > 3 * PER_MM and scan.report["cures"] == []


def test_a_parallel_beam_needs_the_distance_and_the_pixels_size(scan):
    volume_of(scan, np.ones((SIDE, SIDE)))
    scan.edit("corrections", paganin={"delta_beta": 100, "energy_kev": 20})
    scan.refuses("distance_mm")
    scan.edit("corrections", paganin=KEYS)
    scan.edit("geometry", pixel_mm=None)
    scan.refuses("pixel_mm")


def test_init_takes_the_energy_and_the_distance_from_the_file(scan):
    with h5py.File(scan.folder / "scan.nx", "w") as file:
        entry = file.create_group("entry")
        entry["instrument/detector/data"] = scan.counts()
        entry["instrument/detector/image_key"] = [1] + [0] * 89
        entry["sample/rotation_angle"] = np.arange(90) * 4
        for name, value, units in (
            ("beam/incident_energy", 20500, "eV"),
            ("detector/distance", 0.03, "m"),
            ("detector/x_pixel_size", 1, "um"),
        ):
            entry.create_dataset(f"instrument/{name}", data=value).attrs["units"] = units
    scan.run("init", "scan.nx", "-o", "new.yaml")
    assert "energy_kev: 20.5, distance_mm: 30" in (scan.folder / "new.yaml").read_text()
    scan.run("init", "scan.nx", "-o", "new.yaml", "--force", "--set=corrections.paganin.delta_beta=100")
    assert yaml.safe_load((scan.folder / "new.yaml").read_text())["corrections"]["paganin"] == KEYS | {
        "energy_kev": 20.5
    }


@pytest.mark.parametrize("command", ["reconstruct", "preview"])
def test_a_kernel_far_longer_than_the_detector_is_refused(scan, command):
    scan.edit("corrections", paganin={"delta_beta": 1e8, "energy_kev": 1, "distance_mm": 1e4})
    scan.refuses("paganin would blur over", words=(command, "scan.yaml", "-o", "v.mha"))


@pytest.mark.parametrize("binning", [1, 2])
def test_a_crop_leaves_its_slices_as_they_are_in_the_whole(scan, binning):
    volume_of(scan, propagated_ball(), paganin=KEYS)
    scan.edit("projections", binning=binning)
    scan.edit("volume", size=[80 // binning, 80 // binning, 2], center_mm=[0, 0, 0.026])
    whole = scan.volume().copy()
    scan.edit("projections", crop={"rows": [72, 75]})
    assert np.abs(scan.volume() - whole).max() < 1e-3 * PER_MM
