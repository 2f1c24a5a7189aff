"""Other programs' readers find the right value at the right place in each format."""

import numpy as np
import pytest
import tifffile
from conftest import matches, need, write_mha

FORMATS = ["v.mha", "v.mhd", "v.nrrd", "v.nii", "v.nii.gz", "v.tif", "slices/s_%03d.tif", "v.ome.zarr", "v.h5"]
SKEWED = [
    "--set=volume.size=[70, 61, 45]",
    "--set=volume.voxel_mm=[0.6, 0.7, 0.8]",
    "--set=volume.center_mm=[2, -1, 3]",
]


def read_itk(path):
    sitk = need("SimpleITK")
    image = sitk.ReadImage(str(path))
    assert np.allclose(image.GetDirection(), np.eye(3).ravel())
    return sitk.GetArrayFromImage(image), image.GetSpacing(), image.GetOrigin()


def read_imagej(path):
    with tifffile.TiffFile(path) as tiff:
        about = tiff.imagej_metadata
        assert about["unit"] == "mm"
        spacing = np.array([*(1 / np.array(tiff.pages[0].resolution)), about["spacing"]])
        return tiff.asarray(), spacing, -spacing * [about[f"{axis}origin"] for axis in "xyz"]


def read_slices(path):
    slices = [read_imagej(each) for each in matches(path.parent, "*.tif")]
    return np.array([pixels for pixels, _, _ in slices]), *slices[0][1:]


def read_ome(path, level=0):
    need("ome_zarr")
    from ome_zarr.io import parse_url
    from ome_zarr.reader import Reader

    image = next(iter(Reader(parse_url(path))()))
    assert [(axis["name"], axis["unit"]) for axis in image.metadata["axes"]] == [(n, "millimeter") for n in "zyx"]
    scale, translation = image.metadata["coordinateTransformations"][level]
    return np.asarray(image.data[level]), scale["scale"][::-1], translation["translation"][::-1]


def read_hdf(path):
    with need("h5py").File(path) as file:
        about = file["volume"].attrs
        assert about["element_size_um"] == pytest.approx(1000 * about["spacing_mm"])
        return file["volume"][:], about["spacing_mm"][::-1], about["origin_mm"][::-1]


def reader_for(name):
    readers = {"tif": read_imagej, "zarr": read_ome, "h5": read_hdf}
    return read_slices if "%" in name else readers.get(name.split(".")[-1], read_itk)


@pytest.mark.parametrize("name", FORMATS)
def test_an_off_centre_bead_is_at_its_true_position(scan, name):
    expected = scan.volume(*SKEWED)
    scan.run("reconstruct", "scan.yaml", "-o", name, *SKEWED, "--set", "reconstruction.host_memory=6 MiB")
    volume, spacing, origin = reader_for(name)(scan.folder / name)
    assert np.array_equal(volume, expected)
    assert scan.bead_position(volume, spacing, origin) == pytest.approx(scan.bead_mm, abs=0.05)
    assert scan.json("diff", name, "volume.mha")["identical"]
    assert scan.json("info", name)["origin_mm"] == pytest.approx(origin)
    scan.run("view", name, "--png", "picture.png")


def test_coarser_zarr_levels_are_means_in_the_same_place(scan):
    zarr = need("zarr")
    scan.edit("volume", size=[541, 261, 75], voxel_mm=[0.125, 0.25, 0.25])
    scan.run("reconstruct", "scan.yaml", "-o", "v.ome.zarr")
    for level in (1, 2):
        assert scan.bead_position(*read_ome(scan.folder / "v.ome.zarr", level)) == pytest.approx(scan.bead_mm, abs=0.05)
    group = zarr.open_group(scan.folder / "v.ome.zarr", mode="r")
    for level in range(1, 5):
        fine, coarse = group[str(level - 1)][:], group[str(level)][:]
        even = np.pad(fine, [(0, side % 2) for side in fine.shape], mode="edge")
        slices, rows, columns = coarse.shape
        assert np.allclose(coarse, even.reshape(slices, 2, rows, 2, columns, 2).mean((1, 3, 5)), atol=1e-8)


def test_zarr_compresses_the_chunks_that_shrink_and_stores_noise_plain(empty):
    zarr = need("zarr")
    voxels = np.random.default_rng(0).normal(0.02, 0.002, (32, 128, 128)).astype("f4")
    voxels[16:, :, 40:] = 0
    write_mha(empty.folder / "v.mha", voxels)
    empty.run("convert", "v.mha", "v.ome.zarr")
    assert np.array_equal(zarr.open_group(empty.folder / "v.ome.zarr", mode="r")["0"][:], voxels)
    noisy, masked = ((empty.folder / f"v.ome.zarr/0/{z}/0/0").stat().st_size for z in (0, 1))
    assert noisy == 2**20 + 16 and masked < 2**19


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("kind", ["uint8", "int16"])
def test_integer_types_store_their_scale(scan, name, kind):
    scan.volume()
    scan.run("reconstruct", "scan.yaml", "-o", name, "--set", f"output.type={kind}")
    about = scan.json("info", name)
    limits = np.iinfo(kind)
    assert about["slope"] == pytest.approx(np.ptp(scan.expected) / (int(limits.max) - limits.min))
    assert scan.json("diff", name, "volume.mha", "--tolerance", 0.02)["max_abs"] < 0.51 * about["slope"]
    stored = reader_for(name)(scan.folder / name)[0]
    values = stored if "nii" in name else stored * about["slope"] + about["intercept"]
    assert np.allclose(values, scan.expected, atol=0.51 * about["slope"])


def test_hounsfield_units_and_clipping(scan):
    scan.edit("output", water_per_mm=0.02, type="int16", volume="v.tif")
    scan.run("reconstruct", "scan.yaml")
    assert np.allclose(tifffile.imread(scan.folder / "v.tif"), 1000 * (scan.expected / 0.02 - 1), atol=0.501)
    scan.edit("output", water_per_mm=None, type="uint16", range=[-1, 0.03])
    report = scan.json("reconstruct", "scan.yaml", "--force")
    assert report["clipped_voxels"] == np.count_nonzero(scan.expected > 0.03 + 0.5 * 1.03 / 65535) > 0


def test_an_output_is_replaced_only_with_force_and_only_its_own_slices(scan):
    scan.run("reconstruct", "scan.yaml", "-o", "s/%02d.tif")
    for stranger in ("063.tif", "notes.txt"):
        (scan.folder / "s" / stranger).write_text("mine")
    scan.refuses("--force", words=("reconstruct", "scan.yaml", "-o", "s/%02d.tif"))
    scan.run("reconstruct", "scan.yaml", "-o", "s/%02d.tif", "--force", "--set", "volume.size=[8, 8, 2]")
    names = sorted(path.name for path in (scan.folder / "s").iterdir())
    assert names == ["00.tif", "01.tif", "063.tif", "N.tif.resolved.yaml", "notes.txt"]
    scan.refuses("is an input", words=("reconstruct", "scan.yaml", "--force", "-o", "projections/view_%05d.tif"))


def test_a_hostile_name_stays_text_in_headers_configs_and_json(scan):
    name = 'LIST 50%: it\'s "#1"\nNDims = 2.mhd'
    assert scan.json("reconstruct", "scan.yaml", "-o", name)["output"].endswith(name)
    assert scan.json("info", name)["size"] == [64, 64, 64]
    assert scan.json("reconstruct", name + ".resolved.yaml", "--dry-run")["output"].endswith(name)


def test_a_dry_run_writes_nothing(scan):
    report = scan.json("reconstruct", "scan.yaml", "--dry-run", "-o", "new/v.mha")
    assert report["disk_bytes"] == pytest.approx(4 * 64**3, abs=1000)
    assert not (scan.folder / "new").exists()


@pytest.mark.parametrize("name", ["v.mha", "v.ome.zarr"])
def test_range_auto_needs_no_floats_on_disk_where_a_budget_holds_them(scan, build, name):
    scan.edit("volume", size=[256, 256, 128], voxel_mm=0.25)
    scan.edit("output", type="uint16")
    floats = 256 * 256 * 128 * 4
    budgets = [({}, False), ({"host_memory": "24 MiB", "gpu_memory": "24 MiB"}, True)]
    if build["gpus"]:
        budgets.append(({"gpu_memory": "24 MiB"}, False))
    volumes = []
    for number, (keys, on_disk) in enumerate(budgets):
        words = [f"--set=reconstruction.{key}={value}" for key, value in keys.items()]
        report = scan.json("reconstruct", "scan.yaml", "-o", f"{number}/{name}", *words)
        assert (report["disk_bytes"] > floats) == on_disk
        assert report["clipped_voxels"] == 0
        files = [path for path in sorted((scan.folder / str(number)).rglob("*")) if path.is_file()]
        volumes.append([path.read_bytes() for path in files if not path.name.endswith(".resolved.yaml")])
    assert volumes[0] and all(volume == volumes[0] for volume in volumes)


def test_a_zarr_of_whole_chunks_reads_back_as_it_was_written(scan):
    scan.edit("volume", size=[256, 128, 32], voxel_mm=0.25)
    scan.volume()
    scan.run("reconstruct", "scan.yaml", "-o", "v.ome.zarr")
    assert scan.json("diff", "v.ome.zarr", "volume.mha")["max_abs"] == 0


def test_threads_change_no_byte(scan):
    assert np.array_equal(
        scan.volume("--set", "reconstruction.threads=1", "--set", "reconstruction.device=cpu"),
        scan.volume("--set", "reconstruction.device=cpu").copy(),
    )
    scan.edit("reconstruction", threads=1, device="cpu")
    assert scan.json("reconstruct", "scan.yaml", "--dry-run")["device_name"].startswith("1 thread")
    scan.edit("reconstruction", threads=0)
    scan.refuses("threads")
