import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "tools/check_layers.py"


@pytest.mark.parametrize(
    ("path", "include", "complaint"),
    [
        ("reconstruction/pipeline/a.cpp", '"reconstruction/cuda/gpu.hpp"', ""),
        ("reconstruction/geometry/a.cpp", '"reconstruction/error.hpp"', ""),
        ("reconstruction/cuda/a.cu", '"reconstruction/pipeline/plan.hpp"', "not below"),
        ("reconstruction/cuda/a.cuh", '"reconstruction/cpu/body.hpp"', "not below"),
        ("reconstruction/cuda/a.cpp", '"reconstruction/cuda/bodies/packed.hpp"', "not below"),
        ("reconstruction/data/a.hpp", "<reconstruction/fdk.hpp>", "not below"),
        ("reconstruction/text.cpp", '"reconstruction/geometry/scan.hpp"', "not below"),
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
