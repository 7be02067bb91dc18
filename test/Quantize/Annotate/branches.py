# REQUIRES: onnx
# RUN: %python %s %t
"""Patterns that branch, that end in a pool, and that only keep observers out."""

import re

import harness as h
from decoders import Builder


def quantize(builder, x, pattern):
    """The text of the model, and the warnings."""
    recipe = h.fresh_path(".yaml")
    recipe.write_text(f"version: 1\nrefine: false\npatterns:\n  - {{name: mine, {pattern}}}\n")
    model, path = builder.save(), h.fresh_path(".mlir")
    done = h.qopt("quantize", model, "--data", h.data_file(x), "--recipe", recipe, "-o", path)
    h.assert_sqnr(h.run_exactly(path, x), h.run(model, x), 25)
    return path.read_text(), done.stderr


def fused_lines(text, kind):
    return [line for line in h.opt(text, "--qopt-fuse").splitlines() if f"qopt.{kind} " in line]


def pooled(pool, also_returns=False):
    b = Builder()
    rectified = b.Relu(b.Conv(b.input("x", [None, 4, 8, 8]), h.normal(8, 4, 3, 3)), name="act")
    b.output("y", getattr(b, pool)(rectified, kernel_shape=[2, 2], strides=[2, 2], name="pool"))
    if also_returns:
        b.Neg(rectified, name="other", outputs=["negated"])
        b.output("z", "negated")
    return b


IMAGES, ROWS = h.normal(16, 4, 8, 8), h.normal(200, 16)


@h.case
def a_pattern_ends_in_a_pool():
    for pool, kind in ("MaxPool", "max_pool"), ("AveragePool", "avg_pool"):
        text, warnings = quantize(pooled(pool), IMAGES, f"ops: [conv, 'relu?', {kind}]")
        assert not warnings and re.search(r"(%\d+) = \S+ relu .*\n.* qopt.pool \w+ \1 ", text), text
        (row,) = (
            x for x in h.qopt("explain", h.model_file(text)).stdout.splitlines() if " conv " in x
        )
        assert "int8" in row and "pool" in row, row


@h.case
def branches_meet():
    b = Builder()
    x = b.input("x", [None, 16])
    gate, up = b.MatMul(x, h.normal(16, 24)), b.MatMul(x, h.normal(16, 24))
    b.output("y", b.Mul(up, b.Mul(gate, b.Sigmoid(gate))))
    steps = "['matmul', 'act = silu', 'up = matmul()', 'mul(act, up)']"
    text, warnings = quantize(b, ROWS, f"ops: {steps}")
    assert not warnings and text.count("qopt.quantize") == 2, (warnings, text)
    assert len(fused_lines(text, "matmul")) == 2 and len(fused_lines(text, "map")) <= 1


def two_layers():
    b = Builder()
    hidden = b.Relu(b.MatMul(b.input("x", [None, 16]), h.normal(16, 24)), name="act")
    b.output("y", b.MatMul(hidden, h.normal(24, 8), name="second"))
    return b


@h.case
def a_pattern_for_another_back_end_only_keeps_observers_out():
    text, _ = quantize(two_layers(), ROWS, "ops: [matmul, relu, matmul], fuse: false")
    assert text.count("qopt.quantize") == 2 and text.count(" as tensor<") == 2, text
    assert "qopt.skip_patterns" in text


@h.case
def a_pattern_that_matches_nothing_says_where_it_stopped():
    for builder, x, steps, reason in (
        (two_layers(), ROWS, "matmul, relu, matmul", "relu 'act', since matmul 'second' needs"),
        (two_layers(), ROWS, "conv, relu", "no 'conv' is free to start it"),
        (pooled("MaxPool"), IMAGES, "conv, relu, sin", "read by max_pool 'pool', not by 'sin'"),
        (pooled("MaxPool", True), IMAGES, "conv, relu, max_pool", "also read by neg 'other'"),
    ):
        recipe = h.fresh_path(".yaml")
        recipe.write_text(f"version: 1\npatterns:\n  - {{name: mine, ops: [{steps}]}}\n")
        done = h.qopt("explain", builder.save(), "--data", h.data_file(x), "--recipe", recipe)
        assert reason in done.stderr, done.stderr


@h.case
def mistakes_are_named():
    for steps, phrase in (
        ("matmul, 'add(other)'", "labels no earlier step"),
        ("'a = matmul', 'a = relu'", "two steps labelled 'a'"),
        ("matmul, 'conv()', relu", "no later step of the pattern 'mine' reads 'matmul'"),
    ):
        recipe = h.fresh_path(".yaml")
        recipe.write_text(f"version: 1\npatterns:\n  - {{name: mine, ops: [{steps}]}}\n")
        h.fails("explain", two_layers().save(), "--recipe", recipe, saying=phrase)


h.main()
