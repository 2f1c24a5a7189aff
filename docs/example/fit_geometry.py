"""Finds how far a detector is shifted and rolled, by gradient descent on the views of a known object."""

import numpy as np
import tomonest
import torch
from tomonest.torch import project

device = "cuda" if torch.cuda.is_available() else "cpu"
GRID, DETECTOR = tomonest.Grid((24, 24, 24), 1), (32, 32)


def geometry(**keys: float) -> tomonest.CircularGeometry:
    return tomonest.cone(np.arange(8) * 45 + 10, source_to_axis_mm=100, source_to_detector_mm=200, pixel_mm=2, **keys)


places = torch.stack(torch.meshgrid([torch.arange(24.0, device=device) - 11.5] * 3, indexing="ij"), -1)
beads = torch.tensor([[5.0, 4, 0], [-5, -3, 4], [0, 2, -6]], device=device)
volume = sum(torch.exp(-(places - bead).square().sum(-1) / 8) for bead in beads)
measured = tomonest.XrayTransform(geometry(axis_column=17, roll_deg=3), GRID, DETECTOR, device=device) @ volume

# The start has the axis in the detector's middle, at column 15.5, and no roll.
A = tomonest.XrayTransform(geometry(), GRID, DETECTOR, device=device)
source, centre, across, down = torch.tensor(geometry().to_vectors(DETECTOR)).split(3, 1)
unknowns = torch.zeros(2, dtype=torch.float64, requires_grad=True)
optimizer = torch.optim.Adam([unknowns], 0.3, betas=(0.7, 0.99))
slowing = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.96)
for _ in range(60):
    shift, roll = unknowns[0], unknowns[1].deg2rad()
    turned = roll.cos() * across + roll.sin() * down, roll.cos() * down - roll.sin() * across
    vectors = torch.cat([source, centre - shift * turned[0], *turned], 1)
    optimizer.zero_grad()
    (project(A, volume, vectors=vectors) - measured).square().sum().backward()
    optimizer.step()
    slowing.step()

print(f"axis_column: {15.5 + unknowns[0].item():.3f}")
print(f"roll_deg: {unknowns[1].item():.3f}")
