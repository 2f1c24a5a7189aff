import subprocess


def test_a_program_outside_the_tree_builds_against_the_installed_package(scan, prefix, tmp_path):
    def run(*words):
        return subprocess.run(words, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    run("cmake", "-S", scan.root / "docs/example", "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "example")
    assert run("example/example").startswith("0.0200")
    run(prefix / "bin/tomonest", "reconstruct", scan.folder / "scan.yaml")
    assert (scan.read() == scan.expected).all()
