# RUN: %python %s %t
"""A model gives the same program before and after upstream lowers its TOSA."""

import re
import subprocess

import harness as h
import numpy as np

LOWERING = "tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor"


def fused_ops(model):
    fused = h.opt(model, "--qopt-fuse")
    return re.findall(r"= qopt\.(?!constant)((?:elementwise )?\w+)", fused)


@h.case
def the_demo_model():
    tosa, linalg = h.FASHION / "model.mlir", "linalg.mlir"
    pipeline = f"--pass-pipeline=builtin.module(func.func({LOWERING}))"
    subprocess.run(["mlir-opt", tosa, pipeline, "-o", linalg], check=True)
    with np.load(h.FASHION / "calibration.npz") as arrays:
        images = next(iter(arrays.values()))[:8]
    models = [h.quantize(model, images, "--strict") for model in (tosa, linalg)]
    assert fused_ops(models[0]) == fused_ops(models[1])
    h.assert_same(h.run(models[1], images), h.run(models[0], images))


h.main()
