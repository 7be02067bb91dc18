# REQUIRES: install
# RUN: %python %s %t
# The installed tree works wherever it is moved, and knows nothing of the checkout.
import functools
import re
import shutil
import subprocess
from pathlib import Path

import harness as h

CONSUMER = Path(__file__).resolve().parent / "Inputs" / "consumer"
COMMANDS = [
    "import",
    "quantize",
    "train",
    "explain",
    "compare",
    "export",
    "compile",
    "run",
    "bench",
]


@functools.cache
def prefix():
    h.call("cmake", "--install", h.BUILD, "--prefix", "first")
    return Path("first").rename("moved here").resolve()


def configure(*options):
    return ["cmake", "-S", CONSUMER, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix()}", *options]


@h.case
def the_command_runs():
    program = prefix() / "bin" / "qopt"
    version = h.call(program, "--version")
    assert re.fullmatch(r"qopt [\d.]+, LLVM 22[\d.]+, host target [\w-]+\n", version), version
    assert version.split()[-1] == h.native_targets()[-1]
    data = h.FASHION / "expected.npz"
    h.call(program, "quantize", h.FASHION / "model.mlir", "--data", data, "-o", "int8.mlir")
    assert Path("int8.mlir").read_text() == h.quantize(h.FASHION / "model.mlir", data).read_text()


@h.case
def nothing_points_back():
    for path in prefix().rglob("*.cmake"):
        for folder in h.ROOT, h.BUILD:
            assert str(folder) not in path.read_text(), path
    (plugin,) = prefix().rglob("QoptPlugin.so")
    assert f"{plugin.parent}/libQoptCompiler.so" in h.call("ldd", plugin)


@h.case
def each_header_stands_alone():
    h.call(*configure("-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"))
    built = h.call("cmake", "--build", "build")
    assert built.count("Building CXX") == len(list((h.ROOT / "include").rglob("*.h")))


@h.case
def each_declared_function_is_exported():
    (library,) = prefix().rglob("libQoptCompiler.so")
    exported = h.call("llvm-nm", "--dynamic", "--defined-only", "--demangle", library)
    names = set()
    for header in (prefix() / "include").rglob("*.h"):
        if header.name != "Library.h":
            names.update(re.findall(r"^(?!static)(?:\w.*? )?(\w+)\(", header.read_text(), re.M))
    passes = (prefix() / "include/qopt/Transforms/Passes.h.inc").read_text()
    names.update(re.findall(r"\bcreate\w+Pass\b", passes))
    assert len(names) > 40
    missing = [name for name in names if not re.search(rf" qopt::(\w+::)?{name}[([]", exported)]
    assert not missing, missing
    assert "lld::elf::link" not in exported


@h.case
def numerics_need_no_mlir():
    h.call(*configure("-DNUMERICS_ONLY=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON"))
    commands = h.call("cmake", "--build", "build", "--verbose").replace(str(Path.cwd()), "")
    assert not re.search(r"llvm-\d+/(include|lib)|libMLIR|libLLVM", commands), commands
    assert h.call("build/numerics") == "code 15, half 3c00\n"


@h.case
def missing_mlir_is_named():
    command = configure("-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON")
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode != 0
    assert "qopt::Compiler needs MLIR" in process.stderr, process.stderr


@h.case
def the_man_page_has_each_flag():
    if not shutil.which("groff"):
        raise h.SkipError("there is no groff")
    source = h.call("zcat", prefix() / "share/man/man1/qopt.1.gz")
    Path("qopt.1").write_text(source)
    assert not h.call("groff", "-man", "-ww", "-z", "qopt.1")
    for command in COMMANDS:
        section = source.partition(f".SS qopt {command} ")[2].partition("\n.S")[0]
        flags = re.findall(r"^  ((?:-o,)?--[\w-]+)", h.qopt(command, "--help").stdout, re.M)
        assert flags
        for flag in flags:
            assert f".B {flag}" in section.replace("\\-", "-"), (command, flag)


@h.case
def bash_completes():
    def complete(line):
        script = """
            source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _qopt "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"
        """
        path = prefix() / "share/bash-completion/completions/qopt"
        return sorted(h.call("bash", "-c", script, path, *line.split(" ")).split())

    assert complete("qopt ") == sorted([*COMMANDS, "--help", "--version"])
    assert complete("qopt co") == ["compare", "compile"]
    assert complete("qopt run model.mlir --re") == ["--reference", "--resize"]
    assert complete("qopt import model.onnx --o") == ["--output", "--outputs"]
    assert complete("qopt quantize model.mlir --method m") == ["minmax", "moving_average", "mse"]
    assert complete("qopt run model.mlir --target arm") == ["arm-dotprod", "arm-i8mm"]
    assert complete("qopt quantize model.mlir --data ") == []
    assert complete("qopt model.mlir --qopt-con") == ["--qopt-convert"]


h.main()
