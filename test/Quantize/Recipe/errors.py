# RUN: %python %s %t
"""Each mistake in a recipe is an error with its line and column."""

from pathlib import Path

import harness as h
from graphs import Graph

V = "version: 1\n"

# `^` stands before the place of the error.
MISTAKES = [
    ("^", "a recipe starts with 'version: 1'"),
    ("^rules: []", "a recipe starts with 'version: 1'"),
    ("future: 1\nversion: ^2", "the recipe has version 2, and this qopt reads up to version 1"),
    ("version: ^one", "expected an integer, found 'one'"),
    (V + "^activation: {}", "unknown key 'activation'; did you mean 'activations'?"),
    (V + "weights:\n  ^shceme: affine", "unknown key 'shceme'; did you mean 'scheme'?"),
    (V + "rules: []\n^rules: []", "'rules' is given twice"),
    (V + "activations: ^u8", "expected a mapping with keys from: type, range"),
    (V + "activations: {type: ^i3}", "'i3' is no type"),
    (V + "weights: {^type: i16}", "only activations can have 16 bits"),
    (V + "activations: {type: [^u8]}", "expected a single value"),
    (V + "activations: {scheme: ^odd}", "expected affine, symmetric"),
    (V + "activations: {method: ^kl}", "expected minmax, moving_average, percentile, mse, entropy"),
    (V + "weights: {granularity: ^row}", "expected tensor, channel"),
    (V + "activations: {range: [^0]}", "expected [lowest, highest]"),
    (V + "activations: {^range: [0, 256]}", "must hold 0 and another code, and fit in u8"),
    (V + "activations: {^percentile: 0.999}", "the percentile must be above 50"),
    (V + "activations: {scale: ^big}", "expected a number, found 'big'"),
    (V + "activations: {^scale: 0}", "the scale must be positive"),
    (V + "activations: {^scale: 1, zero_point: -1}", "the zero point -1 is not in [0, 255]"),
    (V + "activations: {^zero_point: 3}", "a 'zero_point' needs a 'scale'"),
    (V + "weights: {^method: mse}", "finds one range for a whole tensor"),
    (V + "rules: {^match: {}}", "expected a list"),
    (V + "rules:\n  - {^quantize: false}", "a rule needs a 'match'"),
    (V + "rules:\n  - match: {^kind: add}", "unknown key 'kind'"),
    (V + "rules:\n  - match: {name: *fc^}", "a value that starts with '*' needs quotes"),
    (V + "rules:\n  - match: {}\n    quantize: ^maybe", "expected true or false, found 'maybe'"),
    (V + "rules:\n  - match: {}\n    weights: {^range: [1, 2]}", "must hold 0"),
    (V + "patterns:\n  - {^ops: [conv]}", "a pattern needs a name"),
    (V + "patterns:\n  - {^name: p}", "needs 1 to 16 steps"),
    (V + "patterns:\n  - {^name: p, ops: ['conv?']}", "cannot be optional"),
    (V + "patterns:\n  - {^name: p, ops: [conv, a b]}", "must be op kinds joined by '|'"),
    (V + "patterns:\n  - {name: p, ops: [add]}\n  - {^name: p, ops: [mul]}", "another pattern"),
    (V + "rules: []\n^@", "not valid YAML"),
    (V + "---\n^rules: []", "a recipe is one YAML document"),
    ("\ufeffversion: 1\r\nweights:\r\n  type: ^f8\r\n", "'f8' is no type"),
]


def refuse(contents, saying):
    g = Graph()
    model = h.model_file(g.text(g.linear(g.input(4, 8))))
    Path("recipe.yaml").write_bytes(contents)
    passes = ["--qopt-annotate=recipe=recipe.yaml", "--qopt-insert-observers"]
    return h.fails(model, *passes, saying=saying)


@h.case
def mistakes_have_a_place():
    misplaced = []
    for text, message in MISTAKES:
        before = text.partition("^")[0].split("\n")
        errors = refuse(text.replace("^", "").encode(), message)
        if f"recipe.yaml:{len(before)}:{len(before[-1]) + 1}: error: " not in errors:
            misplaced.append(f"{text}\n{errors}")
        assert errors.count("error: ") == 1, errors
    assert not misplaced, "\n".join(misplaced)


@h.case
def an_axis_that_a_value_lacks_names_the_op():
    refuse(f"{V}weights: {{axis: 5}}".encode(), ["operand 1 of matmul", "no static axis 5"])


@h.case
def utf_16_is_named():
    refuse(V.encode("utf-16"), "'recipe.yaml': it is UTF-16; save it as UTF-8")


@h.case
def latin_1_is_named():
    recipe = V + 'rules:\n  - match: {name: "café"}'
    refuse(recipe.encode("latin-1"), ["recipe.yaml:3:19", "save the recipe as UTF-8"])


@h.case
def git_lfs_pointer_is_named():
    refuse(b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "git lfs pull")


@h.case
def quantize_reports_the_same_and_writes_nothing():
    Path("recipe.yaml").write_text("version: 2\n")
    command = ["quantize", h.FASHION / "model.mlir", "--data", h.FASHION / "calibration.npz"]
    command += ["-o", "out.mlir", "--recipe"]
    h.fails(*command, "recipe.yaml", saying=["recipe.yaml:1:10", "has version 2"])
    h.fails(*command, "absent.yaml", saying="cannot read the recipe 'absent.yaml'")
    assert not Path("out.mlir").exists()


h.main()
