# RUN: %python %s %t
import json
import platform
import re
import shutil
from pathlib import Path

import harness as h
import libraries as lib
import numpy as np

TINY = h.ROOT / "test/Tools/Driver/Inputs/tiny.mlir"


def list_files():
    return sorted(map(str, Path().rglob("*")))


def tables(count, table):
    """A model that looks its input up in `count` equal tables, each of its own type."""
    lines = []
    for number in range(count):
        own = table.reshape(-1, 2**number)
        row = f"tensor<1x{2**number}xf32>"
        lines += [
            f"%t{number} = qopt.constant {h.dense(own)}",
            f"%y{number} = qopt.gather %t{number}, %i axis 0"
            f" : ({h.tensor(own)}, tensor<1xi64>) -> {row}",
        ]
    results = ", ".join(f"%y{number}" for number in range(count))
    types = ", ".join(f"tensor<1x{2**number}xf32>" for number in range(count))
    body = "\n".join(lines)
    return (
        f"func.func @main(%i: tensor<1xi64>) -> ({types}) {{\n{body}\nreturn {results} : {types}}}"
    )


@h.case
def run_and_bench_take_a_library():
    x = h.normal(5, 4, 4, 2)
    model = h.quantize(TINY, x)
    moved = lib.compile_model(model, "tiny").rename("moved")
    found = h.run_named(moved, x)
    assert list(found) == ["features"]
    h.assert_same(found["features"], h.run(model, x, "--reference"))
    timing = json.loads(h.qopt("bench", moved, "--json", "--runs", 2, "--threads", 3).stdout)
    assert (timing["threads"], timing["target"]) == (3, h.native_targets()[-1])
    assert timing["ready_ms"] > 0

    h.fails("bench", moved, "--profile", saying="--profile needs the model")
    h.fails("bench", moved, "--target", "arm-none", saying="chooses its own target")
    h.fails("bench", moved, "--data", h.data_file(x[..., :1]), saying="image")
    h.fails("export", moved, "-o", "x.onnx", saying="only run and bench")


@h.case
def needs_no_toolchain_and_only_libc():
    Path("tmp").mkdir()
    qopt = shutil.which("qopt")
    lib.call(qopt, "compile", TINY, "-o", "libmy-net.so", env={"PATH": "", "TMPDIR": "tmp"})
    assert list_files() == ["libmy-net.so", "my-net.h", "tmp"]
    headers = lib.call("llvm-readelf", "--dynamic", "--segments", "libmy-net.so")
    assert sorted(re.findall(r"NEEDED.*\[(.*)\]", headers)) == ["libc.so.6", "libm.so.6"]
    assert "TEXTREL" not in headers and "RWE" not in headers
    exported = lib.call("llvm-nm", "-DUj", "libmy-net.so").split()
    declared = re.findall(r"\bmy_net(_\w+)\(", Path("my-net.h").read_text())
    assert sorted(exported) == sorted(
        each + name for each in ("my_net", "qopt") for name in declared
    )

    first = Path("libmy-net.so").read_bytes()
    assert lib.compile_model(TINY, "my-net").read_bytes() == first


@h.case
def equal_weights_are_stored_once_and_not_padded():
    table = h.normal(2**19 + 2**10)
    targets = "generic," + h.native_targets()[-1]
    library = lib.compile_model(tables(2, table), "tables", "--target", targets)
    assert table.nbytes < library.stat().st_size < table.nbytes + 100_000
    h.assert_same(h.run(library, np.int64([3])), [table[None, 3:4], table[None, 6:8]])
    segments = lib.call("llvm-readelf", "--segments", library)
    size = re.search(r"LOAD +0x0+ 0x0+ 0x0+ (\w+) \w+ R +0x200000", segments)[1]
    assert int(size, 16) > table.nbytes, "the weights cannot be mapped on huge pages"


@h.case
def bad_requests_write_nothing():
    Path("libx.so").write_text("old")
    for flags, saying in [
        (["-o", "x.bin"], "libNAME.so"),
        (["-o", "lib.so"], "libNAME.so"),
        (["-o", "-"], "libNAME.so"),
        (["-o", "missing/libx.so"], "cannot write"),
        (["-o", "libx.so", "--target", "generic,z80"], "no target 'z80'"),
        (["-o", "libx.so", "--target", "x86-avx2,arm-i8mm"], "different architectures"),
    ]:
        h.fails("compile", TINY, *flags, saying=saying)
    Path("x.h").mkdir()
    h.fails("compile", TINY, "-o", "libx.so", saying=["x.h", "folder"])
    assert list_files() == ["libx.so", "x.h"]
    assert Path("libx.so").read_text() == "old"


@h.case
def bad_libraries_are_named():
    Path("cut.so").write_bytes(lib.compile_model(TINY, "tiny").read_bytes()[:5000])
    h.fails("bench", "cut.so", saying=["cut.so", "cut short"])
    Path("other.c").write_text("int other;\n")
    h.fails("bench", lib.build_c("other.c", "-shared"), saying="not a library that 'qopt compile'")
    foreign = "x86-avx2" if platform.machine() == "aarch64" else "arm-dotprod"
    h.fails("bench", lib.compile_model(TINY, "far", "--target", foreign), saying="and this CPU is")


h.main()
