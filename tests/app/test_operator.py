import pickle
import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:running on the CPU")


@pytest.fixture
def geometry(package):
    return package.cone(np.arange(20) * 18, source_to_axis_mm=100, source_to_detector_mm=200, pixel_mm=2, roll_deg=2)


@pytest.fixture
def transform(package, geometry):
    return package.XrayTransform(geometry, package.Grid([24, 20, 10], 1), (14, 36))


def random(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def test_the_transpose_swaps_the_shapes_and_passes_the_dot_test(transform):
    assert (
        (transform.domain, transform.range) == ((10, 20, 24), (20, 14, 36)) == (transform.T.range, transform.T.domain)
    )
    x, y = random(transform.domain), random(transform.range, 1)
    mismatch = np.vdot(transform(x).astype(float), y) - np.vdot(x.astype(float), transform.T(y))
    assert abs(mismatch) < 1e-5 * np.linalg.norm(transform(x))
    assert np.array_equal(pickle.loads(pickle.dumps(transform.T)).T(x), transform(x))


def test_batches_strides_and_out(transform):
    batch = random((2, 3, *transform.domain))
    out = np.full((2, 3, *transform.range), np.nan, np.float32)
    assert transform(batch, out=out) is out
    assert np.array_equal(out[1, 2], transform(batch[1, 2]))
    assert np.array_equal(out, transform(np.asfortranarray(batch, float)))
    assert transform(batch[:0]).shape == (0, 3, *transform.range)


def test_the_default_detector_sees_the_whole_grid(package):
    grid = package.Grid([24, 20, 10], 1, [3, 0, 2])
    views = package.XrayTransform(package.parallel([0, 37, 140]), grid)(np.ones((10, 20, 24)))
    assert views.sum((1, 2)) == pytest.approx(24 * 20 * 10, rel=0.005)


def test_bad_arguments_are_named(package, geometry, transform):
    x = random(transform.domain)
    both = np.zeros(20000, np.float32)
    for call, kind, phrase in [
        (lambda: transform(x.T), ValueError, r"\(z, y, x\) = \(10, 20, 24\)"),
        (lambda: transform.T(x), ValueError, "views, rows, columns"),
        (lambda: transform(x.astype(complex)), TypeError, "real"),
        (lambda: transform(x, out=x.copy()), ValueError, "out must have the shape"),
        (lambda: transform(x, out=np.zeros(transform.range)), TypeError, "float32"),
        (lambda: transform(both[:4800].reshape(x.shape), both[:10080].reshape(20, 14, 36)), ValueError, "overlap"),
        (lambda: package.XrayTransform(geometry, package.Grid([300, 300, 4], 1), (4, 4)), ValueError, "source"),
        (lambda: package.XrayTransform(geometry), ValueError, "detector"),
        (lambda: package.XrayTransform(geometry, detector=(4, 4), filter="hann"), TypeError, "filter"),
        (lambda: package.iterative(transform(x), geometry, method="fbp"), ValueError, "method"),
        (lambda: package.iterative(transform(x), geometry, strength=-1), ValueError, "strength"),
    ]:
        with pytest.raises(kind, match=phrase):
            call()


def test_the_callback_sees_each_pass_and_can_end_the_run(package, geometry, transform):
    truth = np.zeros(transform.domain, np.float32)
    truth[3:7, 5:15, 6:18] = 0.02
    seen, errors = [], []

    def watch(done):
        seen.append(done)
        errors.append(np.abs(done.volume() - truth).mean())
        return done.passes < 6

    volume = package.iterative(transform(truth), geometry, transform.grid, callback=watch)
    assert [done.passes for done in seen] == [1, 2, 3, 4, 5, 6]
    assert np.abs(volume - truth).mean() <= errors[-1] < errors[0] / 2
    with pytest.raises(RuntimeError, match="inside the callback"):
        seen[0].volume()
    with pytest.raises(ZeroDivisionError):
        package.iterative(transform(truth), geometry, transform.grid, "sirt", lambda done: 1 / 0)


def test_torch_is_imported_only_on_request():
    subprocess.run([sys.executable, "-c", "import sys, tomonest; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.usefixtures("gpu")
def test_gradients_through_strips_are_those_of_their_own_projection(package, torch):
    geometry = package.cone(range(0, 360, 10), source_to_axis_mm=500, source_to_detector_mm=1000, pixel_mm=2)
    strips = package.XrayTransform(geometry, package.Grid([40, 40, 40], 1), (48, 64), sampling="strips")
    torch.manual_seed(1)
    x = torch.randn(*strips.domain, device="cuda", requires_grad=True)
    squares = package.torch.project(strips, x).square().sum()
    squares.backward()
    assert (x * x.grad).sum().item() == pytest.approx(2 * squares.item(), rel=1e-3)


@pytest.mark.usefixtures("gpu")
def test_a_call_follows_its_own_stream_and_waits_for_no_other(transform, torch):
    x = torch.randn(transform.domain, device="cuda")
    expected, out, late = transform(x), torch.zeros(transform.range, device="cuda"), torch.zeros_like(x)
    own, other = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    with torch.cuda.stream(other):
        torch.cuda._sleep(4 * 10**9)
    with torch.cuda.stream(own):
        torch.cuda._sleep(4 * 10**8)
        late.copy_(x)
        transform(late, out=out)
        assert not own.query()
        result = out.cpu()
    assert not other.query()
    assert torch.equal(result, expected.cpu())


@pytest.mark.usefixtures("gpu")
def test_cupy_arrays_stay_on_the_gpu(package, geometry, transform):
    cupy = pytest.importorskip("cupy")
    x = np.abs(random(transform.domain))
    views = transform(cupy.asarray(x))
    assert np.array_equal(views.get(), transform(x))
    volume = package.iterative(views, geometry, passes=2)
    assert np.array_equal(volume.get(), package.iterative(views.get(), geometry, passes=2))
