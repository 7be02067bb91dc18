"""Helpers for the tests of compiled libraries."""

import functools
import os
import platform
import shutil
from pathlib import Path

import harness as h
import numpy as np

# A library whose threads deadlock must fail its test, not hang it.
call = functools.partial(h.call, timeout=120)


def compile_model(model, name, *flags):
    """The path of the library."""
    path = Path(f"lib{name}.so")
    h.qopt("compile", h.model_file(model), "-o", path, *flags)
    return path


def build_c(source, *flags):
    """Builds a program with the headers and libraries of this folder."""
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    call("clang", *strict, "-I.", "-L.", "-Wl,-rpath,$ORIGIN", source, *flags, "-o", "program")
    return Path("program").resolve()


def _run(emulator, architecture, library, x, status):
    runner = Path(os.environ["QOPT_LIBRARY_RUNNERS"], f"run-library-{architecture}")
    if not runner.exists() or (emulator and not shutil.which(emulator[0])):
        raise h.SkipError(f"qemu or the C library for {architecture} is missing")
    Path("in").write_bytes(pack(x))
    Path("out").write_bytes(b"")
    printed = call(*emulator, runner, f"./{library}", "in", "out", status=status)
    return printed.splitlines()[-1], Path("out").read_bytes()


def run_here(library, x):
    """The packed output for one input, which must be the same on 1 to 4 threads."""
    return _run([], platform.machine(), library, x, 0)[1]


def run_on(architecture, cpu, library, x, status=0):
    """As `run_here`, under qemu. Gives the target or the error, and the output."""
    root = [] if architecture == platform.machine() else ["-L", f"/usr/{architecture}-linux-gnu"]
    return _run([f"qemu-{architecture}", *root, "-cpu", cpu], architecture, library, x, status)


def pack(array):
    """An array as run-library reads and writes it."""
    return np.int64(array.shape).tobytes() + array.tobytes()
