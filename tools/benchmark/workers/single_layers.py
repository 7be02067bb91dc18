"""Writes a model of one layer with seeded weights, its samples, and ONNX Runtime's int8 forms."""

import argparse
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime import quantization

RANDOM = np.random.default_rng(0)
Shapes = dict[str, Sequence[int]]
# The nodes, the shapes of the inputs, and the weights.
Layer = tuple[list[onnx.NodeProto], Shapes, dict[str, NDArray[Any]]]


def normal(*shape: int, spread: float = 1) -> NDArray[np.float32]:
    return RANDOM.standard_normal(shape, np.float32) * np.float32(spread)


def recurrent(operator: str, steps: int, size: int = 256) -> Layer:
    gates, states = (4, ["h", "c"]) if operator == "LSTM" else (3, ["h"])
    # PyTorch's GRU has this form.
    form = {"linear_before_reset": 1} if operator == "GRU" else {}
    outputs = ["y", *(f"last_{state}" for state in states)]
    node = helper.make_node(operator, [*"xwrb", "", *states], outputs, hidden_size=size)
    node.attribute.extend(helper.make_attribute(*each) for each in form.items())
    weights = {name: normal(1, gates * size, size, spread=size**-0.5) for name in "wr"}
    weights["b"] = normal(1, 2 * gates * size, spread=0.1)
    shapes: Shapes = {"x": (steps, 1, size)}
    return [node], shapes | dict.fromkeys(states, (1, 1, size)), weights


def convolution(x: Sequence[int], w: Sequence[int], operator: str = "Conv", **more: Any) -> Layer:
    node = helper.make_node(operator, [*"xw"], ["y"], **more)
    return [node], {"x": x}, {"w": normal(*w, spread=math.prod(w[1:]) ** -0.5)}


def pool(operator: str, x: Sequence[int], size: int) -> Layer:
    node = helper.make_node(operator, ["x"], ["y"], kernel_shape=[size] * 2, pads=[size // 2] * 4)
    return [node], {"x": x}, {}


def attention(tokens: int, heads: int = 4, width: int = 64) -> Layer:
    node = helper.make_node
    nodes = [
        node("Transpose", ["k"], ["t"], perm=[0, 1, 3, 2]),
        node("MatMul", [*"qt"], ["s"]),
        node("Mul", ["s", "scale"], ["m"]),
        node("Softmax", ["m"], ["p"]),
        node("MatMul", [*"pv"], ["y"]),
    ]
    shapes: Shapes = dict.fromkeys("qkv", (1, heads, tokens, width))
    return nodes, shapes, {"scale": np.array(width**-0.5, np.float32)}


transposed = partial(convolution, operator="ConvTranspose")
LAYERS: dict[str, Callable[[], Layer]] = {
    "lstm-100": lambda: recurrent("LSTM", 100),
    "lstm-1": lambda: recurrent("LSTM", 1),
    "gru-100": lambda: recurrent("GRU", 100),
    "gru-1": lambda: recurrent("GRU", 1),
    "stft": lambda: convolution((1, 1, 160000), (1026, 1, 1024), strides=[256]),
    "inverse-stft": lambda: transposed((1, 1026, 600), (1026, 1, 1024), strides=[256]),
    "upsample-1d": lambda: transposed((1, 256, 400), (256, 128, 16), strides=[8], pads=[4, 4]),
    "upsample-2d": lambda: transposed((1, 64, 96, 96), (64, 32, 4, 4), strides=[2, 2]),
    "dilated-1d": lambda: convolution((1, 64, 20000), (64, 64, 7), dilations=[9]),
    "few-channels": lambda: convolution((1, 3, 1000, 1000), (3, 3, 5, 5), pads=[2] * 4),
    "one-output": lambda: convolution((1, 32, 50000), (1, 32, 7), pads=[3, 3]),
    "patches": lambda: convolution((1, 3, 1024, 1024), (256, 3, 32, 32), strides=[32, 32]),
    "large-image": lambda: convolution((1, 16, 2000, 2000), (16, 16, 3, 3), pads=[1] * 4),
    "large-window": lambda: convolution((1, 32, 128, 128), (32, 1, 31, 31), group=32),
    "large-pool": lambda: pool("MaxPool", (1, 32, 256, 256), 13),
    "attention": lambda: attention(8192),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layer", choices=LAYERS)
    parser.add_argument("output", type=Path, help="a folder to create")
    options = parser.parse_args()
    nodes, shapes, weights = LAYERS[options.layer]()
    graph = helper.make_graph(
        nodes,
        options.layer,
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s) for n, s in shapes.items()],
        [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    options.output.mkdir()
    path = options.output / "float.onnx"
    onnx.save(onnx.shape_inference.infer_shapes(model), path)

    largest = max(map(math.prod, shapes.values()))
    count = min(max(10**6 // largest, 1), 64)
    arrays = {name: normal(count * s[0], *s[1:], spread=0.5) for name, s in shapes.items()}
    np.savez(options.output / "samples.npz", allow_pickle=False, **arrays)
    # It has no int8 form of a GRU.
    if nodes[0].op_type == "LSTM":
        for name, per_channel in ("per-tensor", False), ("per-channel", True):
            output = options.output / f"dynamic, {name}.onnx"
            quantization.quantize_dynamic(path, output, per_channel=per_channel)


if __name__ == "__main__":
    main()
