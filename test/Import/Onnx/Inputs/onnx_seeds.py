"""Small models of every operator, from which the importer's fuzzer starts."""

import copy
import pathlib

import node_tests
import numpy as np
from onnx import TensorProto, helper, numpy_helper

NODE_TESTS = pathlib.Path("/usr/share/libonnx-testdata/data/node")
LARGEST = 4096
SQUARES = [3, 3], [2, 2]


def unpack(tensor):
    """Lists the elements, so that the fuzzer changes them one by one."""
    values = numpy_helper.to_array(tensor).ravel()
    tensor.CopyFrom(helper.make_tensor(tensor.name, tensor.data_type, tensor.dims, values))


def with_symbolic_sizes(model):
    model = copy.deepcopy(model)
    for port in model.graph.input:
        for size in port.type.tensor_type.shape.dim[::2]:
            size.dim_param = f"n{size.dim_value}"
    return model


def from_node_tests():
    for case in node_tests.read_folder(NODE_TESTS):
        graph = case.model.graph
        if not node_tests.has_types(case, node_tests.TYPES | node_tests.SHORT_TYPES):
            continue
        # Every other seed leaves its sizes to be read from data.
        node_tests.bind_constants(case, computed_sizes=len(case.name) % 2)
        if case.model.ByteSize() > LARGEST:
            continue
        for tensor in graph.initializer:
            unpack(tensor)
        for port in graph.output:
            port.ClearField("type")
        yield from (case.model, with_symbolic_sizes(case.model))


def make_model(nodes, shape, *initializers, functions=()):
    """From the input `x` to the output `y`."""
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    y = helper.make_empty_tensor_value_info("y")
    graph = helper.make_graph(nodes, "", [x], [y], initializers)
    return helper.make_model(
        graph, functions=functions, opset_imports=[helper.make_opsetid("", 23)]
    )


def constant(name, values, kind=TensorProto.INT64):
    return helper.make_tensor(name, kind, np.shape(values), np.ravel(values))


def newer_operators():
    """Those that Debian's node tests are too old for."""
    node = helper.make_node
    scale = constant("s", np.ones(4), TensorProto.FLOAT)
    yield make_model([node("Attention", ["x"] * 3, ["y"], is_causal=1)], ["n", 2, "t", 4])
    attention = node("Attention", [*"xxxs"], ["y"], q_num_heads=2, kv_num_heads=2, softcap=1.0)
    yield make_model([attention], [1, 4, 8], scale)
    yield make_model([node("Gelu", ["x"], ["y"], approximate="tanh")], [2])
    yield make_model([node("RMSNormalization", [*"xs"], ["y"], axis=-1)], [2, 4], scale)
    yield make_model([node("GroupNormalization", [*"xss"], ["y"], num_groups=2)], [1, 4, 3], scale)
    yield make_model([node("Split", ["x"], [*"yz"], num_outputs=2)], [5])
    yield make_model([node("Col2Im", [*"xib"], ["y"])], [1, 4, 4], *map(constant, "ib", SQUARES))
    yield make_model([node("TensorScatter", [*"xxi"], ["y"])], [2, 2, 4], constant("i", [0, 0]))
    yield make_model([node("CausalConvWithState", [*"xx"], ["y"], dilation=2)], [2, 1, 3])
    heads = {"q_num_heads": 2, "kv_num_heads": 2}
    yield make_model([node("LinearAttention", [*"xxx", "", *"xx"], ["y"], **heads)], [1, 2, 2])
    for name in "MultiHeadAttention", "FusedGemm", "SkipLayerNormalization", "QLinearSigmoid":
        yield make_model([node(name, [*"xxx"], ["y"], domain="com.microsoft")], [2, 2, 2])
    resize = node("Resize", ["x", "", "", "z"], ["y"], mode="linear", axes=[1], antialias=0)
    yield make_model([resize], [2, 4], constant("z", [7]))


def block_wise_operators():
    def ones(name, shape, kind=TensorProto.FLOAT):
        return constant(name, np.ones(shape, int), kind)

    node, microsoft = helper.make_node, {"domain": "com.microsoft", "block_size": 16}
    scales, zeros = ones("s", (2, 1)), ones("z", (2, 1), TensorProto.UINT8)
    matmul = node("MatMulNBits", [*"xwsz"], ["y"], K=16, N=2, bits=4, **microsoft)
    yield make_model([matmul], ["n", 16], ones("w", (2, 1, 8), TensorProto.UINT8), scales, zeros)
    table = ones("w", (2, 16), TensorProto.UINT8), scales, zeros
    ids = node("Cast", ["x"], ["i"], to=TensorProto.INT64)
    gather = node("GatherBlockQuantized", [*"wisz"], ["y"], bits=8, **microsoft)
    yield make_model([ids, gather], ["n"], *table)
    floats = node("DequantizeLinear", [*"wsz"], ["f"], axis=1, block_size=16)
    yield make_model([floats, node("Gemm", [*"xf"], ["y"], transB=1)], ["n", 16], *table)
    options = {"domain": "com.microsoft", "num_heads": 2, "kv_num_heads": 1, "do_rotary": 1}
    attention = node("GroupQueryAttention", ["x", "", "", *"ppltcc"], ["y"], **options)
    lengths = constant("l", [2], TensorProto.INT32), constant("t", 3, TensorProto.INT32)
    yield make_model([attention], [1, 2, 16], ones("p", (1, 1, 1, 4)), ones("c", (4, 2)), *lengths)


def structures():
    """Shape arithmetic, a function, and external data."""
    node = helper.make_node
    for operator in ("Add", "Mul", "Div", "Mod", "Max", "Gather"):
        for user in ("Reshape", "Expand", "Tile"):
            sizes = [node("Shape", ["x"], ["a"]), node(operator, [*"ac"], ["b"])]
            yield make_model([*sizes, node(user, [*"xb"], ["y"])], ["n", 4], constant("c", [1, 1]))

    body = node("LeakyRelu", ["a"], ["b"])
    body.attribute.add(name="alpha", ref_attr_name="slope", type=1)
    function = helper.make_function("d", "F", ["a"], ["b"], [body], [], ["slope"])
    yield make_model([node("F", ["x"], ["y"], domain="d", slope=0.5)], [2], functions=[function])

    weight = TensorProto(name="w", data_type=1, dims=[4, 2], data_location=TensorProto.EXTERNAL)
    for key, value in {"location": "weights", "offset": "8", "length": "32"}.items():
        weight.external_data.add(key=key, value=value)
    yield make_model([node("MatMul", [*"xw"], ["y"])], [1, 4], weight)


def control_flow():
    """A branch in a loop whose state grows, and a layer of symbolic length."""
    node, port = helper.make_node, helper.make_empty_tensor_value_info

    def graph(nodes, inputs, outputs):
        return helper.make_graph(nodes, "", map(port, inputs), map(port, outputs))

    longer = graph([node("Concat", [*"sx"], ["a"], axis=0)], "", "a")
    same = graph([node("Relu", ["s"], ["b"])], "", "b")
    trip = [
        node("Less", [*"ic"], ["l"]),
        node("If", "l", "t", then_branch=longer, else_branch=same),
    ]
    loop = node("Loop", ["c", "", "x"], [*"yz"], body=graph(trip, "igs", "gti"))
    yield make_model([loop], ["n", 2], constant("c", 3))
    weight = constant("w", np.ones((1, 6, 2)), TensorProto.FLOAT)
    yield make_model([node("GRU", [*"xww"], ["y"], direction="reverse")], ["t", "n", 2], weight)


def build():
    kinds = from_node_tests, newer_operators, block_wise_operators, structures, control_flow
    return [model.SerializeToString() for kind in kinds for model in kind()]
