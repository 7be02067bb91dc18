# RUN: %python %s %t
"""`--strict` fails if a convolution or matmul stays in float unasked."""

from pathlib import Path

import graphs
import harness as h
from graphs import Graph


def command(depth, tail="relu"):
    g = Graph()
    y = g.apply(tail, g.linear(g.input(1, depth), 2, name="fc"))
    return ["quantize", h.model_file(g.text(y)), "--data", h.data_file(g.data), "-o", "out.mlir"]


@h.case
def a_float_matmul_fails_and_writes_nothing():
    message = "--strict: matmul 'fc' is left in float: a sum of 70000 products could overflow"
    h.fails(*command(70000), "--strict", saying=message)
    assert not Path("out.mlir").exists()


@h.case
def without_the_flag_it_is_only_listed():
    summary = h.qopt(*command(70000)).stdout
    assert "multiply-adds in int8: 0.0%" in summary and "matmul 'fc': a sum of" in summary


@h.case
def annotating_first_does_not_count_as_asking():
    name, model, *flags = command(70000)
    annotated = h.model_file(h.opt(model, "--qopt-annotate"))
    h.fails(name, annotated, *flags, "--strict", saying="is left in float")


@h.case
def the_recipe_may_ask_for_it():
    recipe = graphs.recipe("rules: [{match: {name: fc}, quantize: false}]")
    summary = h.qopt(*command(8), "--strict", "--recipe", recipe).stdout
    assert "matmul 'fc': the recipe says so" in summary


@h.case
def a_spec_that_no_kernel_takes_fails():
    recipe = graphs.recipe("weights: {axis: 0}")
    errors = h.fails(*command(8), "--strict", "--recipe", recipe, saying="vary along axis 0")
    assert "qopt.row" not in errors, errors


@h.case
def other_float_ops_are_allowed():
    summary = h.qopt(*command(8, "sin"), "--strict").stdout
    assert "multiply-adds in int8: 100.0%" in summary and "left in float: 1 of" in summary


@h.case
def an_integer_model_leaves_nothing():
    assert "left in float: nothing" in h.qopt(*command(8), "--strict").stdout


h.main()
