# RUN: %python %s %t
"""The fields of `qopt explain --json`."""

from pathlib import Path

import graphs
import harness as h
import numpy as np
from graphs import Graph

MODEL = Path(__file__).resolve().parent / "Inputs" / "model.mlir"


def pick(row, *keys):
    return [row[key] for key in keys]


@h.case
def rows_hold_each_decision():
    data = h.data_file(np.float32([[-1, 0], [0, 1.55]]))
    rows = graphs.explain(MODEL, "--data", data, "--method", "minmax")
    assert list(rows) == ["x", "body", "relu", "pad", "wave", "cut", "head"]
    keys = ["op", "precision", "reason", "fused_with", "multiply_adds"]
    assert pick(rows["body"], *keys) == ["matmul", "int8", None, ["relu"], 8]
    assert pick(rows["wave"], *keys) == ["sin", "float", "no fusion pattern covers it", [], 0]
    assert pick(rows["x"], "group", "type", "zero_point") == ["obs0", "u8", 100]
    np.testing.assert_allclose(rows["x"]["scale"], 0.01, 1e-6)
    assert rows["pad"]["group"] == rows["relu"]["group"]
    assert rows["pad"]["group_reason"] == "shared with operand 0 of pad 'pad'"
    weight = rows["body"]["operands"][1]
    assert pick(weight, "operand", "type", "zero_point") == [1, "i8", [0, 0]]
    np.testing.assert_allclose(weight["scale"], [1 / 127, 4 / 127], 1e-6)


@h.case
def a_plan_has_groups_and_no_scales():
    assert pick(graphs.explain(MODEL)["relu"], "group", "scale") == ["obs2", None]


@h.case
def a_relu_that_the_codes_imply_is_still_fused():
    g = Graph()
    y = g.apply("relu", g.conv(g.input(1, 4, 4, 8), name="conv"), name="relu")
    rows = graphs.explain(graphs.quantize(g.text(y), g.data))
    assert pick(rows["relu"], "precision", "fused_with") == ["int8", ["conv"]]


@h.case
def ops_without_names_get_a_row_each():
    model = MODEL.read_text()
    for name in ["body", "relu", "pad", "wave", "cut", "head"]:
        model = model.replace(f' loc("{name}")', "")
    assert len(graphs.explain(model)) == 7


h.main()
