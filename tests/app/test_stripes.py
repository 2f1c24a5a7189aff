"""Against `rings` and the sorting method."""

import h5py
import numpy as np
import pytest
import tifffile
import yaml


def by_sorting(lines, size):
    """Algorithm 3 of Vo, Atwood and Drakopoulos (2018): sort each column, and take medians along the rows."""
    order = np.argsort(lines, axis=0)
    padded = np.pad(np.take_along_axis(lines, order, 0), ((0, 0), (0, 0), (size // 2, size // 2)), "symmetric")
    smooth = np.empty_like(lines)
    np.put_along_axis(smooth, order, np.median(np.lib.stride_tricks.sliding_window_view(padded, size, 2), axis=3), 0)
    return smooth


def partial(lines):
    views, _, columns = lines.shape
    lines[: views // 3, :, int(0.41 * columns)] += 0.1
    lines[views // 2 :, :, int(0.56 * columns) : int(0.56 * columns) + 2] -= 0.08


def non_linear(lines):
    columns = lines.shape[2]
    lines[:, :, int(0.43 * columns)] *= 1.2
    lines[:, :, int(0.55 * columns)] -= 0.15 * lines[:, :, int(0.55 * columns)] ** 2


def volume_of(scan, lines, *words):
    tifffile.imwrite(scan.folder / "lines.tif", lines.astype("f4"), photometric="minisblack")
    return scan.volume(*words)


def assert_best(scan, clean, spoil):
    spoilt = clean.copy()
    spoil(spoilt)
    expected = volume_of(scan, clean)

    def error(lines, *words):
        return np.std(volume_of(scan, lines, *words) - expected)

    others = [error(spoilt, f"--set=corrections.rings={width}") for width in (2, 5)]
    others += [error(by_sorting(spoilt, size)) for size in (5, 11, 21)]
    ours = error(spoilt, "--set=corrections.stripes=true")
    print(error(spoilt), ours, others, error(clean, "--set=corrections.stripes=true"), expected.std())
    assert ours < min(others)


@pytest.mark.parametrize("spoil", [partial, non_linear])
def test_a_simulated_head(scan, spoil):
    scan.run("simulate", "-o", ".", "--force", "--size", 192, "--rows", 4, "--photons", 40000, "--no-truth")
    white = yaml.safe_load((scan.folder / "scan.yaml").read_text())["projections"]["white_level"]
    clean = -np.log(scan.counts() / white)
    scan.edit("projections", files="lines.tif", values="line_integrals", white_level=None)
    scan.edit("volume", size=[192, 192, 1])
    assert_best(scan, clean, spoil)


@pytest.mark.parametrize("spoil", [partial, non_linear])
def test_the_public_tooth(scan, public_data, spoil):
    """It has rings of its own, and every method is charged for removing those too."""
    with h5py.File(public_data / "tooth/tooth.h5") as file:
        data, flat, dark = (file[f"exchange/{name}"][:] for name in ("data", "data_white", "data_dark"))
    geometry = {"beam": "parallel", "pixel_mm": 1, "angles_deg": {"start": 0, "last": 180}, "axis_column": 295.75}
    config = {"projections": {"files": "lines.tif", "values": "line_integrals"}, "geometry": geometry}
    (scan.folder / "scan.yaml").write_text(yaml.safe_dump(config))
    assert_best(scan, -np.log((data - dark.mean(0)) / (flat.mean(0) - dark.mean(0))), spoil)
