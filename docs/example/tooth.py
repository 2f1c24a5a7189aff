"""From TomoPy's measured scan of a tooth to a plot. usage: tooth.py tooth.h5"""

import sys

import matplotlib.pyplot as plt
import tomonest

geometry = {"beam": "parallel", "axis_column": "auto"}
scan = tomonest.load({"projections": {"files": sys.argv[1]}, "geometry": geometry, "corrections": {"stripes": True}})
print(scan, scan.geometry, scan.check(), sep="\n")
volume = tomonest.fdk(scan.line_integrals(), scan.geometry, scan.grid, filter="hann")

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
left.imshow(scan.line_integrals(rows=0), cmap="gray", aspect="auto")
left.set(title="sinogram", xlabel="column", ylabel="view")
figure.colorbar(right.imshow(volume[len(volume) // 2], cmap="gray"), label="attenuation")
figure.savefig("tooth.png")
