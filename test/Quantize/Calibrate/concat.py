# RUN: %python %s %t
"""A concat runs on codes, unless one scale would erase an input."""

import graphs
import harness as h
import numpy as np
from graphs import Graph


def join(ratio, move=lambda g, x: x):
    """Joins two products, of which the second is `ratio` times the larger."""
    g = Graph()
    x = g.input(16, 8)
    small = g.op("matmul", [x, g.weight(8, 8)], x.shape, name="small")
    large = g.op("matmul", [x, g.weight(8, 8, spread=0.5 * ratio)], x.shape, name="large")
    return g, g.concat([move(g, small), large], name="join")


def run(g, result):
    """The rows of `explain`, the quantized result and the float one."""
    model = g.text(result)
    quantized = graphs.quantize(model, g.data)
    [(exact, _)] = graphs.evaluate(h.opt(model), g.data)
    return graphs.explain(quantized), h.run_exactly(quantized, g.data, "--threads", 1), exact


@h.case
def similar_ranges_share_a_scale():
    rows, found, exact = run(*join(2))
    assert rows["join"]["precision"] == "int8"
    assert rows["small"]["group"] == rows["large"]["group"] == rows["join"]["group"]
    h.assert_sqnr(found[:, :8], exact[:, :8], 25)


@h.case
def small_values_survive_beside_large_ones():
    rows, found, exact = run(*join(1000))
    assert rows["join"]["precision"] == "float"
    assert rows["small"]["precision"] == rows["large"]["precision"] == "int8"
    h.assert_sqnr(found[:, :8], exact[:, :8], 30)
    h.assert_sqnr(found[:, 8:], exact[:, 8:], 30)


@h.case
def a_remark_says_how():
    g, joined = join(1000)
    pipeline = f"--qopt-quantize=data={h.data_file(g.data)} method=minmax"
    remarks = h.qopt(h.model_file(g.text(joined)), pipeline, "--remarks-filter=qopt").stderr
    assert "one scale would erase the result of matmul 'small'" in remarks, remarks
    assert "each input keeps its own" in remarks


@h.case
def they_survive_movement_on_both_sides():
    g, joined = join(1000, lambda g, x: g.reshape(g.transpose(x, 1, 0), 16, 8))
    _, found, exact = run(g, g.transpose(joined, 1, 0))
    h.assert_sqnr(found[:8], exact[:8], 30)


@h.case
def they_survive_a_second_concat():
    g, joined = join(1000)
    _, found, exact = run(g, g.concat([joined, g.linear(g.inputs[0])]))
    h.assert_sqnr(found[:, :8], exact[:, :8], 30)
    h.assert_sqnr(found[:, 16:], exact[:, 16:], 30)


@h.case
def they_survive_a_product_that_evens_them_out():
    g, joined = join(1000)
    weight = h.normal(16, 4) * np.repeat([[1], [1e-3]], 8, axis=0)
    rows, found, exact = run(g, g.op("matmul", [joined, g.constant(weight)], (16, 4), name="mix"))
    assert "whose inputs no one scale can hold" in rows["mix"]["reason"]
    h.assert_sqnr(found, exact, 30)


@h.case
def they_survive_an_add_and_its_tail():
    g, joined = join(1000)
    _, found, exact = run(g, g.apply("relu", g.apply("add", joined, joined)))
    h.assert_sqnr(found[:, :8], exact[:, :8], 25)


@h.case
def they_survive_beside_a_multiple_of_themselves():
    g = Graph()
    small = g.linear(g.input(16, 8))
    _, found, exact = run(g, g.concat([g.apply("mul", small, g.constant(np.float32(300))), small]))
    h.assert_sqnr(found[:, :8], exact[:, :8], 30)
    h.assert_sqnr(found[:, 8:], exact[:, 8:], 30)


@h.case
def they_survive_as_arguments():
    g = Graph()
    joined = g.concat([g.input(16, 8), g.input(16, 8, data=1000 * h.normal(16, 8))])
    _, found, exact = run(g, joined)
    h.assert_sqnr(found[:, :8], exact[:, :8], 30)


@h.case
def they_survive_beside_a_large_constant():
    g = Graph()
    joined = g.concat([g.linear(g.input(16, 8)), g.weight(16, 2, spread=1000)])
    _, found, exact = run(g, joined)
    h.assert_sqnr(found[:, :8], exact[:, :8], 30)


h.main()
