# RUN: %python %s %t
"""An output's name may not promise another format than the one written."""

from pathlib import Path

import harness as h

RELU = """func.func @main(%x: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %y = qopt.elementwise relu %x : (tensor<1x4xf32>) -> tensor<1x4xf32>
  return %y : tensor<1x4xf32>
}"""


@h.case
def each_output_refuses_the_name_of_another_format():
    model, data = h.model_file(RELU), ["--data", h.data_file(h.normal(2, 4))]
    quantize = ["quantize", model, *data]
    for command, names, contents in [
        (["export", model, "-o"], ["x.tosa", "x.mlir", "x.TFLite"], "ONNX"),
        (["import", model, "-o"], ["x.tosa", "x.so"], "MLIR"),
        ([*quantize, "-o"], ["x.tflite", "x.npz", "x.onnx"], "MLIR"),
        (["train", model, *data, "-o"], ["x.pt"], "MLIR"),
        ([model, "-o"], ["x.onnx"], "MLIR"),
        (["run", model, *data, "-o"], ["x.json", "x.csv"], "NumPy arrays"),
        (["compile", model, "-o"], ["libx.so.onnx", "libx.a"], "a library"),
        (["compare", model, model, *data, "--html"], ["x.pdf"], "HTML"),
        ([*quantize, "-o", "q.mlir", "--save-statistics"], ["x.npz"], "JSON"),
        ([*quantize, "-o", "q.mlir", "--min-sqnr", 9, "--save-recipe"], ["x.json"], "YAML"),
        (["train", model, *data, "-o", "q.mlir", "--checkpoint"], ["x.pt"], "a NumPy archive"),
    ]:
        for name in names:
            h.fails(*command, name, saying=f"cannot write {contents} to '{name}'")
            assert not Path(name).exists()


@h.case
def a_name_that_promises_nothing_is_accepted():
    for name in "model", "model.int8", "model.tosa.ONNX", "model.pb":
        h.qopt("export", h.model_file(RELU), "-o", name)
    for name in "model.tmp", "model.txt", "model.onnx.mlir":
        h.qopt("import", h.model_file(RELU), "-o", name)


@h.case
def passes_write_bytecode_under_its_name():
    h.qopt(h.model_file(RELU), "-o", "x.mlirbc")
    assert Path("x.mlirbc").read_bytes().startswith(b"ML\xefR")


h.main()
