"""Writes a model as MLIR text beside the values that NumPy expects of it.

Each op is given its expected result, which also supplies its type, so a test
states the model and its answer in one place.
"""

import itertools
from dataclasses import dataclass

import harness as h
import numpy as np


@dataclass
class Value:
    name: str
    type: str
    array: np.ndarray


def code_type(storage, scale, zero_point=0, axis=None):
    """A quantized element type; with an axis, the scale is a list."""
    pairs = [f"{float(s):.17e}:{z}" for s, z in np.broadcast(np.float32(scale), zero_point)]
    if axis is None:
        return f"!quant.uniform<{storage}:f32, {pairs[0]}>"
    return f"!quant.uniform<{storage}:f32:{axis}, {{{', '.join(pairs)}}}>"


CODE_TYPES = {"u8": np.uint8, "i8": np.int8, "u16": np.uint16, "i16": np.int16}


def along(values, axis, rank):
    """Shapes one value, or one for each index of an axis, to broadcast."""
    return np.reshape(values, [-1 if each == axis else 1 for each in range(rank)])


def windows(x, window, strides, dilations, padding, fill=0):
    """The padded windows of a channels-last array: [batch, spatial..., channels, window...]."""
    rank = len(window)
    amounts = [(0, 0), *zip(padding[:rank], padding[rank:], strict=True), (0, 0)]
    spans = [(size - 1) * step + 1 for size, step in zip(window, dilations, strict=True)]
    padded = np.pad(x.astype(np.float64), amounts, constant_values=fill)
    view = np.lib.stride_tricks.sliding_window_view(padded, spans, tuple(range(1, rank + 1)))
    return view[tuple(slice(None, None, step) for step in (1, *strides, 1, *dilations))]


def convolve(x, weight, strides, dilations, padding, groups=1):
    """What `qopt.conv` computes without its bias, in float64."""
    rank = len(strides)
    taps = np.split(windows(x, weight.shape[1:-1], strides, dilations, padding), groups, rank + 1)
    filters = np.split(np.moveaxis(weight, (0, -1), (-1, 0)), groups, -1)
    parts = [np.tensordot(*pair, rank + 1) for pair in zip(taps, filters, strict=True)]
    return np.concatenate(parts, -1)


def arrays(**attributes):
    """Lists of integers, as the entries of an attribute dictionary."""
    return ", ".join(
        f"{name} = array<i64: {', '.join(map(str, values))}>" for name, values in attributes.items()
    )


class Graph:
    def __init__(self):
        self.inputs, self.lines = [], []
        self._numbers = itertools.count()

    def _value(self, array, element=None):
        array = np.asarray(array)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        sizes = "".join(f"{size}x" for size in array.shape)
        type = f"tensor<{sizes}{element}>" if element else h.tensor(array)
        return Value(f"%v{next(self._numbers)}", type, array)

    def input(self, array):
        self.inputs.append(self._value(array))
        return self.inputs[-1]

    def constant(self, array):
        value = self._value(array)
        self.lines.append(f"{value.name} = qopt.constant {h.dense(value.array)}")
        return value

    def op(self, name, operands, expected, suffix=""):
        """An op that is written with a function type."""
        value = self._value(expected)
        names = ", ".join(operand.name for operand in operands)
        types = ", ".join(operand.type for operand in operands)
        self.lines.append(f"{value.name} = {name} {names} {suffix} : ({types}) -> {value.type}")
        return value

    def cast(self, name, x, expected, suffix="", element=None):
        """An op that is written with `type to type`."""
        value = self._value(expected, element)
        self.lines.append(f"{value.name} = {name} {x.name} {suffix} : {x.type} to {value.type}")
        return value

    def elementwise(self, function, *operands):
        formulas = {
            "add": np.add,
            "sub": np.subtract,
            "mul": np.multiply,
            "div": np.divide,
            "pow": np.power,
            "exp": np.exp,
            "sqrt": np.sqrt,
            "tanh": np.tanh,
            "clamp": np.clip,
            "relu": lambda x: np.maximum(x, np.float32(0)),
            "batch_norm": lambda x, scale, shift: x * scale + shift,
        }
        operands = [x if isinstance(x, Value) else self.constant(np.float32(x)) for x in operands]
        expected = formulas[function](*(operand.array for operand in operands))
        return self.op(f"qopt.elementwise {function}", operands, expected)

    def conv(self, x, weight, bias=None, strides=(1, 1), dilations=(1, 1), padding=(0,) * 4):
        groups = x.array.shape[-1] // weight.array.shape[-1]
        expected = convolve(x.array, weight.array, strides, dilations, padding, groups)
        window = arrays(strides=strides, dilations=dilations, padding=padding)
        suffix = f"{{{window}, groups = {groups}}}"
        return self._contract("qopt.conv", x, weight, bias, expected, suffix)

    def matmul(self, x, weight, bias=None):
        expected = x.array.astype(np.float64) @ weight.array
        return self._contract("qopt.matmul", x, weight, bias, expected, "")

    def _contract(self, name, x, weight, bias, expected, suffix):
        if bias:
            return self.op(name, [x, weight, bias], expected + bias.array, suffix)
        return self.op(name, [x, weight], expected, suffix)

    def pool(self, combiner, x, window, strides=(1, 1), dilations=(1, 1), padding=(0,) * 4):
        taps = windows(x.array, window, strides, dilations, padding, np.nan)
        expected = getattr(np, f"nan{combiner}")(taps, (-2, -1))
        suffix = arrays(window=window, strides=strides, dilations=dilations, padding=padding)
        return self.op(f"qopt.pool {combiner}", [x], expected, f"{{{suffix}}}")

    def reduce(self, combiner, x, *axes):
        expected = getattr(np, combiner)(x.array, axes, keepdims=True)
        return self.op(f"qopt.reduce {combiner}", [x], expected, f"over {list(axes)}")

    def concat(self, axis, *parts):
        expected = np.concatenate([part.array for part in parts], axis)
        return self.op("qopt.concat", parts, expected, f"axis {axis}")

    def reshape(self, x, *shape):
        return self.cast("qopt.reshape", x, x.array.reshape(shape), f"to {list(shape)}")

    def transpose(self, x, *axes):
        return self.cast("qopt.transpose", x, x.array.transpose(axes), str(list(axes)))

    def pad(self, x, before, after, fill=0.0):
        expected = np.pad(x.array, list(zip(before, after, strict=True)), constant_values=fill)
        return self.cast("qopt.pad", x, expected, f"{[*before, *after]} {{value = {fill:.17e}}}")

    def quantize(self, x, scale, zero_point=0, storage="u8"):
        limits = np.iinfo(CODE_TYPES[storage])
        steps = np.rint(x.array * (np.float32(1) / np.float32(scale)))
        codes = np.clip(steps + zero_point, limits.min, limits.max).astype(limits.dtype)
        return self.cast("qopt.quantize", x, codes, element=code_type(storage, scale, zero_point))

    def round_trip(self, x, scale, zero_point=0, storage="u8"):
        """A quantize and its dequantize."""
        codes = self.quantize(x, scale, zero_point, storage)
        steps = codes.array.astype(np.float32) - zero_point
        return self.cast("qopt.dequantize", codes, steps * np.float32(scale))

    def dequantize(self, integers, scale, zero_point=0, axis=None):
        """The floats that a value of 8-bit or 16-bit integers stands for."""
        storage = next(name for name, type in CODE_TYPES.items() if type == integers.array.dtype)
        rank = integers.array.ndim
        element = code_type(storage, scale, zero_point, axis)
        codes = self.cast("qopt.bitcast", integers, integers.array, element=element)
        steps = integers.array.astype(np.float32) - along(np.float32(zero_point), axis, rank)
        return self.cast("qopt.dequantize", codes, steps * along(np.float32(scale), axis, rank))

    def data(self):
        return [value.array for value in self.inputs]

    def text(self, *results):
        arguments = ", ".join(f"{value.name}: {value.type}" for value in self.inputs)
        types = ", ".join(value.type for value in results)
        lines = [*self.lines, f"return {', '.join(value.name for value in results)} : {types}"]
        return f"func.func @main({arguments}) -> ({types}) {{\n  " + "\n  ".join(lines) + "\n}\n"

    def run(self, *results, targets=("host",)):
        """The results from compiled code, which must equal the interpreter's."""
        return h.run_exactly(self.text(*results), self.data(), targets=targets)

    def check(self, *results, tolerance=1e-5):
        """Compares each result with NumPy's, to a share of its largest magnitude.

        The default allows for about a hundred float32 roundings.
        """
        found = self.run(*results)
        for number, array in enumerate(found if len(results) > 1 else [found]):
            expected, context = results[number].array, f"in result {number}"
            if expected.dtype != np.float32:
                h.assert_same(array, expected, context)
                continue
            assert array.shape == expected.shape, context
            largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
            np.testing.assert_allclose(array, expected, 0, tolerance * largest, err_msg=context)
