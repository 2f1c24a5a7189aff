"""Trains a small network to reconstruct discs from 12 views. Each of its stages corrects the image by its misfit."""

import numpy as np
import tomonest
import torch
from tomonest.torch import adjoint, project

device = "cuda" if torch.cuda.is_available() else "cpu"
A = tomonest.XrayTransform(tomonest.parallel(np.arange(12) * 15), tomonest.Grid([48, 48, 1], 1), device=device)
# A.T(A(x)) is about this many times x.
GAIN = 12 * 48


def discs(count: int) -> torch.Tensor:
    """Of the shape (count, z, y, x)."""
    x, y, radius = torch.rand(3, count, 4, 1, 1, device=device)
    places = torch.linspace(-0.3, 1.3, 48, device=device)
    inside = (places - x) ** 2 + (places[:, None] - y) ** 2 < (0.1 + 0.2 * radius) ** 2
    return inside.sum(1, keepdim=True).float()


torch.manual_seed(0)
stages = torch.nn.ModuleList(
    torch.nn.Sequential(torch.nn.Conv2d(2, 16, 3, padding=1), torch.nn.ReLU(), torch.nn.Conv2d(16, 1, 3, padding=1))
    for _ in range(3)
).to(device)
optimizer = torch.optim.Adam(stages.parameters(), 3e-3)
for step in range(151):
    truth = discs(8)
    views = A(truth)
    image = A.T(views) / GAIN
    for stage in stages:
        misfit = adjoint(A, project(A, image) - views) / GAIN
        image = image + stage(torch.cat([image, misfit], 1))
    loss = (image - truth).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 50 == 0:
        print(f"step {step}: mean squared error {loss.item():.4f}")
