# RUN: %python %s %t
"""`--strict` fails if a convolution or matmul stays in float unasked."""

from pathlib import Path

import graphs
import harness as h
from graphs import Graph


def command(depth, epilogue="relu"):
    g = Graph()
    y = g.apply(epilogue, g.linear(g.input(1, depth), 2, name="fc"))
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


PRODUCT = "%y = qopt.matmul %a, %w : (!t, !t) -> !t"
IN_LOOP = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %y = scf.for %i = %c0 to %c3 step %c1 iter_args(%h = %a) -> !t {
    %p = qopt.matmul %h, %w : (!t, !t) -> !t
    scf.yield %p : !t
  }"""
IN_HALVES = """
  %h = arith.truncf %a : !t to !h
  %z = arith.constant dense<0.0> : !h
  %p = linalg.matmul ins(%h, %h : !h, !h) outs(%z : !h) -> !h
  %y = arith.extf %p : !h to !t"""
IN_BUFFERS = """
  %m = bufferization.to_buffer %a : !t to !m
  %o = memref.alloc() : !m
  linalg.matmul ins(%m, %m : !m, !m) outs(%o : !m)
  %y = bufferization.to_tensor %o : !m to !t"""
IN_CALLEE = "%y = call @part(%a) : (!t) -> !t"


def after_a_matmul(body, callee=PRODUCT):
    """The arguments that quantize a matmul, and then `body`."""
    weight = f"%w = qopt.constant {h.dense(h.normal(2, 2))}"
    model = f"""
    !t = tensor<2x2xf32>
    !h = tensor<2x2xf16>
    !m = memref<2x2xf32>
    func.func @main(%x: !t) -> !t {{
      {weight}
      %a = qopt.matmul %x, %w : (!t, !t) -> !t
      {body}
      return %y : !t
    }}
    func.func private @part(%a: !t) -> !t {{
      {weight}
      {callee}
      return %y : !t
    }}"""
    return ["quantize", h.model_file(model), "--dynamic", "-o", "out.mlir"]


@h.case
def a_matmul_that_quantization_does_not_reach_fails():
    for arguments, saying in [
        (after_a_matmul(IN_CALLEE, IN_HALVES), "--strict: matmul"),
        (after_a_matmul(IN_HALVES), "--strict: matmul"),
        (after_a_matmul(IN_BUFFERS), "--strict: linalg.matmul"),
    ]:
        h.fails(*arguments, "--strict", saying=saying)
        assert "multiply-adds in int8: 50.0%" in h.qopt(*arguments).stdout


@h.case
def a_function_that_is_never_called_does_not_count():
    h.qopt(*after_a_matmul(PRODUCT, IN_HALVES), "--strict")
    h.qopt(*after_a_matmul(IN_CALLEE, IN_LOOP), "--strict")


h.main()
