# RUN: %python %s %t
import harness as h
import libraries as lib
import numpy as np

MODEL = """!t = tensor<?x?xf32>
func.func @main(%x: !t) -> !t {
  %y = qopt.hardmax %x : !t
  return %y : !t
}"""


@h.case
def marks_the_first_of_the_largest():
    library = lib.compile_model(MODEL, "hardmax")
    for length in 1, 5, 70:
        x = np.round(h.normal(6, length))
        expected = np.eye(length, dtype=np.float32)[x.argmax(-1)]
        h.assert_same(h.run_exactly(MODEL, x), expected)
        h.assert_same(h.run(library, x), expected)


@h.case
def a_row_with_a_nan_has_no_largest():
    x = np.float32([[1, np.nan, 2], [-np.inf, -np.inf, -np.inf]])
    h.assert_same(h.run_exactly(MODEL, x), np.float32([[0, 0, 0], [1, 0, 0]]))


@h.case
def lowers_to_linalg():
    assert "qopt." not in h.opt(MODEL, "--qopt-lower-to-linalg")


h.main()
