#!/usr/bin/env python3
"""Measures the tables of docs/performance.md, and prints them as Markdown.

usage: benchmarks/run.py [--scratch FOLDER] [GROUP ...]
Groups that this machine cannot run, and peers that are not installed, are left out with a note.
"""

import argparse
import importlib.util
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE.parent / ("bin" if (HERE.parent / "bin").is_dir() else "build")
PHANTOMS = HERE.parent / "data/phantoms"
# A child's peak memory starts from its parent's, so this process imports nothing large.
PEAK = "import resource as r, subprocess as s, sys, time; t = time.time(); s.run(sys.argv[1:], check=True); "
PEAK += "print(time.time() - t, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss / 1024)"
CORRECTIONS = [
    "bad_pixels=true",
    "outliers={threshold: 0.1}",
    "rings=3",
    "beam_hardening=[0, 1, 0.1]",
    "truncation=extend",
]
AS_GIVEN = "inspection={cure: false, accept: all}"

Report = dict[str, Any]


def output_of(*words: object) -> list[str]:
    return subprocess.run(
        [str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True
    ).stdout.splitlines()


def report_of(*words: object) -> Report:
    report: Report = json.loads(output_of(*words)[-1])
    return report


def command(*words: object, repeats: int = 3, before: Callable[[], object] = lambda: None) -> Report:
    """The median run of the program, timed as a whole process."""
    runs: list[Report] = []
    for _ in range(repeats):
        before()
        text, figures = output_of(sys.executable, "-c", PEAK, PROGRAMS / "tomonest", *words, "--json", "--quiet")
        seconds, peak = map(float, figures.split())
        runs.append({**json.loads(text), "seconds": seconds, "peak_mib": peak, "gups": None})
    middle = statistics.median_low(run["seconds"] for run in runs)
    return next(run for run in runs if run["seconds"] == middle)


def row(job: str, report: Report) -> None:
    notes = [f"{stage} {seconds:.2f}" for stage, seconds in report.get("stage_seconds", {}).items()]
    notes += [
        f"{key} {report[key]:.0f}"
        for key in ("passes", "subsets", "slabs", "batch", "child_grids", "peak_mib", "backprojection_gups")
        if report.get(key)
    ]
    notes += [report["sampling"]] if "sampling" in report else []
    notes += [f"cure {cure['kind']}" for cure in report.get("cures", [])]
    gups = f"{report['gups']:.4g}" if report.get("gups") else ""
    print(f"| {job} | {report['seconds']:.4g} | {gups} | {', '.join(notes)} |", flush=True)


def peer(job: str, module: str, name: str, *words: object) -> None:
    if importlib.util.find_spec(module) is None:
        print(f"| {job} | | | {module} is not installed |")
        return
    try:
        row(job, report_of(sys.executable, HERE / "peers.py", name, *words))
    except subprocess.CalledProcessError:
        print(f"| {job} | | | {module} is installed, but did not run |")


def simulate(folder: Path, size: int, views: int, photons: int = 0, more: str = "") -> Path:
    options = "--size", size, "--views", views, "--axis-offset", 3.3, "--oversample", 1, "--photons", photons
    report = command("simulate", "-o", folder, *options, *more.split(), "--no-truth", "--force", repeats=1)
    row(f"simulate {views} views of {size}^2 {more}", report)
    return folder / "scan.yaml"


def to_volume(config: Path, *settings: str, name: str = "slice_%04d.tif", repeats: int = 3) -> Report:
    folder = config.parent / "result"
    words = [f"--set={setting}" for setting in ("volume.mask=false", *settings)]
    report = command(
        "reconstruct",
        config,
        f"--output={folder / name}",
        *words,
        repeats=repeats,
        before=lambda: shutil.rmtree(folder, ignore_errors=True),
    )
    shutil.rmtree(folder)
    return report


def in_turns(config: Path, jobs: dict[str, tuple[str, ...]], repeats: int) -> None:
    """The jobs take turns, so that the host's load weighs on all alike."""
    runs = [[to_volume(config, *keys, repeats=1) for keys in jobs.values()] for _ in range(repeats)]
    for job, reports in zip(jobs, zip(*runs, strict=True), strict=True):
        row(job, sorted(reports, key=lambda report: report["seconds"])[len(reports) // 2])


def backprojections(*variants: str) -> None:
    for options in variants:
        row(f"back-projection, {options}", report_of(PROGRAMS / "tomonest-bench", "backproject", *options.split()))


def kernels(_scratch: Path) -> None:
    backprojections(
        "kernel=tiles",
        "kernel=flat",
        "writes=atomic",
        "sampling=packed",
        "sampling=bilinear",
        "sampling=exact",
        "size=512 views=720 kernel=flat repeats=21",
        "size=512 views=720 kernel=tiles repeats=21",
        "size=512 views=720 kernel=blocks",
    )
    peer("back-projection with ASTRA", "astra", "astra-backproject", 1024, 1201)


def geometries(_scratch: Path) -> None:
    backprojections(
        "roll=0.5",
        "lean=2",
        *(f"cone={angle}" for angle in (0, 1, 5, 11, 20)),
        "pitch=0.5 arc=1080 views=1200",
        *(f"pitch={pitch} arc=1080 slices=2048 views=1200" for pitch in (1, 1.5)),
        "tilt=30",
        "tilt=30 cone=0",
        "voxel=0.5",
        *(f"pixels={pixels}" for pixels in (1.25, 1.4, 2)),
        "pixels=3 slices=256 views=3000",
        *(f"pixels={pixels} size={round(1024 / pixels)}" for pixels in (1.25, 1.4, 2, 3)),
        "pixels=3 cone=0 slices=256",
    )


def arrays(_scratch: Path) -> None:
    row("host array to host array", report_of(PROGRAMS / "tomonest-bench", "arrays", "views=1200"))
    peer("the same with ASTRA", "astra", "astra", 1024, 1200)


def thin_scan(size: int, slices: int, views: int, *more: str) -> Report:
    """Half a turn in parallel beam, from array to array."""
    options = f"size={size} slices={slices} views={views} cone=0 arc=180 mask=1"
    return report_of(PROGRAMS / "tomonest-bench", "arrays", *options.split(), *more)


def thin(_scratch: Path) -> None:
    for size, slices, views in ((2048, 16, 2048), (4096, 32, 2048), (4096, 32, 4096)):
        row(f"{slices} slices of {size}^2 from {views} views", thin_scan(size, slices, views, "repeats=5"))
        peer("the same with ToMoBAR's Fourier method", "tomobar", "tomobar", size, views, slices)


def slices(_scratch: Path) -> None:
    for library in ("numpy", "torch"):
        for beam in ("parallel", "cone"):
            job = f"fdk of one slice from Python, {library}, {beam}"
            if importlib.util.find_spec(library) and importlib.util.find_spec("tomonest"):
                row(job, report_of(sys.executable, HERE / "one_slice.py", library, beam))
            else:
                print(f"| {job} | | | {library} or tomonest is not installed |")


def batches(_scratch: Path) -> None:
    jobs = [f"{kind} {beam} 16" for beam in ("parallel", "fan") for kind in ("XrayTransform", "astra")]
    jobs += ["XrayTransform curved 16", "XrayTransform fan 1", "Fbp fan 16"]
    for job in [*jobs, "XrayTransform fan volume", "XrayTransform curved volume", "Fbp fan volume"]:
        library = "astra" if job.startswith("astra") else "tomonest"
        if importlib.util.find_spec(library) and importlib.util.find_spec("torch"):
            lines = output_of(sys.executable, HERE / "batches.py", *job.split())
            for direction, line in zip(("applied", "transposed"), lines[-2:], strict=True):
                row(f"{job}, {direction}", json.loads(line))
        else:
            print(f"| {job} | | | {library} or torch is not installed |")


def files(scratch: Path) -> None:
    config = simulate(scratch, 1024, 1200, photons=50000)
    row("uint16 TIFFs to float32 TIFF slices", to_volume(config))
    row("the same with all corrections", to_volume(config, *(f"corrections.{key}" for key in CORRECTIONS)))
    for name in ("volume.mha", "volume.ome.zarr"):
        row(f"to {name}", to_volume(config, name=name))
        row("the same as given", to_volume(config, AS_GIVEN, name=name))
    row("to uint16 slices, range: auto", to_volume(config, "output.type=uint16"))
    output_of(sys.executable, HERE / "compress.py", config)
    row("from deflated TIFFs", to_volume(scratch / "deflated.yaml"))
    row("from gzip HDF5", to_volume(scratch / "gzip.yaml"))
    row("preview of one slice", command("preview", config, "-o", scratch / "slice.png"))
    row("align", command("align", config))
    if importlib.util.find_spec("torch") and importlib.util.find_spec("tomonest"):
        row("fdk on a PyTorch tensor", report_of(sys.executable, HERE / "tensor.py", config))


def cures(scratch: Path) -> None:
    config = simulate(scratch, 1024, 1200, photons=50000)
    unknown = "geometry.axis_column=null", "geometry.roll_deg=null"
    jobs: dict[str, tuple[str, ...]] = {
        "as given": (AS_GIVEN,),
        "with no search for motion": (
            "geometry.shifts=off",
            "geometry.central_row=511.5",
            "geometry.detector_slant_deg=0",
        ),
        "by default": (),
        "with no axis given": unknown,
    }
    in_turns(config, {f"a sound scan, {job}": keys for job, keys in jobs.items()}, 7)
    output_of(sys.executable, HERE / "spoil.py", scratch / "projections")
    row("no axis, and spots, rings and drifting air", to_volume(config, *unknown, repeats=5))


def motion(scratch: Path) -> None:
    """`--jitter` is the most that a view is shifted by, so 5.2 is 3 pixels RMS."""
    for more in ("--drift 3 --jitter 3", "--drift 3 --jitter 5.2"):
        report = to_volume(simulate(scratch, 1024, 1200, 50000, more), "geometry.shifts=null", repeats=3)
        row("the motion found and undone", report)
        (scratch / "report.json").write_text(json.dumps(report))
        print(*output_of(sys.executable, HERE / "shift_error.py", scratch))


def beam(scratch: Path) -> None:
    """Each job takes turns with one that is told to leave the beam's faults alone."""
    off = "corrections.beam_hardening=off", "corrections.metal=off"
    for phantom, more in (("casting", ""), ("casting", "--kv 120"), ("connector", "--kv 120")):
        config = simulate(scratch, 1024, 1200, 50000, f"{PHANTOMS / phantom}.yaml {more}")
        in_turns(config, {f"{phantom} {more}, with both keys off": off, "the same by default": ()}, 5)


def batch(scratch: Path) -> None:
    """The scans are links to one, and their volumes stay until the last is done."""
    config = simulate(scratch / "scan", 1024, 1200, photons=50000)
    row("one scan alone", to_volume(config))
    scans = [scratch / f"{number:02}" for number in range(20)]
    for scan in scans:
        scan.symlink_to(config.parent)
    results = scratch / "results"
    for kind in ("float32", "uint16"):
        keys = "volume.mask=false", "output.volume=slice_%04d.tif", f"output.type={kind}"
        words = "batch", config, *scans, f"--output={results}", *(f"--set={key}" for key in keys)
        report = command(*words, before=lambda: shutil.rmtree(results, ignore_errors=True))
        row(f"each of 20 in a batch, to {kind} slices", {**report, "seconds": report["seconds"] / len(scans)})


def instruments(scratch: Path) -> None:
    config = simulate(scratch, 1024, 1200, photons=50000)
    row("a flat detector", to_volume(config, repeats=5))
    row("a cylinder", to_volume(config, "geometry.detector=cylinder", repeats=5))
    for pixels, delta_beta in ((4, 10300), (16, 165000)):
        paganin = f"corrections.paganin={{delta_beta: {delta_beta}, energy_kev: 1}}"
        row(f"Paganin, with a blur of {pixels} pixels", to_volume(config, paganin, repeats=5))
    row("stripes, on a clean scan", to_volume(config, "corrections.stripes=true", repeats=5))
    row("stripes, on a striped one", to_volume(simulate(scratch, 1024, 1200, 50000, "--stripes"), repeats=5))
    row(
        "laminography at 30 degrees",
        to_volume(simulate(scratch, 1024, 1200, 50000, "--tilt 30"), "reconstruction.method=fbp"),
    )
    helix = "--pitch 1 --arc 1080"
    row(
        "three turns at pitch 1",
        to_volume(simulate(scratch, 1024, 1200, 50000, helix), "volume.size=[1024, 1024, 2048]"),
    )


def operators(_scratch: Path) -> None:
    for sampling in ("strips", "exact"):
        for job in ("forward", "adjoint"):
            for options in ("views=1200", "views=256 roll=0.5"):
                report = report_of(PROGRAMS / "tomonest-bench", job, f"sampling={sampling}", *options.split())
                row(f"{job} projection, {options}", report)
    peer("forward projection with ASTRA", "astra", "astra-forward", 1024, 1200)
    peer("back-projection with ASTRA", "astra", "astra-backproject", 1024, 1200)


def solver(scratch: Path) -> None:
    for options in ("gpu_gib=0", "gpu_gib=19", "gpu_gib=9", "mask=1"):
        report = report_of(PROGRAMS / "tomonest-bench", "pass", "views=1200", options)
        row(f"the mean of three passes of iterative, {options}", report)
    config = simulate(scratch, 1024, 1200, photons=50000)
    method = "reconstruction.method=iterative"
    row("iterative, TIFFs to slices", to_volume(config, method))
    row("a region of 256^3", to_volume(config, method, "volume.size=[256, 256, 256]"))


def large_solver(scratch: Path) -> None:
    keys = "method=iterative", "passes=1", "gpu_memory=19 GiB", "host_memory=104 GiB"
    report = to_volume(simulate(scratch, 2048, 2401), *(f"reconstruction.{key}" for key in keys), repeats=1)
    row("one pass over 2048^3, 19 GiB of the GPU", report)


def large(scratch: Path) -> None:
    budgets = "reconstruction.gpu_memory=8 GiB", "reconstruction.host_memory=8 GiB"
    row("2048^3 from files to files, 8 GiB each", to_volume(simulate(scratch, 2048, 2401), *budgets, repeats=2))


def cpu(_scratch: Path) -> None:
    for more in ("roll=0", "roll=0.5", "roll=0.5 sampling=exact"):
        options = "size=512", "views=720", "device=cpu", *more.split()
        row(f"CPU, 512^3 from 720 views, {more}", report_of(PROGRAMS / "tomonest-bench", "arrays", *options))
    peer("the same with RTK, roll=0", "itk", "rtk", 512, 720)
    for slices in (1, 16):
        for sampling in ("exact", "auto"):
            report = thin_scan(2048, slices, 2048, "device=cpu", f"sampling={sampling}", "repeats=1")
            row(f"CPU, {slices} of 2048^2 in parallel beam, sampling={sampling}", report)


def main() -> None:
    jobs = files, cures, motion, beam, batch, instruments
    every = kernels, geometries, arrays, thin, slices, batches, *jobs, operators, solver, large, large_solver, cpu
    groups = {group.__name__: group for group in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(groups)}; by default all")
    parser.add_argument(
        "--scratch", default="/dev/shm", help="a tmpfs with room for 90 GB, or 20 GB without batch and the large groups"
    )
    arguments = parser.parse_args()
    if set(arguments.groups) - set(groups):
        parser.error(f"the groups are {', '.join(groups)}")
    machine = report_of(PROGRAMS / "tomonest", "info", "--json")
    print(*(gpu["name"] for gpu in machine["gpus"]), f"{machine['threads']} threads, {machine['instruction_set']}\n")
    print("| job | seconds | GUPS | stages (s) and notes |\n|---|---|---|---|")
    for name in arguments.groups or groups:
        if name != "cpu" and not machine["gpus"]:
            print(f"| {name} | | | needs a GPU |")
            continue
        with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
            groups[name](Path(scratch))


if __name__ == "__main__":
    main()
