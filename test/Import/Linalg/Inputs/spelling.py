"""Writes Linalg as text, beside the arrays that NumPy expects of it."""

import itertools
import re
from dataclasses import dataclass

import harness as h
import numpy as np

ELEMENTS = h.ELEMENT_TYPES | {"float64": "f64"}


@dataclass
class Value:
    name: str
    array: np.ndarray
    symbolic: bool = False  # Whether the type hides the size of axis 0.

    @property
    def element(self):
        return ELEMENTS[self.array.dtype.name]

    @property
    def type(self):
        sizes = [f"{size}x" for size in self.array.shape]
        return f"tensor<{''.join(['?x', *sizes[1:]] if self.symbolic else sizes)}{self.element}>"

    def __str__(self):
        return self.name


def typed(*values):
    return f"{', '.join(v.name for v in values)} : {', '.join(v.type for v in values)}"


def assert_close(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), found
    np.testing.assert_allclose(np.float64(found), np.float64(expected), rtol=1e-4, atol=1e-5)


def prepared_ops(model):
    """The kinds of the ops that preparation leaves, but for constants."""
    found = re.findall(r"= qopt\.(?:elementwise )?(\w+)", h.opt(model, "--qopt-prepare"))
    return [kind for kind in found if kind != "constant"]


def windows(x, window, strides, dilations=(1, 1)):
    """The windows over the last two axes: [..., rows, columns, window...]."""
    spans = [(size - 1) * step + 1 for size, step in zip(window, dilations, strict=True)]
    view = np.lib.stride_tricks.sliding_window_view(x, spans, (-2, -1))
    return view[(..., *(slice(None, None, step) for step in (*strides, *dilations)))]


class Model:
    """With a `batch`, each tensor that has that many rows has a symbolic number of them."""

    def __init__(self, batch=None):
        self.inputs, self.lines, self.batch = [], [], batch
        self._numbers = itertools.count()

    def value(self, array):
        array = np.asarray(array)
        return Value(f"%v{next(self._numbers)}", array, array.shape[:1] == (self.batch,))

    def input(self, array):
        value = self.value(array)
        if value.symbolic and not self.inputs:
            self.lines.append("%first = arith.constant 0 : index")
            self.lines.append(f"%batch = tensor.dim {value}, %first : {value.type}")
        self.inputs.append(value)
        return value

    def op(self, text, expected):
        """`$` in the text stands for the type of the result."""
        value = self.value(expected)
        self.lines.append(f"{value} = {text.replace('$', value.type)}")
        return value

    def constant(self, array):
        return self.op(f'arith.constant dense<"0x{array.tobytes().hex()}"> : $', array)

    def scalar(self, number, element="f32"):
        if element == "f32":
            number = f"0x{np.float32(number).view(np.uint32):08X}"
        return self.op(f"arith.constant {number} : {element}", 0)

    def empty(self, like):
        return self.op(f"tensor.empty({'%batch' * self.value(like).symbolic}) : $", like)

    def fill(self, number, like):
        outs = self.empty(like)
        scalar = f"{self.scalar(number, outs.element)} : {outs.element}"
        text = f"linalg.fill ins({scalar}) outs({typed(outs)}) -> $"
        return self.op(text, np.full_like(like, number))

    def pad(self, x, amounts, number=0.0):
        low, high = map(list, zip(*amounts, strict=True))
        indices = ", ".join(f"%i{axis}: index" for axis in range(x.array.ndim))
        body = f"{{ ^bb0({indices}): tensor.yield {self.scalar(number)} : f32 }}"
        text = f"tensor.pad {x} low{low} high{high} {body} : {x.type} to $"
        return self.op(text, np.pad(x.array, amounts, constant_values=number))

    def expand(self, x, groups, shape):
        result = x.array.reshape(shape)
        sizes = ", ".join(map(str, ["%batch", *shape[1:]] if x.symbolic else shape))
        text = f"tensor.expand_shape {x} {groups} output_shape [{sizes}] : {x.type} into $"
        return self.op(text, result)

    def collapse(self, x, groups):
        shape = [np.prod([x.array.shape[axis] for axis in group]) for group in groups]
        text = f"tensor.collapse_shape {x} {groups} : {x.type} into $"
        return self.op(text, x.array.reshape(shape))

    def named(self, name, ins, outs, expected, strides=None, dilations=(1, 1)):
        if strides:
            name += (
                f" {{strides = dense<{list(strides)}> : vector<2xi64>,"
                f" dilations = dense<{list(dilations)}> : vector<2xi64>}}"
            )
        return self.op(f"linalg.{name} ins({typed(*ins)}) outs({typed(outs)}) -> $", expected)

    def generic(self, maps, ins, body, expected, outs=None):
        """`maps` is as for einsum, with spaces between axes: "a b, b 0 -> a".

        The body reads %x0, %x1... and %out0..., and sets %r0... Several results come as a list.
        """
        expected = expected if isinstance(expected, list) else [expected]
        outs = outs or [self.empty(each) for each in expected]
        sources, targets = maps.split("->")
        loops = sorted(set(re.findall("[a-z]", maps)))
        terms = (sources.split(",") if ins else []) + targets.split(",")
        affine = [f"affine_map<({', '.join(loops)}) -> ({', '.join(t.split())})>" for t in terms]
        kinds = ['"parallel"' if loop in targets else '"reduction"' for loop in loops]
        arguments = [f"%x{i}: {x.element}" for i, x in enumerate(ins)]
        arguments += [f"%out{i}: {x.element}" for i, x in enumerate(outs)]
        yielded = ", ".join(f"%r{i}" for i in range(len(outs))) if body else "%x0"
        results = [self.value(each) for each in expected]
        self.lines.append(
            f"{', '.join(map(str, results))} = linalg.generic"
            f" {{indexing_maps = [{', '.join(affine)}], iterator_types = [{', '.join(kinds)}]}}"
            f" {f'ins({typed(*ins)})' if ins else ''} outs({typed(*outs)}) {{\n"
            f"^bb0({', '.join(arguments)}):\n{body}\n"
            f"linalg.yield {yielded} : {', '.join(x.element for x in outs)}\n"
            f"}} -> ({', '.join(x.type for x in results)})"
        )
        return results if len(results) > 1 else results[0]

    def map(self, body, expected, *ins):
        """An elementwise generic that broadcasts as torch-mlir does, with a constant 0."""
        loops = "abcdef"[: expected.ndim]

        def term(x):
            axes = zip(x.array.shape, loops[len(loops) - x.array.ndim :], strict=True)
            return " ".join("0" if size == 1 else loop for size, loop in axes)

        return self.generic(f"{','.join(map(term, ins))} -> {' '.join(loops)}", ins, body, expected)

    def arith(self, name, x, y):
        formula = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide}
        body = f"%r0 = arith.{name} %x0, %x1 : {x.element}"
        return self.map(body, formula[name](x.array, y.array), x, y)

    def relu(self, x):
        zero = self.scalar(0)
        body = f"""%c = arith.cmpf ugt, %x0, {zero} : f32
                   %r0 = arith.select %c, %x0, {zero} : f32"""
        return self.map(body, np.maximum(x.array, 0), x)

    def text(self, *results):
        arguments = ", ".join(typed(x) for x in self.inputs)
        header = f"func.func @main({arguments}) -> ({', '.join(x.type for x in results)}) {{"
        return "\n".join([header, *self.lines, f"return {typed(*results)}", "}"])

    def check(self, *results, ops=None):
        """Checks the numbers, and what the ops have become apart from changes of layout."""
        text = self.text(*results)
        found = h.run_named(text, [x.array for x in self.inputs], "--reference")
        for array, result in zip(found.values(), results, strict=True):
            assert_close(array, result.array)
        if ops is not None:
            kinds = [kind for kind in prepared_ops(text) if kind not in ("transpose", "reshape")]
            assert kinds == ops.split(), kinds

    def refuses(self, result, name):
        arguments = ["compile", h.model_file(self.text(result)), "-o", "librefused.so"]
        h.fails(*arguments, saying=f"unsupported op '{name}'")
