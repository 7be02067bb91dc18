# RUN: %python %s %t
"""What each key of a recipe does."""

from pathlib import Path

import graphs
import harness as h
from graphs import Graph

U8 = "#qopt.spec<u8>"
WEIGHT = "#qopt.spec<i8<-127:127>, scheme = symmetric, axis = 1>"


def network():
    g = Graph()
    x = g.apply("relu", g.linear(g.input(16, 8), name="body/fc"), name="body/relu")
    x = g.apply("add", g.linear(x, name="body/fc[1]"), x, name="body/add")
    return g.text(g.linear(x, name="head/fc")), g.data


def annotate(recipe, options="method=minmax", model=None):
    """The text of each op by name, and the warnings."""
    path = recipe if isinstance(recipe, Path) else graphs.recipe(recipe)
    done = h.qopt(h.model_file(model or network()[0]), f"--qopt-annotate=recipe={path} {options}")
    return {op.name: op.text for op in graphs.parse(done.stdout)[0] if op.name}, done.stderr


def floats(recipe):
    ops, warnings = annotate(recipe)
    assert not warnings, warnings
    return [name for name, text in ops.items() if "the recipe says so" in text]


@h.case
def activations():
    for fields, spec in {
        "method: minmax": U8,
        "method: moving_average": "spec<u8, method = moving_average>",
        "method: mse": "spec<u8, method = mse>",
        "method: entropy, type: i8": "spec<i8, method = entropy>",
        "method: percentile, percentile: 99.5": "spec<u8, method = percentile, percentile = 9.95",
        "method: minmax, range: [0, 127], scheme: symmetric": "spec<u8<0:127>, scheme = symmetric>",
        "granularity: channel": "spec<u8, axis = 1>",
        "granularity: channel, axis: 0": "spec<u8, axis = 0>",
        "scale: 0.5, zero_point: 7": "fixed<u8, scale = 5.000000e-01 : f64, zero_point = 7>",
    }.items():
        head = annotate(f"activations: {{{fields}}}", options="")[0]["head/fc"]
        assert head.count(spec) == 2 and WEIGHT in head, f"{fields}\n{head}"


@h.case
def weights():
    for fields, spec in {
        "granularity: tensor": "spec<i8<-127:127>, scheme = symmetric>",
        "granularity: tensor, method: mse": "spec<i8<-127:127>, scheme = symmetric, method = mse>",
        "type: i8, range: [-7, 7]": "spec<i8<-7:7>, scheme = symmetric, axis = 1>",
        "type: u8, scheme: affine": "spec<u8, axis = 1>",
        "scale: 0.25": "fixed<i8<-127:127>, scale = 2.500000e-01 : f64, zero_point = 0>",
    }.items():
        head = annotate(f"weights: {{{fields}}}")[0]["head/fc"]
        assert f"[{U8}, #qopt.{spec}]" in head, f"{fields}\n{head}"


@h.case
def the_option_beats_the_default_method_and_a_rule_beats_the_option():
    ops, _ = annotate(
        "activations: {method: mse}\n"
        "rules: [{match: {name: head/fc}, activations: {method: entropy}}]",
        options="method=percentile",
    )
    assert "method = percentile" in ops["body/fc"] and "method = entropy" in ops["head/fc"]


@h.case
def rules_match_by_name_and_kind():
    def matching(match):
        return floats(f"rules: [{{match: {{{match}}}, quantize: false}}]")

    assert matching("name: body/fc") == ["body/fc"]
    assert matching("name: '*/fc'") == ["body/fc", "head/fc"]
    assert matching("name: 'body/fc[1]'") == ["body/fc[1]"]
    assert matching("op: add") == ["body/add"]
    assert matching("op: linear, name: 'body/*'") == ["body/fc", "body/fc[1]"]
    assert len(matching("")) == 5


@h.case
def later_rules_win():
    off = "{match: {op: matmul}, quantize: false}"
    on = "{match: {name: 'body/*'}, quantize: true}"
    assert floats(f"rules: [{off}, {on}]") == ["head/fc"]
    assert len(floats(f"rules: [{on}, {off}]")) == 3


@h.case
def rules_combine_field_by_field():
    ops, _ = annotate(
        "rules:\n"
        "  - {match: {op: matmul}, weights: {range: [-7, 7]}}\n"
        "  - {match: {name: head/fc}, weights: {granularity: tensor}}"
    )
    assert "i8<-7:7>, scheme = symmetric, axis = 1>" in ops["body/fc"]
    assert "i8<-7:7>, scheme = symmetric>" in ops["head/fc"]


@h.case
def a_rule_on_any_op_of_a_pattern_reaches_its_result():
    ops, _ = annotate("rules: [{match: {name: body/fc}, activations: {type: i8}}]")
    assert "qopt.result = #qopt.spec<i8>" in ops["body/relu"]
    assert "#qopt.spec<i8>" not in ops["head/fc"]


@h.case
def a_fixed_range_follows_the_type_and_the_scheme():
    g = Graph()
    model = g.text(g.apply("sigmoid", g.linear(g.input(4, 8)), name="gate"))
    for recipe, spec in {
        "activations: {type: i8}": "fixed<i8, scale = 3.906250e-03 : f64, zero_point = -128>",
        "rules: [{match: {op: sigmoid}, activations: {method: mse}}]": "spec<u8, method = mse>",
        "activations: {type: i8, scheme: symmetric}": "zero_point = 0>",
    }.items():
        gate = annotate(recipe, model=model)[0]["gate"]
        assert spec in gate, gate


@h.case
def turning_sharing_off_adds_a_requantize():
    model, data = network()
    recipe = graphs.recipe("rules: [{match: {name: head/fc}, allow_implicit_sharing: false}]")
    for flags, shares in [([], True), (["--recipe", recipe], False)]:
        rows = graphs.explain(graphs.quantize(model, data, *flags))
        assert (rows["head/fc"]["operands"][0]["group"] == rows["body/add"]["group"]) == shares


@h.case
def an_op_left_in_float_is_not_fused():
    model, data = network()
    recipe = graphs.recipe("rules: [{match: {name: body/relu}, quantize: false}]")
    rows = graphs.explain(graphs.quantize(model, data, "--recipe", recipe))
    assert rows["body/fc"]["precision"] == "int8" and rows["body/fc"]["fused_with"] == []
    assert rows["body/relu"]["precision"] == "float"


@h.case
def a_rule_that_matches_nothing_offers_the_nearest_name():
    for match, nearest in [("name: haed/fc", "head/fc"), ("op: matmull", "matmul")]:
        _, warnings = annotate(f"rules:\n  - match: {{{match}}}\n    quantize: false")
        assert ".yaml:3:13: warning: this rule matches no op" in warnings, warnings
        assert f"did you mean '{nearest}'?" in warnings


@h.case
def a_pattern_that_matches_nothing_is_a_warning():
    _, warnings = annotate("patterns:\n  - {name: idle, ops: [matmul, sin]}")
    assert ".yaml:3:6: warning: the pattern 'idle' fuses nothing" in warnings, warnings


@h.case
def crlf_and_a_byte_order_mark_read_as_a_clean_file():
    text = "# Head.\nversion: 1\nrules:\n  - match:\n      name: head/fc\n    quantize: false\n"
    for start, newline in [("", "\r\n"), ("\ufeff", "\n"), ("\ufeff", "\r\n")]:
        Path("saved.yaml").write_bytes((start + text.replace("\n", newline)).encode())
        assert floats(Path("saved.yaml")) == ["head/fc"]


h.main()
