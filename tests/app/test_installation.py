import os
import re
import shutil
import subprocess
from pathlib import Path

# What a user of each header in docs/cpp.md writes. Release 0.2 compiled these too.
USES = {
    "fdk.hpp": """
        Request request{make_scan({Beam::cone, 200, 400, 1, 1, even_angles(9, 0, 40)}, 8, 8)};
        request.settings.device = Device::cpu;
        request.corrections.values = Values::line_integrals;
        ArraySink sink(floats, resolve_grid(request));
        try {
          const Tally tally = fdk(request, ArraySource(floats, {8, 8, 9}), sink, Observer{});
        } catch (const InputError&) {
          const Volume volume = fdk(request, std::vector<float>(576));
        }""",
    "iterative.hpp": """
        const Request request{.settings = {.method = Method::cgls}};
        ArraySink sink(floats, Grid{});
        const OnIteration on_pass = [](const Iteration& done, const auto&) { return done.pass < 3; };
        const Solution solution = iterative(request, ArraySource(floats, {8, 8, 9}), sink, {}, on_pass);""",
    "xray_transform.hpp": """
        XrayTransform transform(make_scan({}, 8, 8), Grid{}, {.sampling = Sampling::exact});
        transform.forward({transform.domain(), host_storage(floats)}, {transform.range(), gpu_storage(0, floats)});""",
    "cuda/device_arrays.hpp": """
        const DeviceSource source(0, floats, {8, 8, 9});
        const DeviceSink sink(floats, Grid{}, 0);""",
    "cuda/backprojector.hpp": """
        const auto views = cuda::device_array<float>(576);
        cuda::backproject(make_system_geometry(Scan{}, Grid{}), views.get(), floats, {Sampling::exact, Launch{}});""",
    "alignment/alignment.hpp": """
        const Alignment found = align(*source_, CircularGeometry{}, Corrections{}, {.roll = false});""",
    "analysis/phantom.hpp": """
        project(Phantom{{.radii_mm = {1, 1, 1}}}, Scan{}, 0, 2, floats);""",
}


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


def test_each_documented_header_compiles_and_links_alone(scan, prefix, build):
    assert re.findall(r"^\| `(\S+\.hpp)`", (scan.root / "docs/cpp.md").read_text(), re.MULTILINE) == list(USES)
    library = next(prefix.glob("lib*/libtomonest_reconstruction.so"))
    flags = [f"-I{prefix}/include/tomonest", f"-L{library.parent}", "-ltomonest_reconstruction"]
    if build["cuda"]:
        cuda = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
        flags += [f"-I{cuda}/include", f"-L{cuda}/lib64", "-lcudart"]
    for header, use in USES.items():
        if header == "cuda/backprojector.hpp" and not build["cuda"]:
            continue
        source = f"""#include "reconstruction/{header}"
            namespace tomonest {{ class ProjectionSource; }}
            using namespace tomonest;
            void use(float* floats, const ProjectionSource* source_) {{ {use} }}
            int main() {{}}"""
        command = [os.environ.get("CXX", "c++"), "-std=c++20", "-w", "-xc++", "-", *flags]
        done = subprocess.run(command, input=source, capture_output=True, text=True, cwd=prefix)
        assert done.returncode == 0, done.stderr[:3000]


def test_no_header_is_installed_that_those_do_not_need(prefix):
    folder = prefix / "include/tomonest/reconstruction"

    def reach(header):
        included = re.findall(r'^#include "reconstruction/(.*)"', (folder / header).read_text(), re.MULTILINE)
        return {header}.union(*map(reach, included))

    assert {str(path.relative_to(folder)) for path in folder.rglob("*.*")} == set().union(*map(reach, USES))
