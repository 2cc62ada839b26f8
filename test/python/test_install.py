"""An installed copy and the .deb, outside the checkout. test_docs.py builds the examples on one."""

import os
import pty
import re
import shutil
import subprocess

import pytest
from commands import output_of
from support import ROOT

import opsmith

pytestmark = pytest.mark.unsanitized


def write_source(path, number):
    path.write_text(f"""opsmith.def @answer() -> (%out: i32[]) {{
      map %out[] {{ %v = constant {number} : i32 yield %v : i32 }}
    }}""")


@pytest.mark.parametrize("kind,generator", [("SHARED", "Ninja"), ("STATIC", "Unix Makefiles")])
def test_a_library_is_rebuilt_when_its_source_changes(prefix, tmp_path, kind, generator):
    project, spaced = tmp_path / "my project", tmp_path / "my prefix"
    spaced.symlink_to(prefix)
    (project / "ops").mkdir(parents=True)
    (project / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(Mine C)
        find_package(Opsmith REQUIRED COMPONENTS Runtime)
        add_subdirectory(ops)
        add_executable(app app.c)
        target_link_libraries(app PRIVATE mine)""")
    (project / "ops/CMakeLists.txt").write_text(
        f'opsmith_add_library(mine {kind} SOURCES "my ops.mlir" CPUS x86-64 x86-64-v2)'
    )
    (project / "app.c").write_text("""#include "mine.h"
        int main(void) {
          int32_t value = 0;
          DLTensor out = {&value, {kDLCPU, 0}, 0, {kDLInt, 32, 1}, NULL, NULL, 0};
          return mine_answer(&out, NULL) ? 1 : value;
        }""")
    write_source(project / "ops/my ops.mlir", 0)
    build = project / "the build"
    output_of("cmake", "-S", project, "-B", build, "-G", generator, f"-DCMAKE_PREFIX_PATH={spaced}")
    for number in (41, 42):
        write_source(project / "ops/my ops.mlir", number)
        assert "Compiling the ops of mine" in output_of("cmake", "--build", build)
        assert subprocess.run(build / "app").returncode == number
    assert "Compiling" not in output_of("cmake", "--build", build)


def test_nothing_installed_leads_back_to_the_checkout(prefix):
    for path in [*prefix.glob("lib/cmake/*/*"), *prefix.glob("lib/pkgconfig/*")]:
        assert str(ROOT) not in path.read_text()
    for path in [*prefix.glob("bin/*"), *prefix.glob("lib/**/*.so*"), *ROOT.glob("build/lib/*.so")]:
        paths = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", output_of("readelf", "-d", path))
        assert all(re.fullmatch(r"/usr/lib/llvm-\d+/lib|\$ORIGIN/[^:]+", each) for each in paths)


def test_the_debian_package(tmp_path):
    output_of("cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("opsmith_*.deb")
    assert re.search("libdlpack-dev.*libmlir-22", output_of("dpkg-deb", "-f", package, "Depends"))
    output_of("dpkg-deb", "-x", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    command = [
        usr / "bin/opsmith",
        "run",
        "--target=simulator",
        usr / "share/doc/opsmith/ops/basic.mlir",
    ]
    assert output_of(*command, "eye", "1") == "out = dense<1.000000e+00> : tensor<1x1xf32>\n"
    assert "inv" in opsmith.load(usr / "lib/opsmith/libstd.so")


def test_a_library_from_a_newer_release_is_refused(prefix, tmp_path):
    source, path = tmp_path / "newer.c", tmp_path / "libnewer.so"
    source.write_text("const int *opsmith_library(void) { static int abi[9] = {2}; return abi; }")
    output_of("cc", "-shared", "-fPIC", source, "-o", path)
    with pytest.raises(opsmith.Error, match="libnewer.so' was made by a newer opsmith"):
        opsmith.load(path)
    done = subprocess.run([prefix / "bin/opsmith", "list", path], capture_output=True, text=True)
    assert done.stderr == f"opsmith: error: '{path}' was made by a newer opsmith\n"


def test_progress_shows_only_on_a_terminal(prefix, tmp_path):
    shutil.copy(ROOT / "ops/reductions.mlir", tmp_path)
    command = [prefix / "bin/opsmith", "compile", "reductions.mlir", "-j1", "--dtypes=f32,f64"]
    command += ["-o", "libslow.so"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).stderr == b""
    ours, theirs = pty.openpty()
    subprocess.run(command, cwd=tmp_path, stderr=theirs, check=True)
    shown = os.read(ours, 4096)
    assert re.search(rb"compiling libslow.so: \d+ of \d+ parts\r\x1b\[K$", shown)
