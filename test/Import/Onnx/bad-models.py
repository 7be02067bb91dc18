# RUN: env PYTHONPATH=%S/Inputs %python %s %t | FileCheck %s
"""Files and graphs that are malformed, or hold what is not supported."""

import numpy as np
from models import MODEL, case, ones, refuse_file
from onnx import ModelProto, TensorProto


# CHECK-LABEL: == empty
# CHECK: error: {{.*}}model.onnx{{.*}} is empty
@case
def empty(_):
    MODEL.write_bytes(b"")
    refuse_file()


# CHECK-LABEL: == garbage
# CHECK: model.onnx: this is not an ONNX model, or it is cut short
@case
def garbage(_):
    MODEL.write_bytes(bytes(range(256)))
    refuse_file()


# CHECK-LABEL: == cut
# CHECK: model.onnx: this is not an ONNX model, or it is cut short
@case
def cut(g):
    g.save(g.Relu(ones(100)))
    MODEL.write_bytes(MODEL.read_bytes()[:200])
    refuse_file()


# CHECK-LABEL: == lfs_pointer
# CHECK: Git LFS pointer{{.*}}git lfs pull
@case
def lfs_pointer(_):
    MODEL.write_text("version https://git-lfs.github.com/spec/v1\nsize 12\n")
    refuse_file()


# CHECK-LABEL: == no_opset
# CHECK: the model names no opset
@case
def no_opset(g):
    MODEL.write_bytes(ModelProto(graph=g.proto).SerializeToString())
    refuse_file()


# CHECK-LABEL: == unsupported_operators
# CHECK: unsupported operators:
# CHECK-NEXT: Cast before opset 6, in 'old'
# CHECK-NEXT: LSTM before opset 7, in 'rnn0', 'rnn1', 'rnn2' and 2 more
# CHECK-NEXT: com.example.Relu, in 'custom'
@case
def unsupported_operators(g):
    g.opset = 5
    x = g.Relu(g.input("x", [2, 3]), name="custom", domain="com.example")
    for layer in range(5):
        x = g.LSTM(x, name=f"rnn{layer}")
    g.refuse(g.Cast(x, name="old"))


# CHECK-LABEL: == cycle
# CHECK: the graph has a cycle through node '{{a|b}}'
@case
def cycle(g):
    g.Relu("b", outputs=["a"])
    g.refuse(*g.Relu("a", outputs=["b"]))


# CHECK-LABEL: == two_nodes_define_a_value
# CHECK: 'y' is defined twice
@case
def two_nodes_define_a_value(g):
    g.Relu(g.input("x", [2, 3]), outputs=["y"])
    g.refuse(*g.Neg("x", outputs=["y"]))


# CHECK-LABEL: == node_redefines_an_input
# CHECK: Relu node 'x': 'x' is defined twice
@case
def node_redefines_an_input(g):
    g.input("x", [2])
    g.refuse(*g.Relu(ones(2), outputs=["x"]))


# CHECK-LABEL: == undefined_value
# CHECK: Relu node 'relu': nothing defines 'ghost'
@case
def undefined_value(g):
    g.refuse(g.Relu("ghost", name="relu"))


# CHECK-LABEL: == no_outputs
# CHECK: the graph has no outputs
@case
def no_outputs(g):
    g.refuse()


# CHECK-LABEL: == input_of_other_type
# CHECK: input 'x': the element type double is not supported
@case
def input_of_other_type(g):
    g.refuse(g.input("x", [2], np.float64))


# CHECK-LABEL: == input_without_rank
# CHECK: input 'x': the rank is unknown
@case
def input_without_rank(g):
    g.refuse(g.input("x", None))


# CHECK-LABEL: == input_that_is_no_tensor
# CHECK: input 'x': only tensors are supported
@case
def input_that_is_no_tensor(g):
    g.proto.input.add(name="x").type.sequence_type.SetInParent()
    g.refuse("x")


# CHECK-LABEL: == input_that_overflows
# CHECK: input 'x': the shape {{.*}} is past the limit of 2^36 elements
@case
def input_that_overflows(g):
    g.refuse(g.input("x", [2**32, "n", 2**32]))


# CHECK-LABEL: == initializer_with_negative_size
# CHECK: initializer 'w': a size of -1 is negative
@case
def initializer_with_negative_size(g):
    g.proto.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[-1])
    g.refuse("w")


# CHECK-LABEL: == initializer_without_its_data
# CHECK: initializer 'w': the data has 1 values, but its shape needs 34359738368
@case
def initializer_without_its_data(g):
    g.proto.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[2**35], float_data=[1])
    g.refuse("w")


# CHECK-LABEL: == sparse_initializer
# CHECK: sparse initializers are not supported
@case
def sparse_initializer(g):
    g.proto.sparse_initializer.add()
    g.refuse()
