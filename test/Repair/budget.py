# RUN: %python %s %t
"""`--min-sqnr` and `--max-drop` climb the ladder as far as they must, and no further."""

import re
from pathlib import Path

import graphs
import harness as h
import numpy as np
import planted as p


def command(model, data, *flags):
    return ["quantize", model, "--data", data, "-o", "out.mlir", "--threads", 1, *flags]


def search(model, data, *flags):
    """The layers kept in float and the summary, once the recipe has given the model again."""
    summary = h.qopt(*command(model, data, *flags)).stdout
    again = h.quantize(model, data, "--recipe", "out.recipe.yaml")
    assert again.read_bytes() == Path("out.mlir").read_bytes()
    rows = graphs.explain("out.mlir").values()
    return {r["name"] for r in rows if (r["op"], r["precision"]) == ("matmul", "float")}, summary


def deep_model(names=None):
    weights = p.make_weights(30)
    p.plant_weight_outliers(weights, 11)
    return p.chain(weights, names)


@h.case
def only_the_planted_layer_stays_in_float():
    model, data = deep_model(), p.samples()
    floats, summary = search(model, data, "--min-sqnr", 22)
    assert floats == {"fc11"}, summary
    assert int(re.search(r"after (\d+) trial", summary)[1]) <= 3, summary
    assert 'reason: "rounding its operands caused' in Path("out.recipe.yaml").read_text()
    held_out = np.load(data)["arr_0"][1::2]
    sqnr = h.sqnr(h.run("out.mlir", held_out), h.run(model, held_out))
    assert sqnr >= 22 and f"checked on 24 other runs: an SQNR of {sqnr:.1f} dB" in summary


@h.case
def by_accuracy_too_and_under_any_name():
    names = [f"fc{number}" for number in range(30)]
    names[11] = 'fc* "[1]" {a,b}\\ #\né'
    model, data = deep_model(names), p.samples(200)
    np.savez("labels.npz", other=[0], labels=h.run(model, data).argmax(1))
    floats, summary = search(model, data, "--max-drop", 12, "--labels", "labels.npz")
    assert floats == {names[11]}, summary


@h.case
def a_bad_activation_needs_no_float():
    weights = p.make_weights(12)
    p.plant_activation_outlier(weights, 5)
    recipe = graphs.recipe("refine: {balance_channels: false}")
    floats, summary = search(p.chain(weights), p.samples(), "--recipe", recipe, "--min-sqnr", 25)
    assert not floats and "'fc6': 16-bit activations" in summary, summary


@h.case
def no_repair_leaves_only_the_gate():
    arguments = command(deep_model(), p.samples(), "--no-repair", "--min-sqnr", 22)
    h.fails(*arguments, saying="cannot meet --min-sqnr 22")


@h.case
def the_users_recipe_and_method_are_carried_over():
    recipe = graphs.recipe(
        "activations:\n  type: i8\n  method: entropy\npatterns:\nrules:\n"
        "  - match:\n      name: fc[01]\n    quantize: false\n"
        "  - match: {name: fc9}\n    weights: {range: [-1, 1]}"
    )
    flags = ["--recipe", recipe, "--method", "minmax", "--min-sqnr", 25]
    assert search(p.chain(p.make_weights(12)), p.samples(), *flags)[0] == {"fc0", "fc1", "fc9"}
    assert "activations: {type: i8, method: minmax}" in Path("out.recipe.yaml").read_text()


@h.case
def a_budget_that_holds_already_changes_nothing():
    model, data = p.chain(p.make_weights(3)), p.samples()
    assert search(model, data, "--min-sqnr", 10)[0] == set()
    assert h.quantize(model, data).read_bytes() == Path("out.mlir").read_bytes()


@h.case
def a_tight_budget_holds_with_many_layers():
    model, data = p.chain(p.make_weights(12)), p.samples()
    floats, summary = search(model, data, "--min-sqnr", 36)
    assert 2 < len(floats) < 11, summary
    h.assert_sqnr(h.run("out.mlir", data), h.run(model, data), 36)


@h.case
def an_impossible_budget_gives_the_best_figure_and_no_file():
    errors = h.fails(
        *command(p.chain(p.make_weights(4)), p.samples(), "--min-sqnr", 90),
        saying=["cannot meet --min-sqnr 90", "3 of 4 layers"],
    )
    assert 35 < float(re.search(r"best reached is an SQNR of (\S+) dB", errors)[1]) < 60
    assert not list(Path().glob("out.*"))


@h.case
def the_held_out_samples_can_refuse():
    model, x = p.chain(p.make_weights(2)), np.abs(h.normal(40, p.WIDTH))
    x[1::2] /= 200
    static = graphs.recipe("activations: {type: u8, dynamic: false}")
    arguments = command(model, h.data_file(x), "--min-sqnr", 25)
    h.fails(*arguments, "--recipe", static, saying="cannot meet")
    assert "cheaper choice(s) failed there" in h.qopt(*arguments).stdout


@h.case
def bad_requests():
    model, data = p.chain(p.make_weights(2)), p.samples(4)
    h.fails(*command(model, data, "--max-drop", 1), saying="--max-drop needs --labels")
    h.fails(*command(model, p.samples(1), "--min-sqnr", 1), saying="two runs at least")
    Path("out.recipe.yaml").write_text("version: 1 # mine\n")
    flags = ["--min-sqnr", 1, "--recipe", "out.recipe.yaml"]
    h.fails(*command(model, data, *flags), saying="would replace 'out.recipe.yaml'")
    for flags, message in [
        (["--min-sqnr", 1, "--max-drop", 1], "excludes"),
        (["--min-sqnr", "nan"], "must be a number"),
        (["--max-drop", -1], "not in range"),
        (["--labels", "l.npy"], "requires --max-drop"),
    ]:
        h.fails(*command(model, data, *flags), saying=message, status=2)


h.main()
