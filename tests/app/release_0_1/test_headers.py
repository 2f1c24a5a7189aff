"""Each header that release 0.1 installed compiles alone at its old path, and declares all that it did.

That includes what it got from the headers that it included. headers.txt is the record.
"""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PRELUDE = """
#include <cstddef>
#include <type_traits>
#include <utility>
namespace tomonest::checks {
template <class Class, class Type> using Member = Type Class::*;
template <class Type> Type any();
constexpr std::size_t after(std::size_t end, std::size_t step) { return (end + step - 1) / step * step; }
"""


def read_record():
    headers = {}
    for line in (HERE / "headers.txt").read_text().splitlines():
        kind, *parts = line.split(" | ")
        if kind == "header":
            entries = headers[parts[0]] = []
        elif parts:
            entries.append((kind, parts))
    return headers


HEADERS = read_record()


def reach(header):
    """The header, and those that it included in release 0.1."""
    included = [other for kind, parts in HEADERS[header] if kind == "includes" for other in parts]
    return {header}.union(*map(reach, included))


def arguments(parameters):
    """For a call that leaves out the parameters that have defaults."""
    return ", ".join(f"any<{each}>()" for each in parameters if not each.endswith(" = default"))


def check_struct(name, *members):
    """Structs are initialised by position, so each field must still follow the one before, with none between."""
    types, fields = zip(*(member.rsplit(" ", 1) for member in members), strict=True)
    for type_, field in zip(types, fields, strict=True):
        yield f"static_assert(std::is_same_v<decltype({name}::{field}), {type_}>);"
    if any(type_.endswith("&") for type_ in types):
        yield f"static_assert(sizeof({name}{{{arguments(types)}}}) > 0);"
        return
    yield f"static_assert(std::is_aggregate_v<{name}> && offsetof({name}, {fields[0]}) == 0);"
    for before, field in pairwise(fields):
        end = f"offsetof({name}, {before}) + sizeof({name}::{before})"
        yield f"static_assert(offsetof({name}, {field}) == after({end}, alignof(decltype({name}::{field}))));"


def check_function(kind, name, result, *parameters):
    """Its address is kept, so that the linker must find it."""
    owner, _, member = name.rpartition("::")
    signature = f"{result}({', '.join(each.removesuffix(' = default') for each in parameters)})"
    const = "const" if kind == "const_method" else ""
    pointer = f"std::add_pointer_t<{signature}>" if kind == "function" else f"Member<{owner}, {signature} {const}>"
    callee = name if kind == "function" else f"any<{const} {owner}&>().{member}"
    yield f"[[gnu::used]] static const auto kept = static_cast<{pointer}>(&{name});"
    yield f"using Call = decltype({callee}({arguments(parameters)}));"


def check(kind, name, *rest):
    match kind:
        case "struct":
            yield from check_struct(name, *rest)
        case "function" | "method" | "const_method":
            yield from check_function(kind, name, *rest)
        case "constructor":
            named = [(each.removesuffix(" = default"), f"p{i}") for i, each in enumerate(rest)]
            passed = ", ".join(f"std::forward<{type_}>({value})" for type_, value in named)
            yield f"[[gnu::used]] static void make({', '.join(map(' '.join, named))}) {{ {name} made{{{passed}}}; }}"
        case "enum":
            yield from (f"static_assert(static_cast<int>({name}::{word}) == {i});" for i, word in enumerate(rest))
        case "constant":
            yield f"static_assert(std::is_same_v<decltype({name}), const {rest[0]}>);"
        case "type":
            yield f"using Type = {name};"
        case "template":
            yield f"using tomonest::{name};"
        case "member_template":
            yield f"struct Derived : {name.rpartition('::')[0]} {{ using {name}; }};"
        case "name_table":
            yield f"static_assert(!{name}::kAll.empty());"
        case _:
            assert kind == "includes"


def program(included, checked):
    entries = [entry for header in sorted(checked) for entry in HEADERS[header]]
    checks = [f"namespace n{i} {{ {' '.join(check(kind, *parts))} }}" for i, (kind, parts) in enumerate(entries)]
    return "\n".join([*(f'#include "{header}"' for header in included), PRELUDE, *checks, "}", "int main() {}"])


def compile_against(prefix, source, *flags):
    """The compiler's complaints, if it fails."""
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-w", f"-I{prefix}/include/tomonest", "-xc++", "-", *flags]
    done = subprocess.run(command, input=source, capture_output=True, text=True, cwd=prefix)
    return done.stderr[:3000] if done.returncode else ""


@pytest.fixture
def cuda(build):
    """The toolkit's folder, or None in a build without CUDA."""
    return Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1] if build["cuda"] else None


@pytest.fixture
def headers(cuda):
    assert len(HEADERS) == 59
    need_cuda = {f"reconstruction/cuda/{name}.hpp" for name in ("handles", "fft", "job")}
    return [header for header in HEADERS if cuda or not reach(header) & need_cuda]


def test_each_compiles_alone_with_all_its_names(prefix, cuda, headers):
    def complaint(header):
        return compile_against(prefix, program([header], reach(header)), "-fsyntax-only", f"-I{cuda}/include")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        complaints = dict(zip(headers, pool.map(complaint, headers), strict=True))
    assert {header: text for header, text in complaints.items() if text} == {}


def test_the_library_has_all_that_they_declare(prefix, cuda, headers):
    library = next(prefix.glob("lib*/libtomonest_reconstruction.so"))
    flags = [f"-L{library.parent}", "-ltomonest_reconstruction"]
    if cuda:
        flags += [f"-I{cuda}/include", f"-L{cuda}/lib64", "-lcudart"]
    assert compile_against(prefix, program(headers, headers), *flags) == ""


def test_the_example_of_that_release_builds_and_runs(prefix, tmp_path):
    shutil.copy(HERE / "example.cpp.txt", tmp_path / "main.cpp")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(example CXX)\nfind_package(tomonest 0.1 REQUIRED)\n"
        "add_executable(example main.cpp)\ntarget_link_libraries(example PRIVATE tomonest::reconstruction)\n"
    )
    for command in (["cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}"], ["cmake", "--build", "."]):
        subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "example"], text=True).startswith("0.0200")
