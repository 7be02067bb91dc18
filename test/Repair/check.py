# RUN: %python %s %t
"""`quantize` measures its result, and says when that is poor."""

from pathlib import Path

import graphs
import harness as h
import numpy as np
import planted as p
import repairing as r
from graphs import Graph

COARSE = "weights: {range: [-7, 7]}"


def two_layers(g):
    return g.linear(g.apply("relu", g.linear(g.input(1, 16))), name="last")


@h.case
def the_summary_gives_the_true_sqnr_of_each_output():
    g, data = Graph(), h.normal(40, 16)
    y = two_layers(g)
    result = r.quantize(g.text(y, g.linear(y)), data)
    stated = [line for line in result.summary.splitlines() if line.startswith("SQNR of")]
    for line, found, expected in zip(stated, *result.outputs(data), strict=True):
        assert f": {np.floor(10 * h.sqnr(found, expected)) / 10} dB" in line, line
    assert "on 40 run(s)" in result.summary and not result.warnings and not result.repaired()


@h.case
def without_data_nothing_is_checked():
    g = Graph()
    done = h.qopt("quantize", h.model_file(g.text(two_layers(g))), "--dynamic", "-o", "out.mlir")
    assert "nothing was checked" in done.stdout and "SQNR" not in done.stdout


@h.case
def a_constant_part_does_not_hide_the_error():
    g, data = Graph(), h.normal(64, 16)
    text = g.text(g.apply("add", two_layers(g), g.constant(100 + 100 * h.normal(16))))
    result = r.quantize(text, data, "--recipe", graphs.recipe(COARSE))
    assert result.stated_sqnr() > 40
    true = r.varying_sqnr(*result.outputs(data))
    stated = float(result.warnings.partition("an SQNR of ")[2].partition(" dB against what")[0])
    assert true < 20 and abs(stated - true) < 0.3, result.warnings


@h.case
def a_loud_part_does_not_hide_a_quiet_one():
    g = Graph()
    x = g.input(1, 16)
    quiet = g.linear(x, 4, bias=False, name="quiet")
    text = g.text(g.concat([g.apply("mul", g.linear(x, 4), 300.0), quiet]))
    recipe = graphs.recipe("rules: [{match: {name: quiet}, weights: {range: [-1, 1]}}]")
    result = r.quantize(text, h.normal(64, 16), "--recipe", recipe)
    assert result.stated_sqnr() > 30
    assert "in indices 4 to 7 of axis 1" in result.warnings, result.warnings


@h.case
def no_repair_only_measures():
    weights = p.make_weights(6)
    p.plant_weight_outliers(weights, 3)
    data = p.samples()
    result = r.quantize(p.chain(weights), data, "--no-repair")
    assert result.share("int8") == 100 and not result.repaired()
    assert abs(result.stated_sqnr() - result.sqnr(data)) < 0.11
    assert result.sqnr(data) < 24 and "repair is turned off" in result.warnings, result.warnings


@h.case
def nan_is_repaired_or_an_error():
    # In float the products cancel, and the root is of a small positive number.
    g = Graph()
    x, first, second = g.input(1, 16), h.normal(16, 16), h.normal(16, 16)
    a, b, c = (g.op("matmul", [x, g.constant(w)], (1, 16)) for w in (first, second, first + second))
    nothing = g.apply("sub", g.apply("add", a, b), c)
    model = h.model_file(g.text(g.apply("sqrt", g.apply("add", nothing, 1e-3))))
    data = h.data_file(h.normal(32, 16))
    for flag in "--no-repair", "--strict":
        arguments = "quantize", model, "--data", data, "-o", "out.mlir", flag
        h.fails(*arguments, saying="has NaN or infinity where the float model has none")
        assert not Path("out.mlir").exists()
    assert r.quantize(model, data).sqnr(data) > 24


@h.case
def an_output_that_is_not_float_is_checked_too():
    g = Graph()
    weight = np.eye(16) - np.roll(np.eye(16), 1, 0)
    differences = g.op("matmul", [g.input(1, 16), g.constant(weight)], (1, 16))
    text = g.text(g.apply("less", differences, 0.0))
    data = h.normal(100, 16) + 200 * h.normal(100, 1)
    assert "is as in float" in r.quantize(text, data, "--no-repair").warnings
    result = r.quantize(text, data)
    assert "agreement of" in result.summary and np.equal(*result.outputs(data)).mean() > 0.95


@h.case
def a_batch_is_checked_by_rows_if_they_stand_alone():
    for share, runs in (0.0, 40), (1.0, 1):
        # The mean over the batch hides from the graph whether rows meet.
        g = Graph()
        x = g.input(7, 16)
        mixed = g.apply("add", x, g.apply("mul", g.reduce("mean", x, [0]), share))
        text = g.text(g.linear(mixed)).replace("<7x", "<?x")
        assert f"on {runs} run(s)" in r.quantize(text, h.normal(40, 16)).summary


@h.case
def large_runs_are_checked_in_number():
    # Each run holds 2 MB, so 16 MB would be seven of them.
    g = Graph()
    text = g.text(g.linear(g.input(16384, 16)))
    assert "on 32 run(s)" in r.quantize(text, h.normal(40, 16384, 16)).summary


h.main()
