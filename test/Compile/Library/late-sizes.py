# RUN: %python %s %t
"""Sizes that a model reads from its data."""

from pathlib import Path

import harness as h
import libraries as lib
import numpy as np

# Gives the first `count` squares plus one, and a value that is computed before the read.
MODEL = """!n = tensor<i64>
func.func @main(%count: !n) -> (tensor<?xi64>, !n) {
  %one = qopt.constant dense<1> : !n
  %early = qopt.elementwise add %count, %one : (!n, !n) -> !n
  %wanted = qopt.elementwise sub %early, %one : (!n, !n) -> !n
  %size = qopt.read_size %wanted : !n
  %0 = qopt.iota [0, %size] : tensor<?xi64> loc("positions")
  %1 = qopt.elementwise mul %0, %0 : (tensor<?xi64>, tensor<?xi64>) -> tensor<?xi64>
  %2 = qopt.elementwise sub %early, %wanted : (!n, !n) -> !n
  %3 = qopt.elementwise add %1, %2 : (tensor<?xi64>, !n) -> tensor<?xi64>
  return %3, %early : tensor<?xi64>, !n
}"""


@h.case
def each_run_has_its_own_sizes():
    # The large count moves the arena while values in it are alive.
    counts = np.int64([3, 0, 500_000, 7])
    expected = [np.concatenate([np.arange(count) ** 2 + 1 for count in counts]), counts + 1]
    h.assert_same(h.run_exactly(MODEL, counts), expected)
    h.assert_same(h.run(lib.compile_model(MODEL, "squares"), counts), expected)


@h.case
def a_size_that_does_not_fit_names_its_op():
    library = lib.compile_model(MODEL, "squares")
    for model, *flags in [library], [h.model_file(MODEL)], [h.model_file(MODEL), "--reference"]:
        run = ["run", model, "-o", "out.npz", *flags, "--data"]
        h.fails(*run, h.data_file(np.int64([-1])), saying=["iota", "error"])
        h.fails(*run, h.data_file(np.int64([2**62])), saying="error")


@h.case
def each_stage_reads_back():
    assert "qopt.read_size" in h.opt(MODEL, "--qopt-compile", "--verify-roundtrip")
    h.qopt("bench", h.model_file(MODEL), "--profile", "--runs", 2)


@h.case
def a_c_program_learns_the_shape_after_the_run():
    lib.compile_model(MODEL, "squares")
    Path("main.c").write_text(r"""
    #include "squares.h"
    #include <stdio.h>
    int main(void) {
      qopt_context *context;
      squares_create(2, &context);
      const qopt_port *port = squares_describe(context)->outputs;
      printf("%d %d %d,", squares_api_version(), (int)port->bytes, !squares_output(context, 0));
      for (int64_t count = 4, next; count > -2; count -= 5) {
        qopt_status status = squares_run(context, (const void *[]){&count}, (void *[]){0, &next});
        const int64_t *squares = squares_output(context, 0);
        printf(" %d %d", status, squares ? (int)squares[port->shape[0] - 1] : -1);
      }
      squares_destroy(context);
    }""")
    assert lib.call(lib.build_c("main.c", "-lsquares")) == "2 -1 1, 0 10 4 -1"


h.main()
