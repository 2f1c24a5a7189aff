"""The flags, JSON keys and Python names of release 0.1."""

import inspect
import re

import numpy as np
import pytest

FLAGS = {
    "init": "-o --output --set -f --force",
    "align": "--set --write",
    "preview": "--set -o --output --row --sweep -f --force",
    "reconstruct": "--set -o --output -f --force --resume --dry-run",
    "view": "--png --at --range",
    "diff": "--tolerance --png --axes --scale --region --ignore-geometry",
    "compare": "--set -o --output -f --force",
    "simulate": "-o --output --size --views --beam --arc --source-distance --axis-offset --roll --type --photons "
    "--seed --oversample --no-truth -f --force",
    "info": "--set",
}
PLAN = (
    "output device device_name kernel writes sampling sampling_note filter beam views detector arc_deg redundancy "
    "truncation field_radius_mm size voxel_mm origin_mm slabs batch host_bytes gpu_bytes bytes_to_read disk_bytes "
    "bad_pixels axis_column roll_deg white_level"
)
KEYS = {
    "info": "version cuda mpi threads instruction_set free_host_bytes gpus",
    "info truth.mha": "format size type voxel_mm origin_mm unit slope intercept minimum maximum mean not_finite",
    "info scan.yaml --set volume.mask=no": PLAN,
    "reconstruct scan.yaml --dry-run": PLAN,
    "reconstruct scan.yaml --resume -f --output v.nii": PLAN + " resumed_slices processes child_grids repaired_pixels "
    "seconds gups backprojection_gups stage_seconds clipped_voxels",
    "diff truth.mha truth.mha --tolerance 0 --png d.png --axes +x,Y,z --scale fit --region 1:9,,5 --ignore-geometry": (
        "passed identical rmse relative_rmse max_abs max_abs_at psnr correlation not_finite voxels scale tolerance"
    ),
    "align scan.yaml --write": "axis_column roll_deg sense confidence reliable axis_error roll_error_deg written "
    "seconds",
    "preview scan.yaml -o a.png --row 30.5 --sweep axis_column=32:33:1": "output z_mm slices seconds key values",
    "view truth.mha truth.mha --png b.png --at 1,2.5,3 --range -.5,1e-1": "png at",
    "simulate shepp-logan -o s --size 1e1 --views 9.0 --beam Parallel --arc -180 --source-distance 0.75 --roll -1 "
    "--axis-offset -.5 --type float32 --photons 1e4 --seed 0 --oversample 1": "config seconds truth",
    "init . -o new.yaml --set geometry.pixel_mm=1": "config origin guessed unknown",
}
SCAN = "axis_column=None, central_row=None, roll_deg=0"
DEVICE = "device='auto', kernel='tiles', writes='partitioned', sampling='auto'"
SIGNATURES = {
    "fdk": "projections, geometry, grid=None, *, filter='ramp', cutoff=1, mask=True, redundancy='auto', "
    f"truncation='auto', flat=None, dark=None, white_level=None, {DEVICE}",
    "backproject": f"projections, geometry, grid=None, *, {DEVICE}",
    "reconstruct": "config, output=None, *, overrides=None, force=False, resume=False, dry_run=False",
    "cone": f"angles_deg, *, source_to_axis_mm, source_to_detector_mm, pixel_mm, {SCAN}",
    "parallel": f"angles_deg, *, pixel_mm=1, {SCAN}",
    "from_astra": "geometry",
    "Grid": "size=None, voxel_mm=None, center_mm=(0,0,0)",
    "VectorGeometry": "vectors, beam='cone', detector=None",
    "CircularGeometry": "beam, angles_deg, pixel_mm, source_to_axis_mm, source_to_detector_mm, axis_column, "
    "central_row, roll_deg",
}


@pytest.mark.parametrize("command", FLAGS)
def test_flags(scan, command):
    listed = ",".join(re.findall(r"^ +(-[-a-z, ]*[a-z])", scan.run(command, "--help").stdout, re.MULTILINE))
    assert set(f"{FLAGS[command]} -h --help -q --quiet --json".split()) <= set(re.split("[, ]+", listed))


@pytest.mark.parametrize("command", KEYS)
def test_json_keys(scan, command):
    report = scan.json(*command.split())
    assert {*KEYS[command].split(), "warnings"} <= set(report)
    if "stage_seconds" in report:
        assert {"setup", "read", "filter", "backproject", "write"} <= set(report["stage_seconds"])


@pytest.mark.usefixtures("gpu")
def test_json_keys_that_need_a_gpu(scan):
    assert {"name", "architecture", "memory_bytes"} <= set(scan.json("info")["gpus"][0])
    report = scan.json("compare", "scan.yaml")
    keys = (
        "kernel writes sampling volume seconds gups child_grids max_abs relative_max_abs relative_rmse identical agrees"
    )
    assert report["passed"] and set(keys.split()) <= set(report["runs"][0])


def test_failures_and_the_version(scan):
    assert {"error", "exit_code"} <= set(scan.json("info", "absent.mha", code=2))
    assert scan.run("--version").stdout == f"tomonest {scan.json('info')['version']}\n"


@pytest.mark.parametrize("name", SIGNATURES)
def test_python_signatures(package, name):
    def spelt(parameter):
        default = "" if parameter.default is parameter.empty else "=" + repr(parameter.default).replace(" ", "")
        return parameter.name + default

    parameters = inspect.signature(getattr(package, name)).parameters.values()
    by_position, _, by_keyword = SIGNATURES[name].partition(", *, ")
    positional = [spelt(each) for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    assert positional[: by_position.count(", ") + 1] == by_position.split(", ")
    assert set(by_keyword.split(", ")) - {""} <= {spelt(each) for each in parameters}


def test_python_names(package, build):
    assert {*SIGNATURES, "Geometry", "InputError", "MachineError", "__version__"} <= set(package.__all__)
    assert issubclass(package.InputError, ValueError) and issubclass(package.MachineError, RuntimeError)
    assert isinstance(package.parallel([0, 90]), package.Geometry)
    assert package.__version__ == build["version"]


@pytest.mark.filterwarnings("ignore")
def test_every_python_keyword_gives_what_its_config_key_gives(package, scan):
    scan.edit("geometry", redundancy="offset")
    scan.edit("corrections", truncation="extend")
    scan.edit("volume", mask=False)
    keys = {
        "filter": "hamming",
        "cutoff": 0.5,
        "device": "cpu",
        "kernel": "flat",
        "writes": "atomic",
        "sampling": "exact",
    }
    scan.edit("reconstruction", **keys)
    geometry = package.cone(
        range(0, 360, 4), source_to_axis_mm=150, source_to_detector_mm=300, pixel_mm=1.5625, axis_column=32.75
    )
    keys |= {"redundancy": "offset", "truncation": "extend", "mask": False, "cutoff": np.float32(0.5)}
    for white in ({"white_level": 60000}, {"flat": np.full((64, 64), 60000), "dark": np.zeros((64, 64))}):
        volume = package.fdk(scan.counts(), geometry, package.Grid([64] * 3, 0.78125), **keys, **white)
        assert np.array_equal(volume, scan.volume())
    for wrong in ({"cutoff": "half"}, {"filter": 3}, {"filtre": "hann"}):
        with pytest.raises(TypeError, match=next(iter(wrong))):
            package.fdk(scan.counts(), geometry, **wrong)
    with pytest.raises(package.InputError, match="did you mean 'hann'"):
        package.fdk(scan.counts(), geometry, filter="han")
