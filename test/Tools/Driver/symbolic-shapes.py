# RUN: %python %s %t
import json
from pathlib import Path

import harness as h
import numpy as np

STATIC = (Path(__file__).parent / "Inputs" / "tiny.mlir").read_text()
ANY_BATCH = STATIC.replace("1x4x4x2", "?x4x4x2")
ANY_SIZE = STATIC.replace("1x4x4x2", "?x?x?x2")
CENTERING = """func.func @main(%x: tensor<?x1xf32>) -> tensor<?x1xf32> {
  %mean = qopt.reduce mean %x over [0] : (tensor<?x1xf32>) -> tensor<1x1xf32>
  %y = qopt.elementwise sub %x, %mean : (tensor<?x1xf32>, tensor<1x1xf32>) -> tensor<?x1xf32>
  return %y : tensor<?x1xf32>
}"""


@h.case
def symbolic_batch_gives_the_bytes_of_a_fixed_one():
    calibration, x = h.normal(4, 4, 4, 2), h.normal(7, 4, 4, 2)
    model = h.quantize(ANY_BATCH, calibration)
    assert "tensor<?x4x4x2xf32>" in model.read_text()
    h.assert_same(h.run_exactly(model, x), h.run(h.quantize(STATIC, calibration), x))


@h.case
def runs_on_a_size_that_calibration_never_saw():
    Path("data").mkdir()
    for size in (3, 17):
        np.save(f"data/{size}.npy", h.normal(2, size, size, 2))
    x = h.normal(1, 20, 5, 2).clip(-2, 2)
    # Three roundings to 8 bits, over ranges of about eight deviations.
    h.assert_sqnr(h.run_exactly(h.quantize(ANY_SIZE, "data"), x), h.run(ANY_SIZE, x), 30)


@h.case
def rows_that_depend_on_each_other_run_together():
    h.assert_same(h.run(CENTERING, np.float32([[1], [2], [6]])), np.float32([[-2], [-1], [3]]))


@h.case
def shape_pins_the_imported_model():
    text = h.qopt("import", h.model_file(ANY_SIZE), "--shape", "image=?x6x8x2", "-o", "-").stdout
    assert '-> (tensor<?x6x8x2xf32> {qopt.name = "features"})' in text


@h.case
def bench_takes_sizes_from_shape_or_data_and_otherwise_1():
    def count(*flags):
        process = h.qopt(
            "bench", h.model_file(ANY_BATCH), "--runs", 1, "--profile", "--json", *flags
        )
        return sum(row["multiply_adds"] for row in json.loads(process.stdout)["profile"])

    assert count() == 128
    assert count("--shape", "image=3x4x4x2") == 3 * 128
    assert count("--data", h.data_file(h.normal(5, 4, 4, 2))) == 5 * 128


@h.case
def bad_shapes():
    for shape, saying in [
        ("photo=1x4x4x2", "the inputs are image"),
        ("image=1x4x4x3", "the input has the shape ?x4x4x2"),
        ("image=1x4", "the input has the shape ?x4x4x2"),
        ("image=1,4,4,2", "expected a form such as"),
        ("image=-1x4x4x2", "expected a form such as"),
    ]:
        h.fails("bench", h.model_file(ANY_BATCH), "--shape", shape, saying=saying)


@h.case
def size_that_breaks_an_op_names_it():
    data = h.data_file(h.normal(1, 4, 0, 2))
    h.fails("run", h.model_file(ANY_SIZE), "--data", data, "-o", "y.npz", saying=["conv", "window"])


@h.case
def huge_shape_is_an_error():
    shape = "image=99999999999x99999999999x99999999999x2"
    h.fails("bench", h.model_file(ANY_SIZE), "--shape", shape, saying="limit")


h.main()
