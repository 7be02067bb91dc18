# REQUIRES: onnx
# RUN: env PYTHONPATH=%S/Inputs %python %s %t %fashion | FileCheck %s
"""The nodes that are written, and their names."""

import pathlib
import sys

import numpy as np
import onnx
from cases import call, read_cases, run
from onnx import helper, numpy_helper

folder, fashion = map(pathlib.Path, sys.argv[1:])
folder.mkdir(parents=True, exist_ok=True)
model, exported = folder / "model.mlir", folder / "model.onnx"
cases = {case.name: case for case in read_cases()}


def show(title):
    """Prints each node that is no conversion, with the conversions around it."""
    call("qopt", "export", model, "-o", exported)
    graph = onnx.load(str(exported)).graph
    producers = {node.output[0]: node for node in graph.node}
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    quantized = {node.input[0] for node in graph.node if node.op_type == "QuantizeLinear"}

    def describe(name):
        node = producers.get(name)
        if node and node.op_type == "DequantizeLinear":
            return f"DQ({constants[node.input[2]].dtype})"
        return "constant" if name in constants else "value"

    print("==", title)
    for port in [*graph.input, *graph.output]:
        print(helper.printable_value_info(port))
    for node in graph.node:
        if not node.op_type.endswith("uantizeLinear"):
            end = "Q" if node.output[0] in quantized else "value"
            print(f"{node.op_type} '{node.name}':", *map(describe, node.input), "->", end)


# The demo model is channels-last, and is transposed once. No ReLU is left.
# CHECK-LABEL: == demo
# CHECK-NEXT: %image[FLOAT, 1x28x28x1]
# CHECK-NEXT: %logits[FLOAT, 1x10]
# CHECK-NEXT: Transpose
# CHECK-NEXT: Conv 'stem/conv': DQ(uint8) DQ(int8) DQ(int32) -> Q
# CHECK-NEXT: MaxPool 'stem/pool': DQ(uint8) -> Q
# CHECK-NEXT: Conv 'block1/conv1': DQ(uint8) DQ(int8) DQ(int32) -> Q
# CHECK-NEXT: Conv 'block1/conv2': DQ(uint8) DQ(int8) DQ(int32) -> Q
# CHECK-NEXT: Add 'block1/add': DQ(uint8) DQ(uint8) -> Q
# CHECK-NOT: {{Transpose|Relu|Clip|-> value}}
# CHECK: GlobalAveragePool 'head/pool': DQ(uint8) -> Q
# CHECK-NEXT: Conv 'head/classifier': DQ(uint8) DQ(int8) DQ(int32) -> value
# CHECK-NEXT: Reshape 'head/flatten': value constant -> value
call("qopt", "quantize", fashion / "model.mlir", "--data", fashion / "calibration.npz", "-o", model)
show("demo")

# Rounding the biases and the residual branches changes its results by little.
images = [np.load(fashion / "test.npz")["image"][:50]]
(ours,), (theirs,) = run(model, images, folder), run(exported, images, folder)
assert 10 * np.log10(np.sum(ours**2) / max(np.sum((ours - theirs) ** 2), 1e-9)) > 30

# A ReLU stays where the codes go below 0, and a narrow range is a Clip.
# CHECK-LABEL: == fused patterns
# CHECK: Conv 'conv_1': DQ(uint8) DQ(int8) DQ(int32) -> Q
# CHECK-NEXT: Relu 'relu_1': DQ(int8) -> Q
# CHECK-NEXT: Clip

# CHECK-LABEL: == weights far from their bias
# CHECK: Conv 'conv_0': DQ(uint8) DQ(int8) DQ(int32) -> Q

# CHECK-LABEL: == matmuls
# CHECK: %input2[FLOAT, input2_0x5]
# CHECK: Gemm 'matmul_3': DQ(uint8) DQ(int8) DQ(int32) -> value
# CHECK-NEXT: MatMul 'matmul_4': DQ(uint8) DQ(int8) -> value
# CHECK-NEXT: Add 'matmul_4/Add'
for name in ["fused patterns", "weights far from their bias", "matmuls"]:
    model.write_text(cases[name].text)
    show(name)
