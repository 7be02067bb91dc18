# DEFINE: %{exports} = %root/test/Export/Linalg/Inputs:%root/test/Export/Onnx/Inputs
# RUN: env PYTHONPATH=%root/test/Support:%{exports} LIBRARIES=%llvm-libs %python %s %t
"""A recipe stores a gather's table row-wise, and the rows come out as PyTorch unpacks them."""

import json
import os
import re

import graphs
import harness as h
import numpy as np
from stock import run_lowered

GOLDEN = json.loads((h.ROOT / "test" / "golden" / "rowwise.json").read_text())["cases"]
IDS = np.int64([[2, 0, -1], [1, 1, 0]])


def golden(bits):
    case = next(each for each in GOLDEN if (each["name"], each["bits"]) == ("drawn_68", bits))
    return np.float32(case["x"]), np.float32(case["unpacked"])


def lookup(table, axis=0):
    shape = [*table.shape[:axis], "?", "?", *table.shape[axis + 1 :]]
    result = graphs.tensor(shape)
    return h.model_file(f"""
        func.func @main(%ids: tensor<?x?xi64>) -> {result} {{
          %table = qopt.constant {h.dense(table)}
          %rows = qopt.gather %table, %ids axis {axis}
              : ({h.tensor(table)}, tensor<?x?xi64>) -> {result} loc("words")
          return %rows : {result}
        }}""")


def rule(bits):
    return "--recipe", graphs.recipe(f"rules: [{{match: {{op: gather}}, rowwise: {bits}}}]")


@h.case
def rows_are_pytorchs_on_every_path():
    for bits in 8, 4:
        table, unpacked = golden(bits)
        model = h.quantize(lookup(table), IDS, *rule(bits))
        h.assert_same(h.run_exactly(model, IDS, targets=["host", "generic"]), unpacked[IDS])
        h.assert_same(run_lowered(model, [IDS], os.environ["LIBRARIES"])[0], unpacked[IDS])
        # ONNX has no fused multiply-add, so the product is rounded too.
        h.qopt("export", model, "-o", "q.onnx")
        np.testing.assert_allclose(h.run("q.onnx", IDS), unpacked[IDS], rtol=0, atol=2**-21)


@h.case
def only_the_picked_rows_are_decoded():
    model = h.quantize(lookup(h.normal(100, 64)), IDS, *rule(4))
    fused = h.opt(model, "--qopt-fuse")
    assert set(re.findall(r"tensor<100x(\w+)", fused)) == {"1x32x", "1x1xf32", "1x32xi8"}, fused
    assert fused.count("qopt.map") == 1, fused


@h.case
def rows_of_several_axes_behind_another_axis():
    table, unpacked = golden(4)
    shape = 1, 3, 4, 17
    model = h.quantize(lookup(table.reshape(shape), axis=1), IDS, *rule(4))
    h.assert_same(h.run_exactly(model, IDS), unpacked.reshape(shape)[:, IDS])


@h.case
def explain_shows_one_op():
    model = lookup(h.normal(5, 8))
    for arguments in [model, *rule(4)], [h.quantize(model, IDS, *rule(4))]:
        _, _, words, *_ = h.qopt("explain", *arguments).stdout.splitlines()
        assert re.match(r"words +gather +int8 .*row-wise in 4 bits", words), words


@h.case
def a_later_rule_undoes_it():
    model = lookup(h.normal(5, 8))
    recipe = graphs.recipe(
        "rules: [{match: {}, rowwise: 4}, {match: {name: words}, rowwise: false}]"
    )
    expected = h.quantize(model, IDS).read_text()
    assert h.quantize(model, IDS, "--recipe", recipe).read_text() == expected


@h.case
def tables_that_cannot_be_stored():
    def check(table, bits, saying):
        arguments = lookup(np.float32(table)), "--data", h.data_file(IDS), *rule(bits)
        h.fails("quantize", *arguments, "-o", "q.mlir", saying=saying)

    check(np.ones((3, 5)), 4, ["gather 'words'", "multiple of 2 columns, and this has 5"])
    check([[0, 1], [1e5, 0], [0, 0]], 4, "row 1 holds 1.0")
    check([[0, 1], [0, 0], [np.nan, 0]], 8, "row 2 holds nan")
    check(np.ones((3, 4)), 2, "'2' is no rowwise; expected false, 8, 4")


h.main()
