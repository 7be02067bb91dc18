# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""Each small model gives the same results once it is exported and read back."""

import pathlib
import sys

from cases import call, compare, read_cases, run

folder = pathlib.Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
model, exported = folder / "model.mlir", folder / "model.onnx"

for case in read_cases():
    model.write_text(case.text)
    call("qopt", "export", model, "-o", exported)
    expected = run(model, case.inputs, folder, "--reference")
    compare(case, run(exported, case.inputs, folder, "--reference"), expected, case.tolerance)
