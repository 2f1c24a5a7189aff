"""Images and sinograms, in batches."""

import pickle

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:running on the CPU")

ANGLES = np.arange(24) * 15
FAN = {"source_to_axis_mm": 60, "source_to_detector_mm": 120}
GEOMETRIES = {
    "parallel": lambda package: package.parallel(ANGLES),
    "fine pixels": lambda package: package.parallel(ANGLES + 1, pixel_mm=0.3, axis_column=31.2),
    "coarse pixels": lambda package: package.parallel(ANGLES + 1, pixel_mm=2.7),
    "fan": lambda package: package.cone(ANGLES, **FAN, pixel_mm=2, axis_column=20.4, detector_slant_deg=5),
    "near source": lambda package: package.cone(ANGLES, source_to_axis_mm=26, source_to_detector_mm=50, pixel_mm=3),
    "curved": lambda package: package.cone(ANGLES, **FAN, pixel_mm=2, detector="cylinder"),
}


def random(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@pytest.fixture
def plane(package):
    return package.Grid((29, 22), (1, 1.25), (2, -1))


@pytest.mark.parametrize("name", GEOMETRIES)
def test_a_plane_is_projected_as_its_slice_is_and_has_its_transpose(package, plane, device, name):
    geometry = GEOMETRIES[name](package)
    transform = package.XrayTransform(geometry, plane, 51, device=device)
    assert (transform.domain, transform.range) == ((22, 29), (24, 51))
    in_volume = package.XrayTransform(geometry, plane.one_slice(), (1, 51), device="cpu")
    x, y = random(22, 29), random(24, 51, seed=1)
    assert transform(x) == pytest.approx(in_volume(x[None])[:, 0], abs=1e-4)
    assert transform.T(y) == pytest.approx(in_volume.T(y[:, None])[0], abs=2e-4)
    mismatch = np.vdot(transform(x).astype(float), y) - np.vdot(x.astype(float), transform.T(y))
    assert abs(mismatch) < 1e-5 * np.linalg.norm(transform(x))


@pytest.mark.parametrize("kind", ["XrayTransform", "Fbp"])
def test_a_member_has_the_same_bits_in_any_batch_and_under_any_budget(package, plane, device, kind):
    geometry = GEOMETRIES["fan"](package)
    whole = getattr(package, kind)(geometry, plane, 51, device=device)
    small = getattr(package, kind)(geometry, plane, 51, device=device, host_memory="1 MiB", gpu_memory="1 MiB")
    for operator, in_rounds in ((whole, small), (whole.T, small.T)):
        batch = random(300, *operator.domain)
        batch[5] = np.nan
        made = operator(batch)
        assert np.isfinite(np.delete(made, 5, 0)).all()
        assert np.array_equal(in_rounds(batch), made, equal_nan=True)
        for count in (1, 3, 7, 16):
            assert np.array_equal(operator(batch[6 : 6 + count]), made[6 : 6 + count])
        assert operator(batch[:0]).shape == (0, *operator.range)


def test_a_plane_lies_where_its_rays_do(package, plane):
    geometry = GEOMETRIES["fan"](package)
    x = random(22, 29)
    vectors = geometry.to_vectors(51)
    vectors[:, [2, 5]] += 7
    raised = package.XrayTransform(package.VectorGeometry(vectors), plane, 51)
    assert np.array_equal(pickle.loads(pickle.dumps(raised))(x), package.XrayTransform(geometry, plane, 51)(x))
    vectors[3, 5] += 4
    with pytest.raises(ValueError, match="view 3 leave it"):
        package.XrayTransform(package.VectorGeometry(vectors), plane, 51)


@pytest.mark.parametrize("slices", [1, 2])
@pytest.mark.parametrize("pixel_mm", [1, 2])
def test_the_default_detector_keeps_the_level_of_a_thin_volume(package, slices, pixel_mm):
    geometry = package.cone(np.arange(90) * 4, source_to_axis_mm=200, source_to_detector_mm=400, pixel_mm=(2, pixel_mm))
    grid = package.Grid((32, 32, slices), (1, 1, pixel_mm / 2))
    disc = np.hypot(*(np.indices((32, 32)) - 15.5)) < 12
    views = package.XrayTransform(geometry, grid) @ np.stack([disc] * slices)
    assert package.fdk(views, geometry, grid)[:, 12:20, 12:20].mean((1, 2)) == pytest.approx(1, abs=0.02)


def test_astras_planes_have_their_highest_y_in_the_first_row(package):
    """ASTRA 2.5 gave these centroids for the same pixel."""
    image = np.zeros((16, 16))
    image[2:4, 11:13] = 1
    angles = np.radians([0, 90, 200])
    common = {"DetectorWidth": 0.5, "DetectorCount": 120, "ProjectionAngles": angles}
    fan = {"type": "fanflat", "DistanceOriginSource": 40, "DistanceOriginDetector": 20}
    in_vectors = {"type": "parallel_vec", "DetectorCount": 120, "Vectors": [[1, 0, 0, 2, 0, 0.5]]}
    for given, expected in (
        ({"type": "parallel"} | common, [67.5, 69.5, 48.56]),
        (fan | common, [70.13, 76.15, 41.59]),
        (in_vectors, [65.5]),
    ):
        sinogram = package.XrayTransform(package.from_astra(given), package.Grid((16, 16), 1)) @ image
        assert sinogram @ np.arange(120) / sinogram.sum(1) == pytest.approx(expected, abs=0.1)


def test_bad_planes_are_named(package, plane):
    geometry = GEOMETRIES["fan"](package)
    transform = package.XrayTransform(geometry, plane, 51)
    for call, phrase in [
        (lambda: transform(random(29, 22)), r"\(y, x\) = \(22, 29\)"),
        (lambda: transform.T(random(24, 1, 51)), r"\(views, columns\) = \(24, 51\)"),
        (lambda: package.XrayTransform(geometry, plane, (4, 51)), "one row"),
        (lambda: package.XrayTransform(geometry, plane, 51, sampling="strips"), "exact"),
        (lambda: package.XrayTransform(geometry, package.Grid((200, 200), 1), 51), "source"),
        (lambda: package.XrayTransform(package.parallel(ANGLES, roll_deg=1), plane), "roll"),
        (lambda: package.fdk(random(2, 24, 51), geometry, plane), "Fbp takes batches"),
        (lambda: package.from_astra({"type": "cone"}), "geom_2vec"),
    ]:
        with pytest.raises(ValueError, match=phrase):
            call()
