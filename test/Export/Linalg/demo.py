# RUN: qopt quantize %fashion/model.mlir --data %fashion/calibration.npz -o %t.mlir
# RUN: env PYTHONPATH=%S/Inputs:%root/test/Export/Onnx/Inputs \
# RUN:   %python %s %t.mlir %fashion/test.npz %t %llvm-libs
"""Stock MLIR's run of the quantized demo model gives the bytes that ours does."""

import pathlib
import sys

import numpy as np
from cases import run
from stock import run_lowered

model, data, folder, libraries = map(pathlib.Path, sys.argv[1:])
folder.mkdir(parents=True, exist_ok=True)

for image in np.load(data)["image"][:4, np.newaxis]:
    (ours,) = run(model, [image], folder)
    (stock,) = run_lowered(model, [image], libraries)
    assert np.ptp(ours) > 1
    np.testing.assert_array_equal(stock, ours)
