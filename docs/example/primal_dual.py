"""Trains a small learned primal-dual network (Adler and Öktem, 2018) to reconstruct discs from 12 noisy views."""

import numpy as np
import tomonest
import torch
from tomonest.torch import adjoint, fbp, project

device = "cuda" if torch.cuda.is_available() else "cpu"
geometry = tomonest.cone(np.arange(12) * 30, source_to_axis_mm=100, source_to_detector_mm=200, pixel_mm=2)
A = tomonest.XrayTransform(geometry, tomonest.Grid((32, 32), 1), device=device)
F = tomonest.Fbp(geometry, A.grid, filter="hann", device=device)
NORM = A.norm()


def discs(count: int) -> torch.Tensor:
    """Of the shape (count, 1, y, x). All axes before the last two are a batch."""
    x, y, radius = torch.rand(3, count, 4, 1, 1, device=device)
    places = torch.linspace(-0.3, 1.3, 32, device=device)
    inside = (places - x) ** 2 + (places[:, None] - y) ** 2 < (0.1 + 0.2 * radius) ** 2
    return inside.sum(1, keepdim=True).float()


def block(channels: int) -> torch.nn.Module:
    first, last = torch.nn.Conv2d(channels, 16, 3, padding=1), torch.nn.Conv2d(16, 1, 3, padding=1)
    torch.nn.init.zeros_(last.weight)
    return torch.nn.Sequential(first, torch.nn.PReLU(), last)


class PrimalDual(torch.nn.Module):
    """Each stage updates a sinogram from the image's projection, and then the image from that sinogram's adjoint."""

    def __init__(self, stages: int) -> None:
        super().__init__()
        self.duals = torch.nn.ModuleList(block(3) for _ in range(stages))
        self.primals = torch.nn.ModuleList(block(2) for _ in range(stages))

    def forward(self, measured: torch.Tensor) -> torch.Tensor:
        image, dual = fbp(F, measured), torch.zeros_like(measured)
        for dual_step, primal_step in zip(self.duals, self.primals, strict=True):
            dual = dual + dual_step(torch.cat([dual, project(A, image) / NORM, measured / NORM], 1))
            image = image + primal_step(torch.cat([image, adjoint(A, dual) / NORM], 1))
        return image


def noisy_views(truth: torch.Tensor) -> torch.Tensor:
    views = A @ truth
    return views + 0.5 * torch.randn_like(views)


torch.manual_seed(0)
network = PrimalDual(3).to(device)
optimizer = torch.optim.Adam(network.parameters(), 1e-2)
for _ in range(120):
    truth = discs(8)
    optimizer.zero_grad()
    (network(noisy_views(truth)) - truth).square().mean().backward()
    optimizer.step()

with torch.no_grad():
    truth = discs(64)
    measured = noisy_views(truth)
    print(f"mean squared error of FBP: {(F @ measured - truth).square().mean():.4f}")
    print(f"of the network: {(network(measured) - truth).square().mean():.4f}")
