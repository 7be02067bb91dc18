# RUN: %python %s %t
"""Repair climbs only as high as it must, on the layers that need it."""

import re
from pathlib import Path

import graphs
import harness as h
import mpi
import numpy as np
import planted as p
import repairing as r
from graphs import Graph

WIDTH = 32


def reader_of(weight):
    """Only the first of three layers meets the input as it is."""
    g = Graph()
    y = g.op("matmul", [g.input(1, WIDTH), g.constant(weight)], (1, WIDTH), name="first")
    y = g.apply("relu", g.linear(g.apply("tanh", y), name="middle"))
    return h.model_file(g.text(g.linear(y, name="last")))


def rows_of_many_sizes(count=96):
    """The large rows take up a static range."""
    sizes = np.where(np.arange(count) % 4 == 0, 300, 1)[:, None]
    return np.float32(h.generator().uniform(-1, 1, (count, WIDTH)) * sizes)


def common_mode():
    """A model that reads small differences, and data with a large part in common."""
    weight = np.eye(WIDTH) - np.roll(np.eye(WIDTH), 1, 0)
    return reader_of(weight / 2), lambda: h.normal(96, WIDTH) + 100 * h.normal(96, 1)


def bad_weights():
    weights = p.make_weights(8)
    p.plant_weight_outliers(weights, 5)
    return p.chain(weights)


@h.case
def uneven_channels_get_scales_of_their_own():
    # Too mild for the first choice, but enough after a sensitive layer.
    units = np.where(np.arange(WIDTH) < 2, 4.2, 1)
    model = reader_of(8 * h.normal(WIDTH, WIDTH) / units[:, None])

    def draw():
        return np.float32(h.generator().uniform(-1, 1, (96, WIDTH)) * units)

    result = r.quantize(model, draw())
    assert "'first': scales for each channel" in result.summary, result.summary
    assert "scales for each channel, since" in h.qopt("explain", result.quantized).stdout
    stated = graphs.recipe("activations: {granularity: tensor}")
    assert "balance" not in r.quantize(model, draw(), "--recipe", stated).quantized.read_text()
    assert result.repaired() == {"first": "int8"} and result.sqnr(draw()) > 22


@h.case
def rows_of_many_sizes_get_dynamic_scales():
    result = r.quantize(reader_of(h.normal(WIDTH, WIDTH) / 8), rows_of_many_sizes())
    assert result.repaired() == {"first": "dynamic"}, result.summary
    assert re.search(
        r"'first': dynamic scales.*, since rounding its input caused \d+%", result.summary
    )
    assert result.sqnr(rows_of_many_sizes()) > 24 and not result.warnings


@h.case
def small_differences_get_16_bits():
    model, draw = common_mode()
    result = r.quantize(model, draw())
    assert result.repaired() == {"first": "int16"}, result.summary
    assert (result.share("int8"), result.share("int16")) == (66.6, 33.3), result.summary
    assert result.sqnr(draw()) > 24
    assert "rounding its operands caused" in h.qopt("explain", result.quantized).stdout


@h.case
def bad_weights_need_float():
    result = r.quantize(bad_weights(), p.samples())
    assert result.repaired() == {"fc5": "float"}, result.summary
    assert result.sqnr(p.samples()) > 24 and not result.warnings


@h.case
def strict_stops_before_float():
    result = r.quantize(bad_weights(), p.samples(), "--strict")
    assert result.share("int8") == 100 and not result.repaired(), result.summary
    assert re.search(r"an SQNR of \S+ dB.*without --strict", result.warnings), result.warnings
    model, draw = common_mode()
    assert r.quantize(model, draw(), "--strict").repaired() == {"first": "int16"}


@h.case
def what_a_recipe_states_stands():
    model, draw = common_mode()
    data = h.data_file(draw())
    for rule, expected in [
        ("activations: {type: u8}", "int8"),
        ("precision: dynamic", "int8"),
        ("activations: {scale: 2, zero_point: 128}", "int8"),
        ("activations: {dynamic: false}", "int16"),
    ]:
        recipe = graphs.recipe(f"rules: [{{match: {{name: first}}, {rule}}}]")
        result = r.quantize(model, data, "--recipe", recipe)
        first = result.rows()["first"]
        assert first["precision"] == expected, (rule, result.summary)
        assert "dynamic: false" not in rule or not first["dynamic_reason"]
        assert ("repair keeps to the recipe" in result.warnings) == (expected == "int8"), rule

    recipe = graphs.recipe("rules: [{match: {name: fc5}, quantize: true}]")
    assert r.quantize(bad_weights(), p.samples(), "--recipe", recipe).share("int8") == 100


@h.case
def what_a_spec_states_stands():
    model, draw = common_mode()
    specs = "{qopt.operands = [#qopt.spec<u8>, #qopt.spec<i8, scheme = symmetric>]}"
    text = re.sub(r"(qopt.matmul %x0, \S+)", rf"\1 {specs}", model.read_text())
    result = r.quantize(text, draw())
    assert result.share("int8") == 100 and not result.rows()["first"]["dynamic_reason"]
    assert "the specs in the model" in result.warnings, result.warnings


@h.case
def the_saved_recipe_gives_the_same_model():
    coarse, draw = common_mode()
    for model, data in (coarse, h.data_file(draw())), (bad_weights(), p.samples()):
        result = r.quantize(model, data, "--save-recipe", "saved.yaml")
        again = r.quantize(model, data, "--recipe", "saved.yaml")
        assert result.repaired() and "repaired" not in again.summary
        assert again.quantized.read_bytes() == result.quantized.read_bytes()


@h.case
def order_threads_and_ranks_do_not_matter():
    # More runs than the check keeps.
    model, data = reader_of(h.normal(WIDTH, WIDTH) / 8), rows_of_many_sizes(1500)
    result = r.quantize(model, data, "--threads", 1)
    assert result.repaired() and "on 1024 run(s)" in result.summary
    shuffled = r.quantize(model, h.generator().permutation(data), "--threads", 3)
    assert shuffled.quantized.read_bytes() == result.quantized.read_bytes()
    job = mpi.qopt(3, "quantize", model, "--data", h.data_file(data), "-o", "ranks.mlir")
    assert job.stdout == result.summary
    assert Path("ranks.mlir").read_bytes() == result.quantized.read_bytes()


@h.case
def explain_train_and_the_pipeline_repair_too():
    model, draw = common_mode()
    data = h.data_file(draw())
    for flags, expected in ([], "int16"), (["--no-repair"], "int8"):
        assert graphs.explain(model, "--data", data, *flags)["first"]["precision"] == expected
        h.qopt("train", model, "--data", data, "--steps", 3, "-o", "trained.mlir", *flags)
        assert graphs.explain("trained.mlir")["first"]["precision"] == expected
        piped = h.opt(model, f"--qopt-quantize=data={data} repair={int(not flags)}")
        assert graphs.explain(piped)["first"]["precision"] == expected


h.main()
