"""Budgets, ranks, interruptions and failures never change or lose a byte."""

import itertools
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import IN_BUNDLE

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n"]


@pytest.fixture
def big(scan):
    """Many slabs, so that there is a middle to stop in."""
    scan.edit("volume", size=[300, 300, 240], voxel_mm=0.15)
    scan.edit("reconstruction", host_memory="16 MiB", gpu_memory="16 MiB")
    return scan


def start(scan, *words):
    """Returns the running program, stopped, once a slab is on the disk and others are not."""
    command = [scan.program, "reconstruct", "scan.yaml", *words]
    process = subprocess.Popen(command, cwd=scan.folder, stderr=subprocess.PIPE, text=True)
    while not any(path.suffix == "" for path in scan.folder.glob("*.partial/done/*")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.001)
    process.send_signal(signal.SIGSTOP)
    return process


def finish(process, *signals):
    for number in (*signals, signal.SIGCONT):
        process.send_signal(number)
    return process.communicate()[1], process.returncode


def test_budgets_change_no_byte(big):
    split = big.volume()
    assert big.report["slabs"] >= 5
    whole = big.volume("--set=reconstruction.host_memory=auto", "--set=reconstruction.gpu_memory=auto")
    assert big.report["slabs"] == 1
    assert np.array_equal(split, whole)


@pytest.mark.parametrize("name", ["v.mha", "v.ome.zarr", "s%d.tif", "v.h5"])
def test_ranks_change_no_byte(big, build, name):
    if not build["mpi"]:
        pytest.skip("built without MPI")
    big.volume()
    for ranks in (1, 3):
        report = big.json("reconstruct", "scan.yaml", "-o", name, "--force", launcher=[*MPIRUN, str(ranks)])
        assert report["processes"] == ranks
        assert big.json("diff", name, "volume.mha")["identical"]


def test_a_failing_rank_ends_the_job_with_no_output(big, build):
    if not build["mpi"]:
        pytest.skip("built without MPI")
    starved = '[ "$OMPI_COMM_WORLD_RANK" = 1 ] && ulimit -f 20000; exec "$@"'
    done = big.run("reconstruct", "scan.yaml", launcher=[*MPIRUN, "2", "sh", "-c", starved, "sh"], code=3)
    assert "error: " in done.stderr
    assert not (big.folder / "volume.mha").exists()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("v.mha", "float32"),
        ("v.ome.zarr", "float32"),
        ("v.nii.gz", "uint16"),
        ("v.h5", "float32"),
        ("s%d.dcm", "int16"),
        ("s%d.png", "uint8"),
    ],
)
def test_a_run_killed_at_random_moments_resumes_to_the_same_bytes(big, name, kind):
    big.edit("output", type=kind)
    big.run("reconstruct", "scan.yaml", "-o", "whole-" + name)
    finish(start(big, "-o", name), signal.SIGKILL)
    assert not (big.folder / name).exists()
    process = start(big, "-o", name, "--resume")
    process.send_signal(signal.SIGCONT)
    time.sleep(random.Random(name).uniform(0.1, 0.5))
    finish(process, signal.SIGKILL)
    finished = (big.folder / name).exists()
    report = big.json(
        "reconstruct", "scan.yaml", "-o", name, "--resume", "-f", "--set=reconstruction.host_memory=24 MiB"
    )
    assert finished or report["resumed_slices"] > 0
    assert big.json("diff", name, "whole-" + name)["identical"]
    assert not list(big.folder.glob("*.partial"))


def test_a_signal_keeps_the_partial_and_changes_forbid_resuming(big):
    assert finish(start(big), signal.SIGTERM)[1] == 128 + signal.SIGTERM
    big.refuses(
        "reconstruction.filter", words=("reconstruct", "scan.yaml", "--resume", "--set=reconstruction.filter=hann")
    )
    os.utime(big.folder / "projections/view_00003.tif", (1, 1))
    big.refuses("view_00003.tif", words=("reconstruct", "scan.yaml", "--resume"))


def test_a_second_run_is_refused_and_the_first_goes_on(big):
    process = start(big)
    big.refuses("another run", words=("reconstruct", "scan.yaml", "--force"))
    assert finish(process)[1] == 0


def test_an_input_that_vanishes_leaves_the_older_output_whole(big):
    (big.folder / "volume.mha").write_text("older")
    process = start(big, "--force")
    shutil.move(big.folder / "projections", big.folder / "away")
    message, code = finish(process)
    assert (code, "vanished" in message) == (3, True)
    assert (big.folder / "volume.mha").read_text() == "older"
    shutil.move(big.folder / "away", big.folder / "projections")
    assert big.json("reconstruct", "scan.yaml", "--force", "--resume")["resumed_slices"] > 0


def test_a_disk_that_takes_no_more_leaves_the_older_output_whole(scan):
    (scan.folder / "volume.mha").write_text("older")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    assert "cannot write" in scan.run("reconstruct", "scan.yaml", "--force", code=3, preexec_fn=limit).stderr
    scan.edit("volume", size=[16000] * 3, voxel_mm=0.001)
    scan.edit("reconstruction", device="cpu", host_memory="100 GiB")
    assert "disk space" in scan.run("reconstruct", "scan.yaml", "--force", code=3).stderr
    assert [path.read_text() for path in scan.folder.glob("volume*")] == ["older"]


def killed_at(scan, call, count, *words):
    """False if the program ended before it made that many such system calls."""
    tracer = ["strace", "-f", "-o", os.devnull, "-e", f"trace={call}", "-e", f"inject={call}:signal=KILL:when={count}"]
    return subprocess.run([*tracer, scan.program, *words], cwd=scan.folder, capture_output=True).returncode != 0


@pytest.mark.parametrize("name", ["s/s_%d.tif", "s/v.mhd", "s/v.zarr", "s/v.mha"])
def test_a_kill_while_publishing_mixes_nothing_and_resume_completes_it(scan, name):
    if not shutil.which("strace") and IN_BUNDLE:
        pytest.skip("no strace")
    scan.edit("reconstruction", device="cpu")
    scan.run("reconstruct", "scan.yaml", "-o", "old" + name, "--set=volume.size=[16,16,4]")
    scan.edit("volume", size=[16, 16, 3])
    scan.run("reconstruct", "scan.yaml", "-o", "new" + name)
    for count in itertools.count(1):
        shutil.rmtree(scan.folder / "s", ignore_errors=True)
        shutil.copytree(scan.folder / "olds", scan.folder / "s")
        if not killed_at(scan, "rename,renameat,renameat2", count, "reconstruct", "scan.yaml", "-f", "-o", name):
            break
        shown = subprocess.run([scan.program, "info", name, "--json"], cwd=scan.folder, capture_output=True)
        if shown.returncode != 2:
            twin = "old" if json.loads(shown.stdout)["size"][2] == 4 else "new"
            assert scan.json("diff", name, twin + name)["identical"]
        scan.run("reconstruct", "scan.yaml", "-f", "-o", name, "--resume")
        assert scan.json("diff", name, "new" + name)["identical"]
        assert sorted(os.listdir(scan.folder / "s")) == sorted(os.listdir(scan.folder / "news"))
    assert count > 4


@pytest.mark.parametrize(
    ("name", "lost"),
    [
        ("v.mha", "result/v.mha"),
        ("s%d.tif", "result/s0.tif"),
        ("v.zarr", "result/v.zarr/0/0/1/1"),
        ("v.zarr", "result/v.zarr/1/0/1/0"),
        ("v.nii.gz", "work/*"),
    ],
)
@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 0)])
def test_resume_does_again_what_was_purged(big, name, lost, damage):
    big.edit("projections", views={"step": 6})
    big.edit("reconstruction", method="fbp")
    big.volume()
    finish(start(big, "-o", name), signal.SIGKILL)
    damage(*(big.folder / f"{name}.partial").glob(lost))
    assert "have gone" in big.run("reconstruct", "scan.yaml", "-o", name, "--resume").stderr
    assert big.json("diff", name, "volume.mha")["identical"]


@pytest.mark.parametrize("name", ["v.mha", "s%d.tif", "v.zarr"])
def test_resume_accepts_only_an_output_that_these_settings_finished(scan, name):
    scan.edit("geometry", axis_column="auto")
    words = ("reconstruct", "scan.yaml", "-o", name, "--resume")
    first = scan.json(*words)
    again = scan.json(*words, "--set=reconstruction.host_memory=1 GiB")
    assert (again["finished_before"], again["resumed_slices"]) == (True, 64)
    assert set(first) <= set(again)
    (resolved,) = scan.folder.glob("*.resolved.yaml")
    assert scan.json("reconstruct", resolved, "--resume")["finished_before"]
    scan.refuses("--force", words=(*words, "--set=reconstruction.filter=hann"))
    os.utime(scan.folder / name.replace("%d", "5").replace(".zarr", ".zarr/0/0/0/0"), (1, 1))
    scan.refuses("--force", words=words)


def test_the_resolved_config_holds_the_version_and_the_warnings(scan, build):
    scan.volume("--set", "geometry.angles_deg={start: 0, arc: 6.283}")
    text = (scan.folder / "volume.mha.resolved.yaml").read_text()
    assert text.startswith(f"# Resolved by tomonest {build['version']}.\n")
    assert scan.report["warnings"] == re.findall("^# warning: (.*)", text, re.MULTILINE) != []


@pytest.mark.parametrize(
    "change", [lambda path: os.truncate(path, 500), lambda path: path.write_bytes(path.read_bytes())]
)
def test_an_input_that_changes_fails_the_run_and_costs_no_slab(big, change):
    process = start(big)
    done = set(big.folder.glob("*.partial/done/*[0-9]"))
    change(big.folder / "projections/view_00040.tif")
    message, code = finish(process)
    assert (code, "view_00040.tif changed" in message) == (3, True)
    assert done <= set(big.folder.glob("*.partial/done/*"))
    assert not (big.folder / "volume.mha").exists()


def test_a_refusal_at_the_end_keeps_the_finished_volume(big):
    process = start(big)
    (big.folder / "volume.mha").write_text("a colleague's")
    assert finish(process)[1] == 2
    big.refuses("unfinished", words=("preview", "scan.yaml", "-o", "volume.mha", "--force"))
    (big.folder / "volume.mha").unlink()
    assert big.json("reconstruct", "scan.yaml", "--resume")["resumed_slices"] == 240


def test_a_signal_ends_a_run_that_is_stuck_in_a_read(scan):
    if not shutil.which("strace") and IN_BUNDLE:
        pytest.skip("no strace")
    # Each header takes a second, so the run would take a minute to get to its first check for a signal.
    slow = ["strace", "-D", "-f", "-o", os.devnull, "-e", "trace=openat", "-e", "inject=openat:delay_enter=1s"]
    slow += [f"--trace-path={path}" for path in scan.folder.glob("projections/*")]
    process = subprocess.Popen(
        [*slow, scan.program, "reconstruct", "scan.yaml", "--json"], cwd=scan.folder, stdout=subprocess.PIPE
    )
    caught = re.compile(r"SigCgt:\s*(\w+)")
    status = Path(f"/proc/{process.pid}/status")
    while (
        "tomonest" not in status.read_text()
        or not int(caught.search(status.read_text())[1], 16) >> signal.SIGTERM - 1 & 1
    ):
        time.sleep(0.01)
    process.terminate()
    assert json.loads(process.communicate(timeout=20)[0])["exit_code"] == process.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize("name", ["v.mha", "v.nrrd", "v.nii.gz", "v.tif", "s%d.tif", "v.ome.zarr"])
def test_peak_memory_stays_within_the_budget_and_its_constant(scan, name):
    scan.edit("volume", size=[400, 400, 400], voxel_mm=0.1)  # 244 MiB
    scan.edit("projections", views={"step": 10})
    scan.edit("reconstruction", device="cpu", host_memory="32 MiB")
    # A child's peak starts from that of its parent, so a small process stands between.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1)[2])"
    done = scan.run("reconstruct", "scan.yaml", "-q", "-o", name, launcher=[sys.executable, "-c", measure])
    assert int(done.stdout) / 1024 < 32 + 64


def test_tasks_that_mpi_did_not_join_do_not_each_run_the_job(scan, build):
    if not build["mpi"]:
        pytest.skip("no MPI")
    for name in ("PMI_SIZE", "SLURM_STEP_NUM_TASKS"):
        done = scan.run("reconstruct", "scan.yaml", code=3, env={**os.environ, name: "4"})
        assert f"{name} says that 4 tasks were started" in done.stderr


def test_a_step_of_slurm_with_no_pmi_names_its_variable(scan):
    step = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_JOBID": "1", "SLURM_STEPID": "0", "SLURM_NODELIST": "localhost"}
    assert "unset SLURM_STEP_NUM_TASKS" in scan.run("reconstruct", "scan.yaml", code=3, env=os.environ | step).stderr


@pytest.mark.parametrize("kind", ["float32", "uint16"])
def test_the_same_command_goes_on_after_a_kill_with_any_threads(big, kind):
    big.edit("output", type=kind)
    finish(start(big, "--set=reconstruction.threads=2"), signal.SIGKILL)
    assert big.json("reconstruct", "scan.yaml", "--set=reconstruction.threads=1")["resumed_slices"] > 0
    assert big.json("reconstruct", "scan.yaml", "--resume")["finished_before"]
    big.run("reconstruct", "scan.yaml", "-o", "whole.mha")
    assert big.json("diff", "volume.mha", "whole.mha")["identical"]


def test_finished_slabs_of_another_processor_go_only_with_force(big):
    finish(start(big), signal.SIGKILL)
    job = big.folder / "volume.mha.partial/job"
    job.write_text(job.read_text().replace("processor: ", "processor: another "))
    big.keeps("reconstruct", "scan.yaml", phrase="processor")
    assert big.json("reconstruct", "scan.yaml", "--force")["resumed_slices"] == 0
