"""Writes small qopt graphs, reads printed ones back, and evaluates them in NumPy."""

import itertools
import json
import math
import re
from dataclasses import dataclass

import harness as h
import numpy as np

SEPARATOR = "// -----\n"
OBSERVE = ["--qopt-annotate=method=minmax", "--qopt-insert-observers"]


def opt_each(texts, *passes):
    """Runs the passes on each module, all in one process."""
    path = h.model_file(SEPARATOR.join(texts))
    # The limit only turns a rewrite that never ends into a failure.
    done = h.qopt(path, "--split-input-file", *passes, timeout=120)
    modules = done.stdout.split(SEPARATOR)
    assert len(modules) == len(texts)
    return modules


def tensor(shape, element="f32"):
    return "tensor<" + "x".join([*map(str, shape), element]) + ">"


def array(numbers):
    return f"array<i64: {', '.join(map(str, numbers))}>"


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    element: str = "f32"

    @property
    def type(self):
        return tensor(self.shape, self.element)


class Graph:
    """A float function with seeded weights, and seeded data for its inputs."""

    def __init__(self):
        self.random = h.generator()
        self.inputs = []
        self.data = []
        self.lines = []

    def input(self, *shape, data=None):
        self.inputs.append(Value(f"%x{len(self.inputs)}", shape))
        self.data.append(np.float32(self.random.uniform(-2, 2, shape) if data is None else data))
        return self.inputs[-1]

    def emit(self, text, shape, name=None, element="f32"):
        """Adds an op. `text` ends where the type of the result goes."""
        value = Value(f"%v{len(self.lines)}", tuple(shape), element)
        name = name or value.name[1:]
        self.lines.append(f'{value.name} = qopt.{text} {value.type} loc("{name}")')
        return value

    def constant(self, values):
        values = np.asarray(values, "<f4")
        return self.emit(f'constant dense<"0x{values.tobytes().hex()}"> :', values.shape)

    def weight(self, *shape, spread=0.5):
        return self.constant(self.random.normal(0, spread, shape))

    def op(self, mnemonic, operands, shape, middle="", name=None, element="f32"):
        names = ", ".join(operand.name for operand in operands)
        types = ", ".join(operand.type for operand in operands)
        return self.emit(f"{mnemonic} {names} {middle} : ({types}) ->", shape, name, element)

    def apply(self, function, *operands, name=None):
        """An elementwise op. Numbers among the operands become constants."""
        operands = [each if isinstance(each, Value) else self.constant(each) for each in operands]
        shape = np.broadcast_shapes(*(operand.shape for operand in operands))
        element = "i1" if function.startswith("less") else "f32"
        return self.op(f"elementwise {function}", operands, shape, name=name, element=element)

    def conv(self, x, outputs=None, window=3, bias=True, name=None):
        """A convolution that is padded to keep its size."""
        rank, outputs = len(x.shape) - 2, outputs or x.shape[-1]
        spread = (window**rank * x.shape[-1]) ** -0.5
        operands = [x, self.weight(outputs, *[window] * rank, x.shape[-1], spread=2 * spread)]
        if bias:
            operands.append(self.weight(outputs))
        ones, padding = array([1] * rank), array([window // 2] * 2 * rank)
        attributes = f"{{strides = {ones}, dilations = {ones}, padding = {padding}}}"
        return self.op("conv", operands, (*x.shape[:-1], outputs), attributes, name)

    def linear(self, x, outputs=None, bias=True, name=None):
        outputs = outputs or x.shape[-1]
        operands = [x, self.weight(x.shape[-1], outputs, spread=2 * x.shape[-1] ** -0.5)]
        if bias:
            operands.append(self.weight(outputs))
        return self.op("matmul", operands, (*x.shape[:-1], outputs), name=name)

    def pool(self, combiner, x, name=None):
        """A 2x2 pool with a stride of 2."""
        two = array([2, 2])
        attributes = (
            f"{{window = {two}, strides = {two}, "
            f"dilations = {array([1, 1])}, padding = {array([0] * 4)}}}"
        )
        batch, height, width, channels = x.shape
        shape = (batch, height // 2, width // 2, channels)
        return self.op(f"pool {combiner}", [x], shape, attributes, name)

    def reduce(self, combiner, x, axes, name=None):
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        return self.op(f"reduce {combiner}", [x], shape, f"over {list(axes)}", name)

    def concat(self, values, name=None):
        """Joins along the last axis."""
        *leading, _ = values[0].shape
        shape = (*leading, sum(value.shape[-1] for value in values))
        return self.op("concat", values, shape, f"axis {len(leading)}", name)

    def reshape(self, x, *shape, name=None):
        return self.emit(f"reshape {x.name} to {list(shape)} : {x.type} to", shape, name)

    def transpose(self, x, *permutation, name=None):
        shape = [x.shape[axis] for axis in permutation]
        return self.emit(f"transpose {x.name} {list(permutation)} : {x.type} to", shape, name)

    def softmax(self, x, name=None):
        return self.emit(f"softmax {x.name} :", x.shape, name)

    def text(self, *results):
        arguments = ", ".join(f"{value.name}: {value.type}" for value in self.inputs)
        types = ", ".join(value.type for value in results)
        body = [*self.lines, f"return {', '.join(value.name for value in results)} : {types}"]
        return f"func.func @main({arguments}) -> ({types}) {{\n  " + "\n  ".join(body) + "\n}\n"


@dataclass
class Op:
    """One op of a printed function. `text` includes its epilogue."""

    result: str
    mnemonic: str
    operands: list
    text: str

    def find(self, pattern, default=None):
        found = re.search(pattern, self.text)
        return found[1] if found else default

    def numbers(self, attribute):
        return json.loads("[" + self.find(attribute + r" = array<i64: (.*?)>") + "]")

    @property
    def name(self):
        return self.find(r'qopt\.name = "(.*?)"')

    @property
    def type(self):
        return self.text[self.text.rindex("tensor<") :].strip()

    @property
    def shape(self):
        return tuple(map(int, re.match(r"tensor<((?:\d+x)*)", self.type)[1].split("x")[:-1]))


def parse(module):
    """The ops of a module's only function, and the values that it returns."""
    for alias, meaning in re.findall(r"^(!\w+) = (.*)", module, re.MULTILINE):
        module = module.replace(alias + ">", meaning + ">")
    body, returned = re.split(r"\n    return ", module)
    ops = []
    for text in re.split(r"\n    (?=%)", body)[1:]:
        result, mnemonic, rest = re.match(r"(%\w+) = (?:qopt\.)?([\w.]+)(.*)", text).groups()
        ops.append(Op(result, mnemonic, re.findall(r"%\w+", rest), text))
    return ops, re.findall(r"%\w+", returned)


def kernels(module):
    """The mnemonics of the ops that do work at run time."""
    return [op.mnemonic for op in parse(module)[0] if op.mnemonic != "constant"]


def observers(module):
    """Maps each observer to its spec, followed by its range if it has one."""
    return dict(re.findall(r"qopt\.observer @(\w+) (.*)", module))


def ranges(module):
    """The first channel's range, for each observer that has one."""
    found = re.findall(r"range \[([^],]*).*?\] to \[([^],]*)", module)
    return [(_parse_float(low), _parse_float(high)) for low, high in found]


def _parse_float(text):
    if text.startswith("0x"):
        return float(np.uint32(int(text, 16)).view(np.float32))
    return float(text)


def quantization(type_text):
    """The lowest and highest code, scales and zero points of a type, shaped to broadcast."""
    shape, storage, low, high, axis, params = re.match(
        r"tensor<(.*?)!quant.uniform<(\w+)(?:<(-?\d+):(\d+)>)?:f32(?::(\d+))?, \{?(.*?)\}?>",
        type_text,
    ).groups()
    limits = np.iinfo({"u8": np.uint8, "i8": np.int8, "i32": np.int32}[storage])
    pairs = [[*pair.split(":"), "0"][:2] for pair in params.split(",")]
    scales, zero_points = np.array(pairs, float).T
    trailing = [1] * (shape.count("x") - 1 - int(axis)) if axis else []
    return (
        int(low or limits.min),
        int(high or limits.max),
        np.float32(scales).reshape(-1, *trailing),
        zero_points.reshape(-1, *trailing),
    )


def read_constant(op):
    contents, element = re.search(r"dense<(.*?)> : tensor<(?:\d+x)*(\w+)>", op.text).groups()
    dtype = {"f32": "<f4", "i8": "i1", "i32": "<i4", "i64": "<i8"}[element]
    if contents.startswith('"'):
        values = np.frombuffer(bytes.fromhex(contents[3:-1]), dtype)
    else:
        values = np.array(list(map(_parse_float, re.findall(r"[^][, ]+", contents)))).astype(dtype)
    if "uniform<u8" in op.type:
        values = values.view(np.uint8)
    return np.resize(values, op.shape)


def _windows(op, x, window):
    """Yields each offset in the window, with the elements of `x` that it meets."""
    padding, rank = op.numbers("padding"), len(window)
    x = np.pad(x, [(0, 0), *zip(padding[:rank], padding[rank:], strict=True), (0, 0)])
    for offset in itertools.product(*map(range, window)):
        axes = zip(offset, op.numbers("strides"), op.shape[1:-1], strict=True)
        yield offset, x[:, *(slice(at, at + step * size, step) for at, step, size in axes)]


FUNCTIONS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "neg": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "tanh": np.tanh,
    "less": np.less,
    "select": np.where,
    "clamp": np.clip,
    "erf": np.vectorize(math.erf),
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "fma": lambda x, a, b: x * a + b,
    "batch_norm": lambda x, a, b: x * a + b,
}


def _evaluate_op(op, operands, operand_type):
    x = operands[0] if operands else None
    word = op.find(r"= qopt\.\w+ (\w+)")
    match op.mnemonic:
        case "constant":
            return read_constant(op)
        case "quantize":
            low, high, scales, zero_points = quantization(op.type)
            return np.clip(np.rint(np.float32(x) * (1 / scales)) + zero_points, low, high)
        case "dequantize":
            _, _, scales, zero_points = quantization(operand_type)
            return (x - zero_points) * scales
        case "elementwise":
            return FUNCTIONS[word](*operands)
        case "matmul":
            return x @ operands[1] + sum(operands[2:])
        case "conv":
            weight = operands[1]
            taps = _windows(op, x, weight.shape[1:-1])
            return sum(seen @ weight[:, *offset].T for offset, seen in taps) + sum(operands[2:])
        case "pool":
            return getattr(np, word)([seen for _, seen in _windows(op, x, op.numbers("window"))], 0)
        case "reduce":
            return getattr(np, word)(x, tuple(json.loads(op.find(r"(\[.*?\])"))), keepdims=True)
        case "concat":
            return np.concatenate(operands, int(op.find(r"axis (\d+)")))
        case "reshape":
            return x.reshape(op.shape)
        case "transpose":
            return x.transpose(json.loads(op.find(r"(\[.*?\])")))
        case "softmax":
            return np.exp(x) / np.exp(x).sum(-1, keepdims=True)
    raise NotImplementedError(op.text)


def evaluate(module, inputs):
    """Evaluates a printed float or Q/DQ module op by op.

    Gives each result with the step between its codes, which is 0 for a float.
    """
    values = {f"%arg{number}": np.float64(data) for number, data in enumerate(inputs)}
    types, steps = {}, {}
    ops, returned = parse(module)
    for op in ops:
        operand_type = types.get(op.operands[0]) if op.operands else None
        values[op.result] = _evaluate_op(op, [values[each] for each in op.operands], operand_type)
        types[op.result] = op.type
        if op.mnemonic == "dequantize":
            steps[op.result] = quantization(operand_type)[2].max()
    return [(values[result], steps.get(result, 0)) for result in returned]


def quantize(model, data, *flags):
    """The text of the model, quantized by min/max."""
    return h.opt(h.quantize(model, data, "--method", "minmax", "--threads", 1, *flags))


def check_literally(quantized, data, labels):
    """Runs a Q/DQ module, and checks its results against the interpreter's and NumPy's."""
    outputs = h.run_exactly(quantized, data, "--threads", 1)
    outputs = outputs if isinstance(outputs, list) else [outputs]
    literal = evaluate(quantized, data)
    for label, found, (expected, step) in zip(labels, outputs, literal, strict=True):
        error = np.abs(found - expected)
        # Fusion rounds differently, which moves a value that is near a tie by one code.
        slack = 1e-5 * np.abs(expected).max()
        assert error.max() <= step + slack, f"{label}: off by {error.max()}, with a step of {step}"
        assert np.mean(error > slack) < 0.1, f"{label}: too many codes differ"
        assert np.unique(found).size > 2, f"{label}: the result is too flat to show anything"
    return outputs


def explain(model, *flags):
    """The rows of `qopt explain`, by name."""
    rows = json.loads(h.qopt("explain", h.model_file(model), *flags, "--json").stdout)["ops"]
    return {row["name"]: row for row in rows}


def recipe(text):
    """The path of a recipe that holds `text` after its version."""
    path = h.fresh_path(".yaml")
    path.write_text(f"version: 1\n{text}\n")
    return path
