# RUN: %python %s %t
"""Statistics are saved, merged and reused."""

import json
from pathlib import Path

import graphs
import harness as h
import numpy as np
import observed
from graphs import Graph

FIXTURE = Path(__file__).resolve().parent / "Inputs" / "statistics-v1.json"


def network():
    g = Graph()
    hidden = g.apply("relu", g.linear(g.input(1, 16), name="first"), name="relu")
    return h.model_file(g.text(g.apply("sigmoid", g.linear(hidden, name="second"), name="gate")))


def quantize(model, *flags):
    return h.qopt("quantize", model, "-o", "-", "--threads", 1, *flags).stdout


def save(model, data, *flags):
    path = h.fresh_path(".json")
    quantize(model, "--data", h.data_file(data), "--save-statistics", path, *flags)
    return path


@h.case
def another_method_needs_no_data():
    model, data = network(), h.data_file(h.normal(40, 16) ** 3)
    saved = save(model, data, "--method", "minmax")
    results = set()
    for method in ["minmax", "moving_average", "percentile", "mse", "entropy"]:
        reused = quantize(model, "--statistics", saved, "--method", method)
        assert reused == quantize(model, "--data", data, "--method", method), method
        results.add(reused)
    assert len(results) >= 3


@h.case
def another_recipe_needs_no_data():
    model, data = network(), h.data_file(h.normal(40, 16))
    recipe = graphs.recipe(
        "activations: {type: i8, scheme: symmetric, method: entropy}\n"
        "weights: {granularity: tensor}\n"
        "rules:\n"
        "  - {match: {name: second}, allow_implicit_sharing: false}\n"
        "  - {match: {name: gate}, activations: {method: minmax}}"
    )
    reused = quantize(model, "--statistics", save(model, data), "--recipe", recipe)
    assert reused == quantize(model, "--data", data, "--recipe", recipe)


@h.case
def a_value_that_was_not_observed_needs_data():
    model = network()
    recipe = graphs.recipe("rules: [{match: {name: relu}, quantize: false}]")
    flags = ["--statistics", save(model, h.normal(4, 16)), "--recipe", recipe, "-o", "out.mlir"]
    h.fails("quantize", model, *flags, saying="no saved statistics of the result of matmul 'first'")


@h.case
def parts_merge_into_the_whole():
    model, data = network(), h.normal(40, 16)
    first, second = save(model, data[:7]), save(model, data[7:])

    def by_mse(*flags):
        return quantize(model, "--method", "mse", *flags)

    whole = by_mse("--data", h.data_file(data))
    assert by_mse("--statistics", first) != whole
    assert by_mse("--statistics", first, "--statistics", second) == whole
    assert by_mse("--statistics", second, "--statistics", first, "--save-statistics", "m") == whole
    assert by_mse("--statistics", "m") == whole
    assert by_mse("--statistics", first, "--data", h.data_file(data[7:])) == whole


@h.case
def moving_averages_do_not_merge():
    model = network()
    flags = ["--statistics", save(model, h.normal(2, 16)), "--data", h.data_file(h.normal(2, 16))]
    flags += ["--method", "moving_average", "-o", "out.mlir"]
    h.fails("quantize", model, *flags, saying="moving averages cannot be merged")


@h.case
def other_weights_do_not_take_the_statistics():
    flags = ["--statistics", save(network(), h.normal(4, 16)), "-o", "out.mlir"]
    h.fails("quantize", network(), *flags, saying="no saved statistics of the result of relu")


@h.case
def another_model_is_refused():
    flags = ["--statistics", FIXTURE, "-o", "out.mlir"]
    h.fails("quantize", network(), *flags, saying="holds the statistics of another model")


OBSERVED = observed.model(["u8", "u8, method = percentile, percentile = 75.0"], (1, 6))


@h.case
def version_1_is_read():
    found = graphs.ranges(observed.calibrate(OBSERVED, statistics=FIXTURE).stdout)
    np.testing.assert_allclose(found, [(-1, 3), (0, 2)], 0.005)


@h.case
def version_2_adds_to_version_1():
    data = np.float32([[-1, 0, 2, 2, 3, np.nan]])
    observed.calibrate(OBSERVED, data=data, save_statistics="saved.json")
    saved = json.loads(Path("saved.json").read_text())
    for value in saved["values"].values():
        assert value.pop("channels")[0] == [[-1, -1], 1, "AAAA/////////////////w=="]
        assert value.pop("moments") == {}
    assert saved == json.loads(FIXTURE.read_text()) | {"version": 2}


@h.case
def damaged_files_are_refused():
    text = FIXTURE.read_text()

    def with_field(field, value):
        contents = json.loads(text)
        next(iter(contents["values"].values()))[field] = value
        return json.dumps(contents)

    for contents, message in [
        ("", "cut short"),
        (text[:-20], "cut short"),
        ("[]", "not a statistics file"),
        ("[" * 100_000, "limit of 256 levels"),
        ("version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (text.replace('"version":1', '"version":3'), "has version 3, and this qopt reads up to"),
        (with_field("extremes", [[3, -1]]), "expected [min, max]"),
        (with_field("extremes", [[0, 1e39]]), "expected [min, max]"),
        (with_field("extremes", [[-1, 3], [0, 1]]), "channels"),
        (with_field("extremes", [[0, 1]]), "extremes contradict"),
        (with_field("moving_average", [[-1, 4]]), "extremes contradict"),
        (with_field("histogram", [[40000, 1]]), "extremes contradict"),
        (with_field("histogram", [[32768, 1 << 63]] * 2), "more than 2^56"),
        (with_field("channels", [[[0, 1], 1, "AAAAAg" + "A" * 16 + "=="]]), "extremes contradict"),
        (with_field("histogram", [[1 << 20, 1]]), "expected [key, count]"),
        (with_field("histogram", None), "histogram"),
        (with_field("channels", [[[0, 1], 1, "AA=="]]), "expected [[min, max], count, sum]"),
        (with_field("moments", {"1": "?"}), "expected sums in base64"),
        (with_field("non_finite", "many"), "non_finite"),
    ]:
        Path("bad.json").write_text(contents)
        h.fails(h.model_file(OBSERVED), "--qopt-calibrate=statistics=bad.json", saying=message)


@h.case
def a_missing_file_is_named():
    done = observed.calibrate(OBSERVED, statistics="absent.json", status=1)
    assert "cannot read 'absent.json'" in done.stderr


h.main()
