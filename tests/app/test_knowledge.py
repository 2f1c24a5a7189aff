"""What the user knows of a sample, for the solver: by a config's keys, and from Python."""

import shutil

import numpy as np
import pytest
import tifffile
import yaml
from conftest import need, write_mha
from test_streaming import MPIRUN

pytestmark = pytest.mark.filterwarnings(
    "ignore:running on the CPU", "ignore:.*degrees", "ignore:.*Leave such views out"
)

Y, X = np.indices((48, 48)) - 23.5
DISC = np.hypot(X, Y) < 18
IMAGE = (DISC & (np.hypot(X - 6, Y + 4) > 5) & (np.hypot(X + 7, Y - 6) > 3)).astype(np.float32)


def error_of(image, truth=IMAGE):
    return np.linalg.norm(image - truth) / np.linalg.norm(truth)


@pytest.fixture
def fan(package, device):
    """Returns the sinogram of an image, and a function that solves one."""

    def make(views, arc, image=IMAGE, **keys):
        angles = np.arange(views) * arc / views
        geometry = package.cone(angles, source_to_axis_mm=200, source_to_detector_mm=400, pixel_mm=2, **keys)
        plane = package.Grid(image.shape[::-1], 1)

        def solve(y, grid=plane, **keywords):
            return package.iterative(y, geometry, grid, device=device, **keywords)

        return package.XrayTransform(geometry, plane, 72, device=device) @ image, solve

    return make


def test_a_support_and_a_bound_make_up_for_a_short_arc(fan):
    y, solve = fan(50, 50)
    held = solve(y, support=DISC, upper_per_mm=1)
    assert not held[~DISC].any() and held.max() == 1
    assert error_of(held) < error_of(solve(y)) / 2


@pytest.mark.parametrize("method", ["iterative", "sirt", "cgls"])
def test_each_solver_keeps_to_the_support_and_goes_on_from_the_start(fan, package, method):
    y, solve = fan(20, 60)
    assert not solve(y, method=method, support=DISC, passes=5)[~DISC].any()
    assert error_of(solve(y, method=method, start=IMAGE, passes=1)) < 0.02
    fine = np.kron(DISC, np.ones((3, 3))) > 0
    assert not solve(y, package.Grid((144, 144), 1 / 3), method=method, support=fine, passes=2)[~fine].any()


def test_an_object_beside_the_wanted_volume_is_still_solved_for(fan, package):
    both = np.float32(np.hypot(X, Y) < 6) + (np.hypot(X - 17, Y) < 5)
    y, solve = fan(60, 360, both)
    middle, grid = both[14:34, 14:34], package.Grid((20, 20), 1)
    assert error_of(solve(y, grid, support=middle), middle) < 0.05
    assert error_of(solve(y, grid, start=middle, passes=3), middle) < 0.05


def test_a_support_that_cuts_the_object_is_told(fan):
    y, solve = fan(20, 360)
    with pytest.warns(UserWarning, match="support cuts the object"):
        solve(y, support=np.hypot(X, Y) < 12, passes=1)


@pytest.mark.parametrize("noise", [0, 0.2])
def test_the_hull_holds_all_of_the_object_and_little_else(fan, noise):
    image = IMAGE.copy()
    image[1:3, 22:25] = 0.5
    y, solve = fan(60, 360, image)
    y += np.random.default_rng(0).normal(0, noise, y.shape)
    hull = solve(y, method="sirt", support="auto", passes=1, nonnegative=False) != 0
    assert hull[image > 0].all()
    assert not hull[(np.hypot(X, Y) > 23) & (Y > 0)].any()


@pytest.mark.parametrize("keys", [{}, {"detector": "cylinder"}])
def test_rays_count_by_their_weights(fan, keys):
    y, solve = fan(60, 360, **keys)
    weights = np.ones_like(y)
    weights[::2] = 1e-4
    noisy = y + np.random.default_rng(0).normal(0, 0.02, y.shape) / np.sqrt(weights)
    weighted = solve(noisy, weights=weights, passes=30)
    assert error_of(weighted) < error_of(solve(noisy, passes=30)) / 2
    assert np.array_equal(solve(noisy, weights=4096 * weights[:, :1], passes=30), weighted)

    weights[:] = 1
    weights[7] = weights[:, 30] = 0
    assert np.array_equal(solve(y + 1e6 * (1 - weights), weights=weights), solve(y, weights=weights))
    assert error_of(solve(y, weights=weights)) < 0.1


@pytest.mark.parametrize("keys", [{}, {"detector": "cylinder"}])
def test_masked_rays_have_no_weight_however_many_they_are(fan, keys):
    y, solve = fan(120, 360, **keys)
    views, columns = np.indices(y.shape)
    for mask in (abs(columns - 46) < 5, views % 9 < 2, views % 4 > 0):
        assert error_of(solve(np.ma.array(y + 50 * mask, mask=mask))) < 2 * error_of(fan(30, 360, **keys)[1](y[::4]))


def test_weights_are_cropped_and_binned_with_the_views(package, device):
    geometry, grid = package.parallel(np.arange(30) * 6, pixel_mm=0.5), package.Grid((48, 48, 2), 1)
    y = package.XrayTransform(geometry, grid, (4, 120), device=device) @ np.stack([IMAGE] * 2)
    weights = np.ones_like(y)
    weights[5, :, 50:60] = 1e-6
    keys = {"binning": 2, "crop": {"columns": [10, 109]}, "device": device, "passes": 20}
    clean = package.iterative(y, geometry, grid, weights=weights, **keys)
    spoilt = y + 20 * (weights < 1)
    assert error_of(package.iterative(spoilt, geometry, grid, weights=weights, **keys), clean) < 0.01
    assert error_of(package.iterative(spoilt, geometry, grid, **keys), clean) > 0.05


def test_the_prior_gets_the_volume_as_the_result_would_be(fan, device, torch):
    y, solve = fan(60, 360)
    y += np.random.default_rng(0).normal(0, 1.5, y.shape)
    median = need("scipy.ndimage").median_filter
    seen = []

    def prior(image):
        seen.append((image.shape, image.device.type, torch.is_grad_enabled()))
        return torch.from_numpy(median(image.cpu().numpy(), 3))

    denoised = solve(torch.from_numpy(y).to(device), prior=prior).cpu().numpy()
    assert 1 < len(seen) < 100 and set(seen) == {((48, 48), device, False)}
    assert np.array_equal(denoised, solve(y, prior=lambda image: median(image, 3)))
    assert error_of(denoised) < error_of(solve(y, prior=lambda image: image, passes=len(seen))) / 2


def test_bad_knowledge_is_named(fan):
    y, solve = fan(20, 360)
    for keys, kind, phrase in [
        ({"support": np.zeros((48, 48))}, ValueError, "leaves nothing"),
        ({"support": DISC[1:]}, ValueError, "48 x 47 x 1 voxels"),
        ({"support": "outline.tif"}, TypeError, "read_volume"),
        ({"start": np.where(DISC, np.nan, 0)}, ValueError, "not finite"),
        ({"start": IMAGE[0]}, ValueError, "shape"),
        ({"upper_per_mm": 0}, ValueError, "upper_per_mm"),
        ({"upper_per_mm": 1, "method": "cgls"}, ValueError, "no bound"),
        ({"weights": y[0]}, ValueError, "projections' shape"),
        ({"weights": -y}, ValueError, "negative"),
        ({"weights": 0 * y}, ValueError, "all weights are 0"),
        ({"weights": "photons"}, ValueError, "weights"),
        ({"prior": 3}, TypeError, "prior"),
        ({"prior": lambda image: None}, TypeError, "must return an array"),
        ({"prior": lambda image: image[1:]}, ValueError, r"returned \(47, 48\)"),
        ({"prior": lambda image: image * np.nan}, ValueError, "not finite"),
        ({"prior": lambda image: 1 / 0}, ZeroDivisionError, "zero"),
        ({"prior": lambda image: image, "method": "sirt"}, ValueError, "only the method iterative"),
    ]:
        with pytest.raises(kind, match=phrase):
            solve(y, **keys)
    with pytest.raises(ValueError, match="only air"):
        solve(0 * y, support="auto")


@pytest.fixture
def known(scan):
    """With few views, the true volume as the start, and its outline as the support."""
    scan.truth = scan.read("truth.mha")
    scan.outline = scan.truth.any(0)
    tifffile.imwrite(scan.folder / "outline.tif", scan.outline.astype(np.uint8))
    (scan.folder / "views.txt").write_text("view\n" + "\n".join(map(str, range(0, 90, 6))))
    scan.edit("projections", views={"keep": "views.txt"})
    scan.edit("reconstruction", start="truth.mha", support="outline.tif", upper_per_mm=0.03, passes=2)
    return scan


def test_the_keys_choose_a_solver_and_are_resolved(known):
    volume = known.volume().copy()
    assert (known.report["method"], known.report["views"]) == ("iterative", 15)
    assert not volume[:, ~known.outline].any() and volume.max() == pytest.approx(0.03, rel=1e-6)
    assert error_of(volume[8:-8], np.minimum(known.truth, 0.03)[8:-8]) < 0.1
    (known.folder / "elsewhere").mkdir()
    shutil.move(known.folder / "volume.mha.resolved.yaml", known.folder / "elsewhere/again.yaml")
    assert np.array_equal(known.volume(config="elsewhere/again.yaml"), volume)
    known.run("preview", "scan.yaml", "-o", "slice.tif")
    assert error_of(tifffile.imread(known.folder / "slice.tif"), volume[len(volume) // 2]) < 0.01


@pytest.mark.parametrize(("method", "support"), [("iterative", "auto"), ("sirt", "truth.mha")])
def test_budgets_and_ranks_change_no_byte(scan, build, method, support):
    scan.resimulate("--size", 128, "--views", 15)
    scan.edit("reconstruction", method=method, start="truth.mha", support=support, passes=2)
    whole = scan.volume()
    assert 0 < (whole[64] != 0).mean() < 0.7
    split = scan.volume("--set=reconstruction.host_memory=16 MiB", "--set=reconstruction.gpu_memory=16 MiB")
    assert np.array_equal(split, whole)
    assert scan.report["state"] == ("host" if build["gpus"] and method == "iterative" else "files")
    if build["mpi"]:
        assert np.array_equal(scan.volume(launcher=[*MPIRUN, "3"]), whole)
    if build["gpus"]:
        assert np.array_equal(scan.volume("--set=reconstruction.device=[0, 0]"), whole)


def test_a_file_that_states_its_place_may_have_other_voxels(known):
    voxel = known.json("convert", "truth.mha", "copy.mha")["voxel_mm"][0]
    box = np.pad(np.ones((32, 4, 6)), ((0, 0), (16, 12), (13, 13)))
    write_mha(known.folder / "box.mha", box, [2 * voxel] * 3, [-31 * voxel] * 3)
    known.edit("reconstruction", support="box.mha", start=None)
    _, rows, columns = np.nonzero(known.volume("--set=reconstruction.nonnegative=false"))
    # The box's voxels lie from -5 to 5 along x, and from 1 to 7 along y. Those beside them are interpolated.
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (25, 38, 31, 40)


def test_a_batch_takes_each_scans_own_files(known, tmp_path):
    for name, views in (("a", range(0, 90, 6)), ("b", range(0, 90, 9))):
        shutil.copytree(known.folder, tmp_path / name)
        (tmp_path / name / "views.txt").write_text(str(list(views)))
    known.run("batch", tmp_path / "a/scan.yaml", tmp_path / "b", "-o", "all")
    (resolved,) = known.folder.glob("all/**/*.resolved.yaml")
    config = yaml.safe_load(resolved.read_text())
    assert config["projections"]["views"]["keep"] == str(tmp_path / "b/views.txt")
    assert config["reconstruction"]["support"] == str(tmp_path / "b/outline.tif")


def test_bad_keys_are_refused_and_no_input_is_overwritten(known):
    tifffile.imwrite(known.folder / "small.tif", np.ones((5, 5), np.uint8))
    write_mha(known.folder / "hu.mha", known.truth, unit="HU")
    write_mha(known.folder / "zeros.mha", 0 * known.truth)
    for key, phrase in [
        ("support=zeros.mha", "leaves nothing"),
        ("method=fbp", "only a solver"),
        ("support=small.tif", "5 x 5 x 1 voxels"),
        ("support=absent.tif", "absent.tif"),
        ("start=hu.mha", "in HU"),
    ]:
        known.refuses(phrase, words=("reconstruct", "scan.yaml", f"--set=reconstruction.{key}"))
    known.keeps("reconstruct", "scan.yaml", "-o", "truth.mha", "--force", phrase="truth.mha")


@pytest.mark.parametrize(
    "text",
    [
        "3\n10\n41\n",
        "3, 10, 41",
        "[41  3 10]",
        "# phase 2\r\n3.000e+00\r\n1.000e+01\r\n4.100e+01\r\n",
        "view\n3,00\n10,00\n41,00\n",
        "Phase 2\nphase;view;time\n0,2;3;1\n0,2;10;5\n0,3;41;9\n",
        ",0\n0,3\n1,10\n2,41\n",
    ],
)
def test_views_are_kept_by_a_file_as_by_a_list(scan, package, text):
    (scan.folder / "views.txt").write_text(text, newline="")
    scans = [
        package.load(scan.folder / "scan.yaml", overrides={"projections.views": views, "inspection.cure": False})
        for views in ({"keep": str(scan.folder / "views.txt")}, {"keep": [3, 10, 20, 41, 80], "skip": 20, "last": 50})
    ]
    assert scans[0].geometry.angles_deg == scans[1].geometry.angles_deg == (12, 40, 164)
    assert np.array_equal(scans[0].line_integrals(), scans[1].line_integrals())


def test_bad_lists_of_views_are_named(scan):
    scan.edit("projections", views={"keep": "views.txt"})
    for text, phrase in [
        ("0\n1\n1\n0\n", "twice"),
        ("3\n4.5\n", "views.txt:2: '4.5' is not"),
        ("i,view\n0,3\n1,7\nTotal,10\n", "'Total'"),
        ("3\n90\n", "no view 90"),
        ("3 0.2\n7 0.4\n", "name the column"),
        ("view\nabout 3\n7\n9\n", "views.txt:2"),
    ]:
        (scan.folder / "views.txt").write_text(text)
        scan.refuses(phrase)
