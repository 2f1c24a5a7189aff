"""No command replaces or removes a file that it was not asked to."""

import os
import shutil

import numpy as np
import pytest
import tifffile
from conftest import matches
from PIL import Image


@pytest.mark.parametrize("streams", [">&- 2>&-", "<&- >&- 2>&-"])
def test_closed_streams_stay_out_of_the_volume(scan, streams):
    scan.edit("output", type="uint8", range=[0, 0.01])  # which gives a warning late in the run
    scan.run("reconstruct", "scan.yaml", "-o", "open.mha")
    scan.run("reconstruct", "scan.yaml", launcher=["sh", "-c", f'exec "$@" {streams}', "sh"])
    assert (scan.folder / "volume.mha").read_bytes() == (scan.folder / "open.mha").read_bytes()


@pytest.mark.parametrize("words", [("align", "scan.yaml", "--write"), ("init", "projections", "--force")])
def test_a_config_that_is_written_again_keeps_its_mode_owner_and_links(scan, words):
    path = scan.folder / "scan.yaml"
    path.chmod(0o660)
    if os.geteuid() == 0:
        os.chown(path, 1234, 4321)
    before = path.stat()
    scan.run(*words)
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert after.st_mtime_ns > before.st_mtime_ns
    os.link(path, scan.folder / "twin.yaml")
    scan.run(*words)
    assert path.samefile(scan.folder / "twin.yaml")
