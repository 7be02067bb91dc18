"""Helpers for the lit tests that are written in Python.

    # RUN: %python %s %t
    import harness as h

    @h.case
    def relu_clips_negatives():
        y = h.run_exactly(MODEL_TEXT, np.float32([-1, 2]))
        h.assert_same(y, np.float32([0, 2]))

    h.main()

`main` runs each case in an empty folder of its own under `%t`, so cases use
relative paths. Names of cases after `%t` select them. A model is a path or MLIR
text; data is a path, an array, a list of arrays or a dictionary of named ones.
"""

import functools
import itertools
import os
import shutil
import subprocess
import sys
import traceback
import zlib
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("QOPT_BUILD_DIR", ROOT / "build"))
FASHION = ROOT / "examples" / "fashion"
ELEMENT_TYPES = {
    "float32": "f32",
    "int8": "i8",
    "uint8": "ui8",
    "int16": "i16",
    "uint16": "ui16",
    "int32": "i32",
    "int64": "i64",
    "bool": "i1",
}

_cases = []
_numbers = itertools.count()
_generator = np.random.default_rng(0)


class SkipError(Exception):
    """Ends a case that this machine cannot run; lit lists it with the reason."""


def case(function):
    _cases.append(function)
    return function


def main():
    global _generator
    folder, selected = Path(sys.argv[1]).resolve(), sys.argv[2:]
    cases = [each for each in _cases if not selected or each.__name__ in selected]
    assert cases, "no case to run"
    shutil.rmtree(folder, ignore_errors=True)
    failures = skips = 0
    for function in cases:
        name = function.__name__
        (folder / name).mkdir(parents=True)
        os.chdir(folder / name)
        seed = zlib.crc32(name.encode())
        _generator = np.random.default_rng(seed)
        try:
            function()
        except SkipError as reason:
            skips += 1
            print(f"skipped {name}: {reason}")
        except Exception:
            failures += 1
            print(f"FAILED {name}, seed {seed}, in {folder / name}\n{traceback.format_exc()}")
    # lit_format.py reads this line, and those of the skipped cases.
    if skips == len(cases):
        print("no case ran")
    sys.exit(1 if failures else 0)


def generator():
    """The random numbers of the running case, seeded by its name."""
    return _generator


def normal(*shape):
    return _generator.standard_normal(shape, dtype=np.float32)


def tensor(array):
    """The MLIR type of an array."""
    sizes = "".join(f"{size}x" for size in array.shape)
    return f"tensor<{sizes}{ELEMENT_TYPES[array.dtype.name]}>"


def dense(array):
    """An array as a typed MLIR attribute, exact to the bit."""
    return f'dense<"0x{array.tobytes().hex()}"> : {tensor(array)}'


def fresh_path(suffix):
    return Path(f"file{next(_numbers)}{suffix}")


def model_file(model):
    if not (isinstance(model, str) and "func.func" in model):
        return Path(model)
    path = fresh_path(".mlir")
    path.write_text(model)
    return path


def data_file(data):
    if isinstance(data, str | Path):
        return Path(data)
    path = fresh_path(".npz")
    if isinstance(data, dict):
        np.savez(path, **data)
    else:
        np.savez(path, *(data if isinstance(data, list | tuple) else [data]))
    return path


def qopt(*arguments, status=0, **options):
    """Runs qopt, checks its exit status, and returns the finished process."""
    command = ["qopt", *map(str, arguments)]
    options.setdefault("stdin", subprocess.DEVNULL)
    process = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    assert process.returncode == status, (
        f"{' '.join(command)}\nexited with {process.returncode}, not {status}:\n"
        f"{process.stderr[:4000]}"
    )
    return process


def call(*command, status=0, **options):
    """Runs any other program, checks its exit status, and returns all that it printed."""
    words = list(map(str, command))
    options.setdefault("input", b"")
    process = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    printed = process.stdout.decode(errors="replace")
    assert process.returncode == status, (
        f"{' '.join(words)}\nexited with {process.returncode}:\n{printed[-4000:]}"
    )
    return printed


def fails(*arguments, saying, status=1):
    """Checks that qopt fails, with a phrase or each of several on standard error."""
    process = qopt(*arguments, status=status)
    for phrase in [saying] if isinstance(saying, str) else saying:
        assert phrase in process.stderr, f"{phrase!r} is not in:\n{process.stderr[:4000]}"
    assert not process.stdout, f"a failure printed a result:\n{process.stdout[:4000]}"
    return process.stderr


def opt(model, *passes):
    """The text of a model after passes such as `--qopt-prepare`."""
    return qopt(model_file(model), *passes).stdout


def quantize(model, data, *flags, suffix=".mlir"):
    """The path of the quantized model."""
    output = fresh_path(suffix)
    qopt("quantize", model_file(model), "--data", data_file(data), "-o", output, *flags)
    return output


def run_named(model, data, *flags):
    """The outputs by name, in the model's order."""
    output = fresh_path(".npz")
    qopt("run", model_file(model), "--data", data_file(data), "-o", output, *flags)
    with np.load(output) as arrays:
        return dict(arrays)


def run(model, data, *flags):
    """The model's output, or a list of them if it has several."""
    outputs = list(run_named(model, data, *flags).values())
    return outputs[0] if len(outputs) == 1 else outputs


def run_exactly(model, data, *flags, targets=("host",)):
    """As `run`, and checks that each target gives the interpreter's bytes."""
    model, data = model_file(model), data_file(data)
    expected = run(model, data, "--reference", *flags)
    for target in targets:
        assert_same(run(model, data, "--target", target, *flags), expected, f"on {target}")
    return expected


@functools.cache
def all_targets():
    """Maps the name of each target to whether this CPU can run it."""
    model = model_file("func.func @f(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }")
    error = fails("bench", model, "--target", "none", saying="it has host, ")
    runs_here = {}
    for name in error.partition("it has host, ")[2].splitlines()[0].split(", "):
        command = ["qopt", "bench", model, "--runs", "1", "--target", name]
        process = subprocess.run(command, capture_output=True, text=True)
        runs_here[name] = process.returncode == 0
        if not runs_here[name]:
            assert "this CPU cannot run" in process.stderr, process.stderr
            print(f"skipped the target {name}, which this CPU cannot run")
    return runs_here


def native_targets():
    return [name for name, runs_here in all_targets().items() if runs_here]


def assert_same(found, expected, context=""):
    """Checks arrays, or lists of them, for one type, one shape and the same bytes."""
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, context)
        return
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), (
        f"found {found.dtype} {found.shape}, expected {expected.dtype} {expected.shape} {context}"
    )
    np.testing.assert_array_equal(found, expected, err_msg=context)
    assert found.tobytes() == expected.tobytes(), f"a zero's sign or a NaN's bits differ {context}"


def sqnr(found, expected):
    """The signal to noise ratio in decibels, and infinity for equal arrays."""
    assert found.shape == expected.shape, f"found {found.shape}, expected {expected.shape}"
    expected = expected.astype(np.float64)
    noise = np.sum((found - expected) ** 2)
    return np.inf if noise == 0 else 10 * np.log10(np.sum(expected**2) / noise)


def assert_sqnr(found, expected, decibels):
    ratio = sqnr(found, expected)
    assert ratio >= decibels, f"the SQNR is {ratio:.1f} dB, expected at least {decibels}"
