# RUN: %python %s %t
# PyTorch's quantized linear layers, through fusion and the generated kernels.
import json

import harness as h
import numpy as np
from graph import Graph


def add_layers(g, case):
    """The codes of a linear layer without and with a ReLU."""
    x = g.input(np.uint8(case["x"]))
    stored = g.constant(np.int8(case["w"]).T)
    axis = 1 if len(case["w_scale"]) > 1 else None
    weight = g.dequantize(stored, case["w_scale"], case["w_zero_point"], axis)
    bias = case["bias"] and g.constant(np.float32(case["bias"]))
    # Each layer has its own input, so that the two are not merged into one.
    plain, before_relu = (
        g.matmul(g.dequantize(each, *case["x_qparams"]), weight, bias)
        for each in (x, g.input(x.array))
    )
    return [g.quantize(y, *case["y_qparams"]) for y in (plain, g.elementwise("relu", before_relu))]


@h.case
def within_one_code():
    cases = json.loads((h.ROOT / "test" / "golden" / "qlinear.json").read_text())["cases"]
    g = Graph()
    results = [layer for case in cases for layer in add_layers(g, case)]
    assert h.opt(g.text(*results), "--qopt-fuse").count(": (i32) -> f32") == 2 * len(cases)
    found = iter(g.run(*results, targets=h.native_targets()))
    for number, case in enumerate(cases):
        for key in ("y", "y_relu"):
            codes = next(found).astype(int)
            np.testing.assert_allclose(codes, case[key], 0, 1, err_msg=f"{key} of case {number}")


h.main()
