"""A small decoder as ONNX, in the spellings that exporters have, and the same in NumPy."""

from dataclasses import dataclass
from pathlib import Path

import harness as h
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CARRY = ("--carry", "present.*=past.*")
LOWEST = np.finfo(np.float32).min


class Builder:
    """`b.Add(x, 1.0)` adds a node. An operand that is no name becomes an initializer."""

    def __init__(self):
        self.graph = onnx.GraphProto(name="test")

    def input(self, name, shape, element=TensorProto.FLOAT):
        self.graph.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def output(self, name, value):
        self.Identity(value, outputs=[name])
        self.graph.output.append(onnx.ValueInfoProto(name=name))

    def constant(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        if not isinstance(value, TensorProto):
            array = np.asarray(value)
            value = numpy_helper.from_array(np.float32(array) if array.dtype == float else array)
        value.name = f"c{len(self.graph.initializer)}"
        self.graph.initializer.append(value)
        return value.name

    def __getattr__(self, operator):
        def add(*operands, outputs=None, name=None, **attributes):
            results = outputs or [f"v{len(self.graph.node)}"]
            inputs = [self.constant(each) for each in operands]
            self.graph.node.append(helper.make_node(operator, inputs, results, name, **attributes))
            return results[0]

        return add

    def save(self):
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        path = h.fresh_path(".onnx")
        path.write_bytes(helper.make_model(self.graph, opset_imports=opsets).SerializeToString())
        return path


@dataclass
class Decoder:
    """Its inputs are `ids` and the past. `style` spells the scale and the mask."""

    style: str = "scaled_factors"
    heads: int = 4
    groups: int = 2
    width: int = 16
    vocabulary: int = 96
    layers: int = 2
    input_name: str = "ids"

    def __post_init__(self):
        hidden, narrow = self.heads * self.width, self.groups * self.width
        self.table = h.normal(self.vocabulary, hidden) / 3
        self.weights = [
            [h.normal(hidden, size) / hidden**0.5 for size in (hidden, narrow, narrow, hidden)]
            for _ in range(self.layers)
        ]

    def draw_ids(self, *shape):
        return h.generator().integers(0, self.vocabulary, shape)

    def expected(self, ids):
        """The logits of whole sequences, in float64."""
        x = self.table[ids].astype(np.float64)
        for *factors, last in self.weights:
            q, k, v = ((x @ w).reshape(*ids.shape, -1, self.width).swapaxes(1, 2) for w in factors)
            k, v = (each.repeat(self.heads // self.groups, 1) for each in (k, v))
            powers = np.tril(np.exp(q @ k.swapaxes(2, 3) / self.width**0.5))
            mixed = powers / powers.sum(-1, keepdims=True) @ v
            x = x + mixed.swapaxes(1, 2).reshape(x.shape) @ last
        return x @ self.table.T

    def _attend(self, b, q, k, v, seen):
        k, scale = b.Transpose(k, perm=[0, 1, 3, 2]), self.width**-0.5
        if self.style == "scaled_factors":
            scores = b.MatMul(b.Mul(q, scale**0.5), b.Mul(k, scale**0.5))
            weights = b.Softmax(b.Add(scores, b.Where(seen, 0.0, -np.inf)))
            return b.MatMul(b.Where(b.IsNaN(weights), 0.0, weights), v)
        if self.style == "selected":
            scores = b.Where(seen, b.Div(b.MatMul(q, k), 1 / scale), LOWEST)
        else:
            scores = b.Add(b.Where(seen, 0.0, LOWEST), b.Mul(scale, b.MatMul(q, k)))
        if self.style == "unknown":
            scores = b.Min(scores, 1e9)
        return b.MatMul(b.Softmax(scores), v)

    def save(self):
        b = Builder()
        ids = b.input(self.input_name, ["batch", "tokens"], TensorProto.INT64)
        names = [[f"{layer}.{kind}" for kind in "kv"] for layer in range(self.layers)]
        for name in (name for group in names for name in group):
            b.input(f"past.{name}", ["batch", self.groups, "past", self.width])
        past = b.Gather(b.Shape("past.0.k"), 2)
        total = b.Add(past, b.Gather(b.Shape(ids), 1))
        seen = b.LessOrEqual(b.Range(0, total, 1), b.Unsqueeze(b.Range(past, total, 1), [1]))

        x, presents = b.Gather(self.table, ids), {}
        for layer, (*factors, last) in enumerate(self.weights):
            q, *new = (
                b.Transpose(
                    b.Reshape(b.MatMul(x, w, name=f"{layer}.{name}"), [0, 0, -1, self.width]),
                    perm=[0, 2, 1, 3],
                )
                for name, w in zip("qkv", factors, strict=True)
            )
            memory = []
            for name, rows in zip(names[layer], new, strict=True):
                presents[name] = b.Concat(f"past.{name}", rows, axis=2)
                spread = [1, 1, self.heads // self.groups, 1, 1]
                repeated = b.Expand(b.Unsqueeze(presents[name], [2]), spread)
                memory.append(b.Reshape(repeated, [0, self.heads, -1, self.width]))
            mixed = b.Transpose(self._attend(b, q, *memory, seen), perm=[0, 2, 1, 3])
            x = b.Add(x, b.MatMul(b.Reshape(mixed, [0, 0, -1]), last))
        b.output("logits", b.MatMul(x, self.table.T.copy()))
        for name, value in presents.items():
            b.output(f"present.{name}", value)
        return b.save()


def in_pieces(ids, cuts):
    """A folder of runs that take the sequences apart at `cuts`."""
    folder = Path(h.fresh_path(""))
    folder.mkdir()
    for number, piece in enumerate(np.split(ids, cuts, axis=1)):
        np.savez(folder / f"{number:03}.npz", ids=piece)
    return folder
