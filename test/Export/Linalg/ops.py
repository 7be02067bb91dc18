# RUN: env PYTHONPATH=%S/Inputs:%root/test/Export/Onnx/Inputs %python %s %t %llvm-libs
"""Stock MLIR's run of each small model gives the interpreter's results."""

import pathlib
import sys

import numpy as np
from cases import compare, read_cases, run
from stock import run_lowered

folder = pathlib.Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
model = folder / "model.mlir"

for case in read_cases():
    model.write_text(case.text)
    expected = run(model, case.inputs, folder, "--reference")
    expected = [array.view(np.uint8) if array.dtype == np.int8 else array for array in expected]
    compare(case, run_lowered(model, case.inputs, sys.argv[2]), expected)
