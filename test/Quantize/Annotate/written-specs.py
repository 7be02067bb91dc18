# RUN: %python %s %t
"""Specs of each kind, written by hand, through conversion and execution."""

import graphs
import harness as h
import numpy as np

SPECS = """
  qopt.operands = [#qopt.fixed<u8, scale = 0.03125, zero_point = 128>,
                   #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 1>,
                   #qopt.derived<i32, from = [operand 0, operand 1], axis = 0>],
  qopt.result = #qopt.shared<operand 0>"""


def linear(weight, bias):
    return f"""
    func.func @main(%x: tensor<16x8xf32>) -> tensor<16x4xf32> {{
      %w = qopt.constant {h.dense(weight)}
      %b = qopt.constant {h.dense(bias)}
      %y = qopt.matmul %x, %w, %b {{{SPECS}}}
          : (tensor<16x8xf32>, tensor<8x4xf32>, tensor<4xf32>) -> tensor<16x4xf32> loc("fc")
      return %y : tensor<16x4xf32>
    }}"""


@h.case
def specs_print_and_parse():
    printed = h.opt(linear(h.normal(8, 4), h.normal(4)))
    assert "#qopt.derived<i32, from = [operand 0, operand 1], axis = 0>" in printed
    assert h.opt(printed) == printed
    h.qopt(h.model_file(printed), "--emit-bytecode", "-o", "model.mlirbc")
    assert h.opt("model.mlirbc") == printed


@h.case
def each_kind_gives_its_scale():
    weight, data = h.normal(8, 4) / 4, [h.normal(16, 8)]
    quantized = graphs.quantize(linear(weight, h.normal(4)), data)
    row = graphs.explain(quantized)["fc"]
    fixed, plain, derived = row["operands"]
    assert (fixed["scale"], fixed["zero_point"]) == (1 / 32, 128)
    np.testing.assert_allclose(plain["scale"], np.abs(weight).max(0) / 127, 1e-6)
    assert (derived["type"], derived["zero_point"]) == ("i32", [0] * 4)
    np.testing.assert_allclose(derived["scale"], np.divide(plain["scale"], 32), 1e-6)
    assert (row["precision"], row["group"]) == ("int8", fixed["group"])
    graphs.check_literally(quantized, data, ["fc"])


@h.case
def a_bias_that_overflows_its_derived_scale_stays_float():
    bias, data = np.float32([3, -2.5, 1, 0]), h.data_file(h.normal(16, 8))
    model = h.model_file(linear(h.normal(8, 4) * 1e-9, bias))
    done = h.qopt("quantize", model, "--data", data, "-o", "out.mlir")
    assert "would overflow i32" in done.stderr
    h.assert_same(h.run_exactly("out.mlir", data), np.tile(bias, (16, 1)))


@h.case
def passes_through_text_give_what_quantize_gives():
    g = graphs.Graph()
    text = g.text(g.linear(g.apply("relu", g.linear(g.input(16, 8)))))
    expected = graphs.quantize(text, g.data)
    calibrate = f"--qopt-calibrate=data={h.data_file(g.data)}"
    for step in ["--qopt-prepare", *graphs.OBSERVE, calibrate, "--qopt-convert"]:
        text = h.opt(text, step)
    assert text == expected


@h.case
def an_observed_model_is_not_annotated_again():
    observed = h.opt(linear(h.normal(8, 4), h.normal(4)), *graphs.OBSERVE)
    h.fails(h.model_file(observed), "--qopt-annotate", saying="already observed or fused")


h.main()
