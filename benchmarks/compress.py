"""Writes a simulated scan again in two compressed forms, each with a config. usage: compress.py CONFIG

deflated.yaml has a TIFF of one strip for each view, and gzip.yaml an HDF5 file with a chunk for each.
"""

import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import tifffile
import yaml

# h5py's default.
LEVEL = 4


def main() -> None:
    path = Path(sys.argv[1])
    config = yaml.safe_load(path.read_text())
    views = sorted(path.parent.glob("projections/*.tif"))
    first = tifffile.imread(views[0])
    (path.parent / "deflated").mkdir()

    def deflate(view: Path) -> bytes:
        stored = zlib.compress(tifffile.imread(view).tobytes(), LEVEL)
        tifffile.imwrite(
            path.parent / "deflated" / view.name,
            iter([stored]),
            shape=first.shape,
            dtype=first.dtype,
            compression="zlib",
            rowsperstrip=len(first),
        )
        return stored

    with h5py.File(path.parent / "gzip.h5", "w") as file, ThreadPoolExecutor() as threads:
        frames = file.create_dataset(
            "data", (len(views), *first.shape), first.dtype, chunks=(1, *first.shape), compression="gzip"
        )
        for number, stored in enumerate(threads.map(deflate, views)):
            frames.id.write_direct_chunk((number, 0, 0), stored)
    for name, files in (("deflated", "deflated/*.tif"), ("gzip", "gzip.h5:/data")):
        config["projections"]["files"] = files
        (path.parent / f"{name}.yaml").write_text(yaml.safe_dump(config))


if __name__ == "__main__":
    main()
