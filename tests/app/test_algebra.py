"""Products, subsets and norms of operators; curved detectors; FBP as an operator."""

import numpy as np
import pytest
from conftest import need

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CONE = {"source_to_axis_mm": 60, "source_to_detector_mm": 120, "pixel_mm": 2}
TURN, HELIX = np.arange(36) * 10, np.arange(90) * 8
GRID = {"size": (20, 18, 6), "voxel_mm": 1}
# The beam, its angles and keys, the grid, and the keywords of FBP.
SCANS = {
    "cone": ("cone", TURN, CONE | {"roll_deg": 3}, GRID, {"filter": "hann", "cutoff": 0.8}),
    "short": ("cone", np.arange(36) * 6.2, CONE, GRID, {"mask": False}),
    "half fan": ("cone", TURN, CONE | {"axis_column": 6.3}, GRID, {}),
    "curved": ("cone", TURN, CONE | {"detector": "cylinder", "central_row": 3.2}, GRID, {}),
    "coarse": ("cone", TURN, CONE, {"size": (9, 5, 3), "voxel_mm": (2, 4, 2)}, {}),
    "fine": ("parallel", TURN / 2, {}, {"size": (20, 18, 6), "voxel_mm": 0.3, "center_mm": (4, 0, 1)}, {}),
    "unfiltered": ("parallel", TURN / 2, {}, GRID, {"filter": "none"}),
    "tilted": ("parallel", TURN, {"tilt_deg": 30}, GRID, {"mask": False}),
    "helix": ("cone", HELIX, CONE | {"helix_mm_per_turn": 6}, GRID | {"center_mm": (0, 0, 6)}, {"mask": False}),
    "curved helix": ("cone", HELIX, CONE | {"helix_mm_per_turn": -6, "detector": "cylinder"}, {}, {}),
    "parallel helix": ("parallel", HELIX, {"helix_mm_per_turn": 6}, {}, {}),
    "plane": ("cone", TURN, CONE, {"size": (20, 18)}, {}),
}


def random(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def require_transpose(operator):
    x, y = random(operator.domain), random(operator.range, 1)
    mismatch = np.vdot(operator(x).astype(float), y) - np.vdot(x.astype(float), operator.T(y))
    assert abs(mismatch) < 1e-5 * np.linalg.norm(operator(x))


def matrix_of(operator):
    size = np.prod(operator.domain)
    return operator(np.eye(size).reshape(size, *operator.domain)).reshape(size, -1).T


@pytest.mark.parametrize("name", SCANS)
def test_fbp_is_fdk_and_has_its_transpose(package, device, name):
    beam, angles, keys, grid, keywords = SCANS[name]
    geometry, grid = getattr(package, beam)(angles, **keys), package.Grid(**grid)
    operator = package.Fbp(geometry, grid, 28 if grid.is_plane else (12, 28), device=device, **keywords)
    y = random(operator.domain)
    expected = package.fdk(y, geometry, grid, truncation="none", sampling="exact", device="cpu", **keywords)
    assert 0 < np.linalg.norm(operator(y) - expected) < 1e-4 * np.linalg.norm(expected)
    require_transpose(operator)


@pytest.mark.parametrize("radius_mm", [120, 80, 300])
def test_a_curved_detector_holds_the_line_integrals_of_a_gaussian(package, device, radius_mm):
    vectors = package.cone([0, 45, 100], **CONE, axis_column=17.5).to_vectors((30, 40))
    geometry = package.VectorGeometry(vectors, detector=(30, 40), radius_mm=radius_mm)
    transform = package.XrayTransform(geometry, package.Grid((60, 60, 40), 0.5), device=device)
    require_transpose(transform)
    centre = np.array([7, 2, 1])
    places = (np.indices(transform.domain)[::-1].transpose(1, 2, 3, 0) - [29.5, 29.5, 19.5]) / 2
    views = transform(np.exp(-((places - centre) ** 2).sum(-1) / 9))
    # The first view looks along y, from 60 mm before the origin.
    rows, columns = np.indices((30, 40))
    bend = (columns - 17.5) * 2 / radius_mm
    rays = np.stack([radius_mm * np.sin(bend), 120 + radius_mm * (np.cos(bend) - 1), (rows - 14.5) * 2], -1)
    misses = np.linalg.norm(np.cross(centre + np.array([0, 60, 0]), rays), axis=-1) / np.linalg.norm(rays, axis=-1)
    # Interpolation lowers the peak, of 5.3, by up to a quarter of the voxel's square times the curvature.
    assert views[0] == pytest.approx(3 * np.sqrt(np.pi) * np.exp(-(misses**2) / 9), abs=5.32 * 0.25 / 4 * 2 / 9 + 1e-3)


@pytest.mark.parametrize("keys", [{"tilt_deg": 50}, {"roll_deg": 80}, {"detector_tilt_deg": 20, "central_row": -3}])
@pytest.mark.parametrize("voxel_mm", [1, 0.3, (2, 1, 0.2)])
def test_a_nearly_flat_cylinder_is_projected_as_a_flat_detector_is(package, device, keys, voxel_mm):
    vectors, grid = (
        package.cone(TURN[::5] + 1, **CONE, **keys).to_vectors((20, 24)),
        package.Grid((14, 12, 21), voxel_mm),
    )
    flat, barely, strongly = (
        package.XrayTransform(package.VectorGeometry(vectors, radius_mm=radius), grid, (20, 24), device=device)
        for radius in (None, 1e7, 100)
    )
    x = random(flat.domain)
    assert barely(x) == pytest.approx(flat(x), abs=1e-3)
    require_transpose(strongly)


@pytest.mark.parametrize("name", ["cone", "curved helix", "plane"])
def test_a_subset_is_those_views(package, name):
    beam, angles, keys, *_ = SCANS[name]
    grid, detector = (package.Grid((9, 8), 1), 12) if name == "plane" else (package.Grid((9, 8, 7), 1), (9, 12))
    transform = package.XrayTransform(getattr(package, beam)(angles, **keys), grid, detector)
    x = random(transform.domain)
    for views in (np.s_[1::3], np.s_[::-1], [7, 2, 2], angles % 20 == 0):
        assert np.array_equal(transform[views] @ x, (transform @ x)[views])
    assert transform[-1].range == transform.T[5:6].domain == (1, *transform.range[1:])
    with pytest.raises(ValueError, match="no view"):
        transform[:0]


def test_products_norms_and_scipy_agree_with_the_matrices(package):
    geometry, grid = package.cone(TURN, **CONE), package.Grid((12, 10), 1)
    transform, fbp = package.XrayTransform(geometry, grid, 20), package.Fbp(geometry, grid, 20)
    a, f, x = matrix_of(transform), matrix_of(fbp), random(transform.domain)
    assert (transform.T @ transform @ x).ravel() == pytest.approx(a.T @ a @ x.ravel(), abs=1e-3)
    assert matrix_of((fbp @ transform).T) == pytest.approx((f @ a).T, abs=1e-5)
    for operator, matrix in ((transform, a), (transform.T, a), (fbp, f), (fbp @ transform, f @ a)):
        assert operator.norm() == pytest.approx(np.linalg.norm(matrix, 2), rel=1e-3)
    solved = need("scipy.sparse.linalg").lsqr(transform.linear_operator(), a @ x.ravel(), atol=0, btol=0, iter_lim=200)
    assert solved[0] == pytest.approx(x.ravel(), abs=1e-3)
    assert transform.linear_operator().T @ np.eye(720, 3) == pytest.approx(a.T[:, :3], abs=1e-6)
    with pytest.raises(ValueError, match="cannot follow"):
        transform @ transform


def test_no_mask_is_dropped(package, tmp_path):
    geometry, grid = package.cone(TURN, **CONE), package.Grid((12, 10), 1)
    transform = package.XrayTransform(geometry, grid, 20)
    image = np.ones(transform.domain)
    y = transform(image)
    mask = np.broadcast_to(np.arange(20) == 7, y.shape)
    for call in (package.fdk, package.backproject, package.iterative):
        masked = call(np.ma.array(y + 50 * mask, mask=mask), geometry, grid)
        assert np.array_equal(masked, call(np.where(mask, np.nan, y), geometry, grid))
    flat = np.ma.array(1 + 50 * mask[0], mask=mask[0])
    expected = package.fdk(np.exp(-y / 9), geometry, grid, flat=np.where(mask[0], np.nan, 1))
    assert np.array_equal(package.fdk(np.exp(-y / 9), geometry, grid, flat=flat), expected)
    masked = np.ma.masked_equal(np.eye(10, 12), 1)
    for call in (
        lambda: transform(masked),
        lambda: transform([masked, masked]),
        lambda: package.iterative(y, geometry, grid, start=masked),
        lambda: package.write_volume(tmp_path / "volume.mha", masked),
        lambda: package.parallel(masked[0]),
        lambda: package.VectorGeometry(masked),
    ):
        with pytest.raises(TypeError, match="masked"):
            call()
    assert np.array_equal(transform(np.ma.array(image)), y)
