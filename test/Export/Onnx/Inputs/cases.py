"""Reads the small models of `ops.mlir`, and runs models through `qopt`."""

import dataclasses
import pathlib
import re
import subprocess

import numpy as np

TYPES = {
    "f32": np.float32,
    "i8": np.int8,
    "ui8": np.uint8,
    "i32": np.int32,
    "i64": np.int64,
    "i1": np.bool_,
}
TENSOR = r"tensor<((?:[\d?]+x)*)(\w+)>"


@dataclasses.dataclass
class Case:
    name: str
    text: str
    inputs: list
    # How far an exported model may be off, since it rounds a bias or a sum.
    tolerance: float


def call(*command, stdin=None):
    process = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True)
    assert process.returncode == 0, f"{command}: {process.stderr}"
    return process.stdout


def run(model, inputs, folder, *options):
    np.savez(folder / "in.npz", *inputs)
    call("qopt", "run", model, "--data", folder / "in.npz", "-o", folder / "out.npz", *options)
    return list(np.load(folder / "out.npz").values())


def draw(generator, dims, element, sizes=()):
    shape = [next(sizes) if size == "?" else int(size) for size in dims.split("x")[:-1]]
    if element == "f32":
        return generator.standard_normal(shape).astype(np.float32)
    if element == "i1":
        return generator.random(shape) < 0.5
    # Wide integers are small enough to serve as indices.
    limit = 127 if element.endswith("8") else 3
    return generator.integers(-limit, limit, shape).astype(TYPES[element])


def literal(array):
    if array.dtype == np.bool_:
        return f"dense<{str(array.tolist()).lower()}>"
    return f'dense<"0x{array.tobytes().hex()}">'


def parse(text):
    generator = np.random.default_rng(0)
    header = dict(re.findall(r"^// (\w+): (.*)", text, re.MULTILINE))
    text = re.sub(
        rf"random : {TENSOR}",
        lambda match: literal(draw(generator, *match.groups())) + match[0].removeprefix("random"),
        text,
    )
    # The types of the results are written once, on the return.
    results = text.split("return ")[1].split(":", 1)[1].rsplit("}", 1)[0]
    text = text.replace("-> (...)", f"-> ({results})")
    sizes = map(int, header.get("sizes", "").split())
    arguments = re.findall(TENSOR, text.split("@main")[1].split("->")[0])
    inputs = [draw(generator, *argument, sizes) for argument in arguments]
    return Case(header["case"], text, inputs, float(header.get("tolerance", 0)))


def read_cases():
    text = pathlib.Path(__file__).with_name("ops.mlir").read_text()
    return [parse(part) for part in text.split("// -----")[1:]]


def compare(case, actual, expected, tolerance=0):
    assert len(actual) == len(expected)
    for number, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        label = f"{case.name}, result {number}"
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), (label, got.shape, got.dtype)
        if wanted.dtype == np.float32:
            np.testing.assert_allclose(got, wanted, 1e-5, 1e-5 + tolerance, err_msg=label)
        else:
            np.testing.assert_array_equal(got, wanted, label)
