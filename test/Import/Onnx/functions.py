# RUN: env PYTHONPATH=%S/Inputs %python %s %t | FileCheck %s
"""Functions that a model defines are inlined."""

from models import case
from onnx import AttributeProto, helper


def define(g, name, inputs, *nodes):
    g.functions.append(helper.make_function("local", name, inputs, ["out"], nodes, []))
    return g.functions[-1]


def define_leaky(g):
    node = helper.make_node("LeakyRelu", ["in"], ["out"], name="leaky")
    node.attribute.add(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT)
    return define(g, "Leaky", ["in"], node)


# CHECK-LABEL: == nested_calls
# CHECK: qopt.constant dense<2.500000e-01>
# CHECK: %[[FIRST:.*]] = qopt.elementwise select {{.*}}"a/inner/leaky"
# CHECK: qopt.elementwise neg %[[FIRST]]
# CHECK: qopt.elementwise select {{.*}}"b/inner/leaky"
@case
def nested_calls(g):
    define_leaky(g)
    call = helper.make_node("Leaky", ["in"], ["x"], name="inner", domain="local", slope=0.25)
    define(g, "Block", ["in"], call, helper.make_node("Neg", ["x"], ["out"]))
    first = g.Block(g.input("x", [2]), name="a", domain="local")
    g.show(g.Block(first, name="b", domain="local"))


# CHECK-LABEL: == default_attribute
# CHECK: qopt.constant dense<7.500000e-01>
@case
def default_attribute(g):
    # Defaults are field 11, which the oldest schema that we build with lacks.
    default = helper.make_attribute("slope", 0.75).SerializeToString()
    define_leaky(g).MergeFromString(bytes([11 << 3 | 2, len(default)]) + default)
    g.show(g.Leaky(g.input("x", [2]), domain="local"))


# CHECK-LABEL: == input_left_out
# CHECK: qopt.constant dense<0xFF800000>
@case
def input_left_out(g):
    define(g, "Floor", ["in", "low"], helper.make_node("Clip", ["in", "low"], ["out"]))
    g.show(g.Floor(g.input("x", [2]), domain="local"))


# CHECK-LABEL: == recursion
# CHECK: error: {{.*}}the function 'Forever' is recursive, or nested too deeply
@case
def recursion(g):
    define(g, "Forever", ["in"], helper.make_node("Forever", ["in"], ["out"], domain="local"))
    g.refuse(g.Forever(g.input("x", [2]), domain="local"))


# CHECK-LABEL: == expansion
# CHECK: error: {{.*}}its functions expand past the limit of 262144 nodes or 256 MiB
@case
def expansion(g):
    define(g, "F0", ["in"], helper.make_node("Relu", ["in"], ["out"], doc_string=" " * 2**20))
    for level in range(1, 16):
        calls = [(["in"], ["half"]), (["half"], ["out"])]
        nodes = (helper.make_node(f"F{level - 1}", *call, domain="local") for call in calls)
        define(g, f"F{level}", ["in"], *nodes)
    g.refuse(g.F15(g.input("x", [2]), domain="local"))
