# RUN: %python %s %t
"""What the graph and the statistics show is handled before any repair."""

import harness as h
import numpy as np
import planted as p
import repairing as r
from graphs import Graph


def first_choice(g, result, data):
    return r.quantize(g.text(result), data, "--no-repair")


def mean_square(g, x):
    return g.reduce("mean", g.apply("mul", x, x), [2])


def divide_by_root(g, x, spread):
    return g.apply("div", x, g.apply("sqrt", g.apply("add", spread, 1e-6)))


def rms_norm(g, x):
    return divide_by_root(g, x, g.reduce("mean", g.apply("pow", x, 2.0), [2]))


def l2_norm(g, x):
    length = g.apply("sqrt", g.reduce("sum", g.apply("mul", x, x), [2]))
    return g.apply("mul", g.apply("div", x, g.apply("max", length, 1e-6)), 5.0)


def layer_norm_by_moments(g, x):
    mean = g.reduce("mean", x, [2])
    variance = g.apply("sub", mean_square(g, x), g.apply("mul", mean, mean))
    return divide_by_root(g, g.apply("sub", x, mean), variance)


def group_norm(g, x):
    groups = g.reshape(x, 1, 12, 16)
    centred = g.apply("sub", groups, g.reduce("mean", groups, [2]))
    return g.reshape(divide_by_root(g, centred, mean_square(g, centred)), *x.shape)


def mean_magnitude_norm(g, x):
    return g.apply("div", x, g.reduce("mean", g.apply("abs", x), [2]))


@h.case
def a_norm_in_any_spelling_survives_a_huge_value():
    def draw():
        x = h.normal(16, 6, 32)
        x[:, 0, 7] = 2000
        return x

    for norm in rms_norm, l2_norm, layer_norm_by_moments, group_norm, mean_magnitude_norm:
        g = Graph()
        x = g.input(1, 6, 32)
        for _ in range(2):
            x = g.apply("add", x, g.linear(g.apply("relu", g.linear(norm(g, x)))))
        result = first_choice(g, g.linear(norm(g, x)), draw())
        assert result.share("int8") == 100, result.summary
        assert result.sqnr(draw()) > 24, f"{norm.__name__}: {result.summary}"


@h.case
def an_rms_norm_is_one_op_with_the_bits_of_its_spelling():
    g = Graph()
    x = g.input(3, 5, 40)
    gains = h.normal(40)
    text = g.text(g.apply("mul", rms_norm(g, x), g.constant(gains)))
    prepared = h.opt(text, "--qopt-prepare")
    assert "qopt.rms_norm" in prepared and "qopt.reduce" not in prepared, prepared
    found = h.run_exactly(prepared, g.data, targets=h.native_targets())
    values = np.float64(g.data[0])
    expected = values / np.sqrt(np.mean(values**2, -1, keepdims=True) + 1e-6) * gains
    h.assert_sqnr(found, expected, 130)


@h.case
def what_flows_into_a_magnifying_function_is_not_rounded():
    functions = {
        "log": lambda g, x: g.apply("log", x),
        "sqrt": lambda g, x: g.apply("sqrt", x),
        "div": lambda g, x: g.apply("div", 1.0, x),
        "pow": lambda g, x: g.apply("pow", x, 0.3),
        "exp": lambda g, x: g.apply("exp", x),
    }
    for name, function in functions.items():
        g = Graph()
        y = g.linear(g.input(1, 4, 16), name="before")
        energy = g.reduce("mean", g.apply("add", g.apply("abs", y), 0.1), [1])
        rows = first_choice(g, g.linear(function(g, energy)), h.normal(32, 4, 16)).rows()
        rounded = [row["name"] for row in rows.values() if row["group"]]
        # At most the input of the last layer.
        assert len(rounded) <= 1 and rows["before"]["dynamic_reason"], (name, rounded)


@h.case
def arithmetic_after_the_last_layer_is_not_rounded():
    g = Graph()
    y = g.conv(g.input(1, 6, 6, 8))
    scaled = g.apply("mul", g.apply("sigmoid", y), g.constant(10.0 ** np.arange(-4, 4)))
    result = first_choice(g, g.concat([scaled, y]), h.normal(16, 6, 6, 8))
    found, expected = result.outputs(h.normal(16, 6, 6, 8))
    assert min(h.sqnr(found[..., i], expected[..., i]) for i in range(16)) > 28


@h.case
def columns_in_different_units_get_scales_and_offsets_of_their_own():
    units = 10 ** np.linspace(-2, 5, 24)
    offsets = 50 * units * (np.arange(24) % 3 == 0)
    weight = h.normal(24, 32) / units[:, None]
    g = Graph()
    operands = [g.input(1, 24), g.constant(weight), g.constant(-offsets @ weight)]
    y = g.linear(g.apply("relu", g.op("matmul", operands, (1, 32), name="first")), 8)

    def draw():
        return np.float32(h.normal(128, 24) * units + offsets)

    result = first_choice(g, y, draw())
    assert result.share("int8") == 100 and not result.rows()["first"]["dynamic_reason"]
    assert result.sqnr(draw()) > 28, result.summary
    report = p.compare(result.model, result.quantized, h.data_file(draw()))
    assert not report["warnings"] and report["layers"][0]["sqnr_alone_db"] > 28, report
    # The map is in the kernel that quantizes the input anyway.
    assert h.opt(result.quantized, "--qopt-fuse").count(" = qopt.map ") == 1


@h.case
def a_constant_input_is_named_and_not_trusted():
    g = Graph()
    x, state = g.input(1, 16), g.input(1, 16)
    y = g.linear(g.apply("relu", g.apply("add", g.linear(x), g.linear(state))))
    text = g.text(y).replace("%x1: tensor<1x16xf32>", '%x1: tensor<1x16xf32> {qopt.name = "state"}')
    for constant in np.zeros((32, 16), np.float32), np.repeat(h.normal(1, 16) / 50, 32, 0):
        result = r.quantize(text, [h.normal(32, 16), constant])
        assert "input 'state' was constant" in result.warnings, result.warnings
        assert result.share("int8") == 100
        assert result.sqnr([h.normal(32, 16), 3 * h.normal(32, 16)]) > 28
    assert not r.quantize(text, [h.normal(32, 16), h.normal(32, 16)]).warnings


@h.case
def rare_large_values_get_dynamic_scales():
    g = Graph()
    y = g.linear(g.apply("exp", g.apply("mul", g.input(1, 16), 2.0)), name="reader")
    result = first_choice(g, y, h.normal(128, 16))
    assert "rare, large values" in result.rows()["reader"]["dynamic_reason"]
    assert result.sqnr(h.normal(2000, 16)) > 28

    units = 10 ** np.linspace(-2, 4, 16)
    g = Graph()
    weight = g.constant(h.normal(16, 16) / units[:, None])
    y = g.op("matmul", [g.input(1, 16), weight], (1, 16))
    skewed = [np.float32(np.exp(1.3 * h.normal(count, 16)) * units) for count in (128, 2000)]
    assert first_choice(g, y, skewed[0]).sqnr(skewed[1]) > 28


@h.case
def a_range_that_rests_on_few_values_is_named():
    g = Graph()
    y = g.linear(g.input(1, 16))
    assert "input 0 rests on only 32 values" in first_choice(g, y, h.normal(2, 16)).summary
    assert "rests on" not in first_choice(g, y, h.normal(8, 16)).summary


h.main()
