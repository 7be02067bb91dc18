# REQUIRES: install, dpkg-shlibdeps
# RUN: %python %s %t
# The Debian package has what it should, and depends on all that it loads.
import re
from pathlib import Path

import harness as h

FILES = """
    bin/qopt include/qopt/Pipelines.h include/qopt/Dialect/Ops.td include/qopt/Dialect/Ops.h.inc
    share/man/man1/qopt.1.gz share/bash-completion/completions/qopt share/doc/qopt/copyright
    share/doc/qopt/docs/start/tutorial.md share/doc/qopt/examples/embed/CMakeLists.txt
"""
LIBRARIES = "libQoptCompiler.so libQoptCodec.a QoptPlugin.so cmake/qopt/qoptConfig.cmake"


def packages_of(soname):
    return set(re.findall(r"^([^:]+):", h.call("dpkg-query", "--search", f"*/{soname}"), re.M))


@h.case
def contents_and_dependencies():
    h.call("cpack", "--config", h.BUILD / "CPackConfig.cmake", "-B", Path.cwd())
    (package,) = Path().glob("qopt_*.deb")
    h.call("dpkg-deb", "--extract", package, "root")
    usr = Path("root/usr")
    assert all((usr / name).is_file() for name in FILES.split())
    assert all(any((usr / "lib").rglob(name)) for name in LIBRARIES.split())

    field = h.call("dpkg-deb", "--field", package, "Depends")
    depends = {entry.split()[0] for entry in field.split(",")}
    assert not any(name.endswith("-dev") for name in depends), depends
    for binary in usr / "bin/qopt", *usr.rglob("*.so"):
        for soname in re.findall(r"NEEDED +(\S+)", h.call("llvm-objdump", "-p", binary)):
            assert soname.startswith("libQopt") or packages_of(soname) & depends, (soname, field)

    model, data = h.FASHION / "model.mlir", h.FASHION / "expected.npz"
    summary = h.call(usr / "bin/qopt", "quantize", model, "--data", data, "-o", "int8.mlir")
    assert "multiply-adds in int8: 100.0%" in summary


h.main()
