"""Builds small ONNX models, and shows what `qopt` makes of them.

A test is a script of functions under `@case`, whose output goes to FileCheck.
Its first argument is a scratch folder.
"""

import pathlib
import shutil
import subprocess
import sys

import numpy as np
import onnx
from onnx import helper, mapping, numpy_helper

FOLDER = pathlib.Path(sys.argv[1])
MODEL = FOLDER / "model.onnx"
# Short sums of values near 1 differ by a few roundings.
ROUNDINGS = {"rtol": 1e-5, "atol": 1e-5}


def case(function):
    """Runs a function at once on a new graph, under a label and in an empty folder."""
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    print(f"== {function.__name__}")
    function(Graph())


def qopt(*arguments, status=0):
    process = subprocess.run(["qopt", *map(str, arguments)], capture_output=True, text=True)
    assert process.returncode == status, f"status {process.returncode}: {process.stderr}"
    return process.stderr


def refuse_file():
    """Prints the error that importing the model's file must give."""
    print(qopt("import", MODEL, "-o", FOLDER / "model.mlir", status=1))


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


class Graph:
    """`graph.Add(x, 1.0)` adds a node, and returns the name of its output.

    An operand that is not a name becomes an initializer, of int64 or float32 if
    it is not from NumPy. `None` is an operand that is left out.
    """

    def __init__(self):
        self.opset = 17
        self.proto = onnx.GraphProto(name="test")
        self.functions = []

    def input(self, name, shape, dtype=np.float32):
        element = mapping.NP_TYPE_TO_TENSOR_TYPE[np.dtype(dtype)]
        self.proto.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def constant(self, value):
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"c{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def __getattr__(self, operator):
        def add_node(*operands, outputs=None, **attributes):
            names = [
                x if isinstance(x, str) else "" if x is None else self.constant(x) for x in operands
            ]
            results = outputs or [f"v{len(self.proto.node)}"]
            self.proto.node.append(helper.make_node(operator, names, results, **attributes))
            return results if outputs else results[0]

        return add_node

    def size(self, x, axis):
        """One size of `x`, in a list, as PyTorch's older exporter spells it."""
        return self.Unsqueeze(self.Gather(self.Shape(x), axis), [0])

    def save(self, *outputs):
        model = helper.make_model(
            self.proto,
            opset_imports=[helper.make_opsetid("", self.opset)],
            functions=self.functions,
        )
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
        MODEL.write_bytes(model.SerializeToString())

    def show(self, *outputs):
        """Prints the imported IR."""
        self.save(*outputs)
        qopt("import", MODEL, "-o", FOLDER / "model.mlir")
        print((FOLDER / "model.mlir").read_text())

    def refuse(self, *outputs):
        """Prints the error that importing must give."""
        self.save(*outputs)
        refuse_file()

    def expect(self, output, expected, tolerances=ROUNDINGS, **inputs):
        """Runs the model, interpreted and compiled, and compares with NumPy."""
        self.save(output)
        np.savez(FOLDER / "in.npz", **inputs)
        for flags in (["--reference"], []):
            qopt("run", MODEL, "--data", FOLDER / "in.npz", "-o", FOLDER / "out.npz", *flags)
            (found,) = np.load(FOLDER / "out.npz").values()
            assert (found.dtype, found.shape) == (expected.dtype, expected.shape), found
            if found.dtype == np.float32:
                np.testing.assert_allclose(found, expected, **tolerances)
            else:
                np.testing.assert_array_equal(found, expected)
