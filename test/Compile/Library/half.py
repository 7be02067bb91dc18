# RUN: %python %s %t
"""Ports that callers hold in 16-bit floats."""

import harness as h
import libraries as lib
import numpy as np


def copying(source, target, size):
    return f"""!t = tensor<{size}xf32>
    func.func @main(%x: !t {source}) -> (!t {target}) {{
      %y = qopt.slice %x axis 0 [0, {size}] : !t to !t
      return %y : !t
    }}"""


def neighbours(values):
    """Each value, each tie between two, and the floats beside those."""
    ties = ((values[:-1].astype(np.float64) + values[1:]) / 2).astype(np.float32)
    x = np.concatenate([values, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    return np.concatenate([x, -x, np.float32([np.inf, np.nan, 65519.996, 65520, 1e30])])


F16 = "{qopt.half = f16}"
FINITE_HALVES = np.arange(0x7C00, dtype=np.uint16).view(np.float16)


@h.case
def outputs_round_as_numpy_does():
    x = neighbours(FINITE_HALVES.astype(np.float32))
    with np.errstate(over="ignore"):
        expected = x.astype(np.float16)
    model = copying("", F16, x.size)
    h.assert_same(h.run_exactly(model, x), expected)
    library = lib.compile_model(model, "narrow")
    h.assert_same(h.run(library, x), expected)
    assert lib.run_here(library, x) == lib.pack(expected)


@h.case
def inputs_widen_exactly():
    x = np.concatenate([FINITE_HALVES, -FINITE_HALVES, np.float16([-np.inf])])
    model = copying(F16, "", x.size)
    h.assert_same(h.run_exactly(model, x), x.astype(np.float32))
    assert lib.run_here(lib.compile_model(model, "widen"), x) == lib.pack(x.astype(np.float32))


@h.case
def bfloat16_ties_go_to_even():
    x = np.float32([1 + 2**-8, 1 + 3 * 2**-8, -1 - 2**-8 - 2**-20, 3.4e38])
    expected = np.float32([1, 1 + 2**-6, -1 - 2**-7, np.inf])
    model = copying("{qopt.half = bf16}", "{qopt.half = bf16}", 4)
    h.assert_same(h.run_exactly(model, x), expected)
    h.assert_same(h.run(lib.compile_model(model, "brain"), x), expected)


@h.case
def a_late_output_is_narrowed_too():
    model = f"""func.func @main(%x: tensor<9xf32> {F16}, %n: tensor<i64>)
        -> (tensor<?xf32> {F16}) {{
      %size = qopt.read_size %n : tensor<i64>
      %y = qopt.slice %x axis 0 [0, %size] : tensor<9xf32> to tensor<?xf32>
      return %y : tensor<?xf32>
    }}"""
    x = h.normal(2, 9).astype(np.float16)
    found = h.run(lib.compile_model(model, "late"), [x, np.int64([2, 7])])
    h.assert_same(found, np.concatenate([x[0, :2], x[1, :7]]))


@h.case
def another_type_is_refused():
    model = h.model_file(copying("{qopt.half = f64}", "", 4))
    h.fails("bench", model, saying="qopt.half must be f16 or bf16")


h.main()
