"""The operators under PyTorch's gradients and tracers."""

import gc
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
    pytest.mark.filterwarnings("ignore::FutureWarning"),
]

CONE = {"source_to_axis_mm": 40, "source_to_detector_mm": 80, "pixel_mm": 2}
ANGLES = [0, 50, 130, 200, 290]


@pytest.fixture
def transform(package, device):
    return package.XrayTransform(package.cone(ANGLES, **CONE), package.Grid((5, 4), 1), 7, device=device)


@pytest.mark.parametrize("kind", ["XrayTransform", "Fbp"])
@pytest.mark.parametrize(("size", "detector"), [((5, 4), 7), ((4, 3, 2), (2, 5))])
def test_gradients_are_right(package, torch, device, kind, size, detector):
    operator = getattr(package, kind)(package.cone(ANGLES, **CONE), package.Grid(size, 1), detector, device=device)
    for apply, shape in ((package.torch.project, operator.domain), (package.torch.adjoint, operator.range)):
        given = torch.randn(2, *shape, device=device, requires_grad=True)

        def function(x, apply=apply):
            return apply(operator, x)

        # The operator is linear, so a long step loses nothing.
        assert torch.autograd.gradcheck(function, given, eps=1, atol=1e-5, rtol=1e-5, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(function, given, eps=1, atol=1e-5, rtol=1e-5)
        assert torch.equal(torch.vmap(function, 1)(given.movedim(0, 1)), function(given))


def test_tracers_see_the_operator(package, torch, device, transform):
    def normal(x):
        return package.torch.project(transform.T, package.torch.project(transform, x).tanh())

    class Module(torch.nn.Module):
        forward = staticmethod(normal)

    example, x = torch.randn(2, 3, 4, 5, device=device)
    x.requires_grad_()
    expected = normal(x)
    (gradient,) = torch.autograd.grad(expected.sum(), x)
    compiled = torch.compile(normal, fullgraph=True, backend="aot_eager")
    for traced in (compiled, torch.export.export(Module(), (example,)).module()):
        assert torch.equal(traced(x), expected)
        assert torch.allclose(torch.autograd.grad(traced(x).sum(), x)[0], gradient)
    assert torch.equal(compiled(x[:2].detach()), expected[:2])
    linear = torch.func.linearize(lambda x: package.torch.project(transform.T @ transform, x), example)[1]
    assert torch.equal(linear(x.detach()), transform.T @ transform @ x.detach())
    assert torch.allclose(torch.func.jacfwd(normal)(x[0]), torch.func.jacrev(normal)(x[0]), atol=1e-5)
    key = transform._engine.key
    torch.library.opcheck(torch.ops.tomonest.apply, (x, key, True, None, None))


GEOMETRIES = {
    "cone": lambda package: package.cone(ANGLES, **CONE, axis_column=9.3, roll_deg=4),
    "curved": lambda package: package.cone(ANGLES, **CONE, axis_column=9.3, detector="cylinder"),
    "level rays": lambda package: package.parallel([0, 90, 130, 200, 290]),
    "steep rays": lambda package: package.parallel(ANGLES, tilt_deg=60),
}


@pytest.mark.parametrize("name", [*GEOMETRIES, "plane"])
def test_the_gradient_of_each_number_of_the_geometry_is_that_of_differences(package, torch, device, name):
    is_plane = name == "plane"
    geometry = GEOMETRIES["curved" if is_plane else name](package)
    grid, detector = (package.Grid((20, 18), 1), 22) if is_plane else (package.Grid((20, 18, 16), 1), (18, 22))
    transform = package.XrayTransform(geometry, grid, detector, device=device)

    def blob(shape, centre, width):
        offsets = np.indices(shape).T - (np.array(shape) - 1) / 2 - centre[-len(shape) :]
        return torch.tensor(np.exp(-((offsets / width) ** 2).sum(-1)).T, device=device)

    x = torch.stack([blob(transform.domain, np.array(centre), 3.5) for centre in ((1, -2, 2), (-1, 1, 2))])
    y = torch.stack([blob(transform.range, np.array([0, 3, -3]), 7)] * 2)
    vectors = torch.tensor(geometry.to_vectors(detector), requires_grad=True)

    def by_view(vectors):
        return (package.torch.project(transform, x, vectors=vectors) * y).movedim(1, 0).flatten(1).sum(1)

    (gradient,) = torch.autograd.grad(by_view(vectors).sum(), vectors)
    # Each step moves the farthest ray by about 0.02 voxels, so few rays pass a kink of the interpolation.
    sizes = [0.02 if geometry.beam == "cone" else 0.002] * 3 + [0.02] * 3 + [0.002] * 6
    steps = torch.diag(torch.tensor(sizes, dtype=torch.float64))
    with torch.no_grad():
        changes = torch.stack([by_view(vectors + step) - by_view(vectors - step) for step in steps], 1).cpu() / 2
    assert torch.allclose(gradient @ steps, changes, rtol=0.02, atol=0.02 * changes.abs().max())

    backward = (package.torch.adjoint(transform, y, vectors=vectors) * x).sum()
    assert torch.allclose(torch.autograd.grad(backward, vectors)[0], gradient)
    tangent = torch.randn_like(vectors)
    change = torch.func.jvp(by_view, (vectors.detach(),), (tangent,))[1].cpu()
    assert torch.allclose(change, (gradient * tangent).sum(1), rtol=1e-3, atol=1e-2)


def test_the_geometrys_gradient_under_vmap_and_compile(package, torch, device, transform):
    vectors = torch.tensor(transform.geometry.to_vectors(7))
    batch = torch.randn(3, 4, 5, device=device)

    def loss(vectors, x):
        return package.torch.project(transform, x, vectors=vectors).square().sum()

    each = torch.vmap(torch.func.grad(loss), (None, 0))(vectors, batch)
    vectors.requires_grad_()
    torch.compile(loss, fullgraph=True, backend="aot_eager")(vectors, batch[1]).backward()
    assert each[1].abs().max() > 0
    assert torch.allclose(each[1], vectors.grad)


def test_no_gradient_is_dropped(package, torch, device, transform):
    geometry, grid = transform.geometry, transform.grid
    x, y = torch.rand(4, 5, device=device), torch.rand(5, 7, device=device)
    wanting_x, wanting_y = x.clone().requires_grad_(), y.clone().requires_grad_()
    for call in (
        lambda: transform @ wanting_x,
        lambda: transform(x, out=wanting_y),
        lambda: torch.func.jvp(transform, (x,), (x,)),
        lambda: package.fdk(wanting_y, geometry, grid),
        lambda: package.fdk(y, geometry, grid, flat=wanting_y),
        lambda: package.backproject(wanting_y, geometry, grid),
        lambda: package.iterative(y, geometry, grid, start=wanting_x),
        lambda: package.iterative(y, geometry, grid, weights=wanting_y),
        lambda: package.iterative(y, geometry, grid, upper_per_mm=wanting_x.max()),
        lambda: package.parallel(ANGLES, axis_column=wanting_x.max()),
    ):
        with pytest.raises(TypeError, match="records no gradient"):
            call()
    with pytest.raises(TypeError, match="trace would miss"):
        torch.func.linearize(lambda given: given * transform(x), y)
    with torch.no_grad():
        assert torch.equal(package.fdk(wanting_y, geometry, grid), package.fdk(y, geometry, grid))

    loss = (wanting_y * y).sum()
    transform(x, out=y)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()

    vectors = torch.tensor(geometry.to_vectors(7), requires_grad=True)
    (gradient,) = torch.autograd.grad(
        package.torch.project(transform, x, vectors=vectors).sum(), vectors, create_graph=True
    )
    with pytest.raises(NotImplementedError, match="differentiated again"):
        gradient.sum().backward()
    with pytest.raises(TypeError, match="no gradient by the geometry"):
        package.torch.project(package.Fbp(geometry, grid, 7), y, vectors=vectors)


def test_a_graph_keeps_its_operator(package, torch):
    x = torch.ones(4, 5, requires_grad=True)
    loss = package.torch.project(package.XrayTransform(package.parallel([0]), package.Grid((5, 4), 1), 5), x).sum()
    gc.collect()
    loss.backward()
    assert torch.equal(x.grad, x)


def figures_of(example):
    done = subprocess.run([sys.executable, ROOT / "docs/example" / example], capture_output=True, text=True)
    assert done.returncode == 0 and "leaked" not in done.stderr, done.stderr
    return [float(line.split()[-1]) for line in done.stdout.splitlines()]


@pytest.mark.usefixtures("torch")
def test_the_manuals_network_does_better_than_fbp():
    of_fbp, of_network = figures_of("primal_dual.py")
    assert of_network < of_fbp / 2


@pytest.mark.usefixtures("torch")
def test_the_manuals_descent_finds_the_geometry():
    assert figures_of("fit_geometry.py") == pytest.approx([17, 3], abs=0.02)
