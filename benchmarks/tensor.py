"""Times tomonest.fdk on a simulated scan that is on the GPU already, and checks that it equals the command's volume.

usage: tensor.py CONFIG
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import tifffile
import tomonest
import torch
import yaml


def main() -> None:
    path = Path(sys.argv[1])
    config = yaml.safe_load(path.read_text())
    counts = np.stack([tifffile.imread(each) for each in sorted(path.parent.glob("projections/*.tif"))])
    projections = torch.from_numpy(counts).cuda().float()
    keys = {key: value for key, value in config["geometry"].items() if key != "angles_deg"}
    geometry = tomonest.cone(np.arange(len(counts)) * (360 / len(counts)), **keys)
    grid = tomonest.Grid(**config["volume"])
    times = []
    for _ in range(4):
        start = time.perf_counter()
        volume = tomonest.fdk(projections, geometry, grid, mask=False, white_level=config["projections"]["white_level"])
        times.append(time.perf_counter() - start)
    tomonest.reconstruct(path, path.parent / "volume.tif", overrides={"volume.mask": False})
    if not np.array_equal(volume.cpu().numpy(), tifffile.memmap(path.parent / "volume.tif")):
        sys.exit("the tensor's volume differs from the config's")
    seconds = statistics.median(times[1:])
    print(json.dumps({"seconds": seconds, "gups": volume.numel() * len(counts) / seconds / 1e9}))


if __name__ == "__main__":
    main()
