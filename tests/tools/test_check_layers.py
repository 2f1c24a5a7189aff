import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "tools/check_layers.py"


@pytest.mark.parametrize(
    ("path", "include", "complaint"),
    [
        ("reconstruction/operators/a.cpp", '"reconstruction/device/gpu.hpp"', ""),
        ("reconstruction/estimation/a.cpp", '"reconstruction/methods/reconstruct.hpp"', ""),
        ("reconstruction/methods/a.cpp", '"reconstruction/estimation/rise.hpp"', "not below"),
        ("reconstruction/device/cuda/a.cu", '"reconstruction/projectors/projector.hpp"', "not below"),
        ("reconstruction/views/a.cuh", '"reconstruction/operators/plan.hpp"', "not below"),
        ("reconstruction/cuda/a.cpp", '"reconstruction/fdk.hpp"', "not below"),
        ("reconstruction/estimation/a.hpp", "<reconstruction/fdk.hpp>", "not below"),
        ("reconstruction/core/a.cpp", '"reconstruction/geometry/scan.hpp"', "not below"),
        ("io/output/a.cpp", "<volume/stitch.hpp>", "not below"),
        ("reconstruction/a.cpp", "<vector>", "no place"),
        ("io/scanner/a.cpp", '"job/job.hpp"', "not below"),
        ("io/text/a.cpp", '"io/text/../../job/job.hpp"', "from the repository's root"),
        ("reconstruction/new/a.cpp", "<vector>", "no place"),
    ],
)
def test_an_include_must_point_down(tmp_path, path, include, complaint):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f"#include {include}\n")
    done = subprocess.run([sys.executable, CHECK, tmp_path], capture_output=True, text=True)
    assert complaint in done.stderr and done.returncode == bool(complaint)
