# RUN: %python %s %t
"""With `--reduce-range`, no two products can overflow the 16 bits that AVX2 sums them in."""

import graphs
import harness as h
import numpy as np
from graphs import Graph


def find_largest_code(model):
    ops, _ = graphs.parse(h.opt(model))
    weights = [op for op in ops if op.mnemonic == "constant" and "uniform<i8" in op.type]
    assert len(weights) == 2
    return max(int(np.abs(graphs.read_constant(op)).max()) for op in weights)


@h.case
def weights_keep_seven_bits():
    g = Graph()
    y = g.linear(g.apply("relu", g.conv(g.input(1, 6, 6, 8))))
    model, data = h.model_file(g.text(y)), h.data_file(h.normal(16, 6, 6, 8))
    assert 2 * 255 * find_largest_code(h.quantize(model, data)) > 2**15
    for flags in ["--reduce-range"], ["--recipe", graphs.recipe("reduce_range: true")]:
        reduced = h.quantize(model, data, *flags, "--effort", "high")
        assert find_largest_code(reduced) == 63
        h.assert_sqnr(h.run(reduced, data), h.run(model, data), 30)


h.main()
