# RUN: %python %s %t
# How arrays become runs, and runs become results.
from pathlib import Path

import harness as h
import numpy as np

DIFFERENCE = """func.func @main(
    %a: tensor<2x3xf32> {qopt.name = "a"}, %b: tensor<2x3xf32> {qopt.name = "b"})
    -> (tensor<2x3xf32> {qopt.name = "z"}, tensor<2x3xf32> {qopt.name = "y"}) {
  %z = qopt.elementwise sub %a, %b : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %z, %a : tensor<2x3xf32>, tensor<2x3xf32>
}"""


def negation(shape):
    type = f"tensor<{shape}f32>"
    return f"""func.func @main(%x: {type}) -> {type} {{
      %y = qopt.elementwise neg %x : ({type}) -> {type}
      return %y : {type}
    }}"""


@h.case
def arrays_match_by_name_and_outputs_keep_their_order():
    a, b = h.normal(2, 3), h.normal(2, 3)
    outputs = h.run_named(DIFFERENCE, {"b": b, "labels": np.arange(7), "a": a})
    assert list(outputs) == ["z", "y"]
    h.assert_same(list(outputs.values()), [a - b, a])


@h.case
def unnamed_arrays_match_by_position():
    a, b = h.normal(2, 3), h.normal(2, 3)
    h.assert_same(h.run(DIFFERENCE, [a, b]), [a - b, a])


@h.case
def concatenated_samples():
    x = h.normal(6, 3)
    h.assert_same(h.run(negation("2x3x"), x), -x)


@h.case
def stacked_samples_are_concatenated():
    x = h.normal(5, 2, 3)
    h.assert_same(h.run(negation("2x3x"), x), -x.reshape(10, 3))


@h.case
def scalar_stays_a_scalar():
    h.assert_same(h.run_exactly(negation(""), np.array(2, np.float32)), np.array(-2, np.float32))


@h.case
def many_scalars_become_a_vector():
    x = h.normal(4)
    h.assert_same(h.run(negation(""), x), -x)


@h.case
def empty_array_keeps_its_shape():
    for shape, x in [("0x3x", h.normal(0, 3)), ("?x3x", h.normal(0, 3)), ("2x?x", h.normal(2, 0))]:
        h.assert_same(h.run_exactly(negation(shape), x), x)


@h.case
def folder_is_read_in_order_of_names():
    x = h.normal(6, 3)
    Path("data").mkdir()
    np.savez_compressed("data/b.npz", anything=x[2:])
    np.save("data/a.npy", x[:2].astype(np.float64))
    Path("data/notes.txt").write_text("skipped")
    h.assert_same(h.run(negation("2x3x"), "data"), -x)


@h.case
def one_output_as_npy():
    x = h.normal(2, 3)
    h.qopt("run", h.model_file(negation("2x3x")), "--data", h.data_file(x), "-o", "y.npy")
    h.assert_same(np.load("y.npy"), -x)


@h.case
def output_may_replace_the_data():
    x = h.normal(4, 3)
    data = h.data_file(x)
    h.qopt("run", h.model_file(negation("2x3x")), "--data", data, "-o", data)
    h.assert_same(np.load(data)["output0"], -x)


@h.case
def samples_must_fill_whole_batches():
    model, data = h.model_file(negation("2x3x")), h.data_file(h.normal(5, 3))
    h.fails("run", model, "--data", data, "-o", "y.npz", saying=["5 samples", "batch of 2"])


@h.case
def inputs_must_give_as_many_runs():
    model, data = h.model_file(DIFFERENCE), h.data_file([h.normal(4, 3), h.normal(6, 3)])
    h.fails("run", model, "--data", data, "-o", "y.npz", saying=["'a'", "'b'", "2", "3"])


h.main()
