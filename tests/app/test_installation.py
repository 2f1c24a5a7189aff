import subprocess


def test_a_program_outside_the_tree_builds_against_the_installed_package(scan, prefix, tmp_path):
    def run(*words):
        return subprocess.run(words, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    run("cmake", "-S", scan.root / "docs/example", "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "example")
    assert run("example/example").startswith("0.0200")
    run(prefix / "bin/tomonest", "reconstruct", scan.folder / "scan.yaml")
    assert (scan.read() == scan.expected).all()


def test_the_library_and_the_package_carry_the_programs_version(scan, prefix, build):
    library = next(prefix.glob("lib*/libtomonest_reconstruction.so"))
    release = build["version"].rpartition(".")[0]
    assert f"soname: [{library.name}.{release}]" in subprocess.check_output(["readelf", "-d", library], text=True)
    assert f'version = "{build["version"]}"' in (scan.root / "pyproject.toml").read_text()
