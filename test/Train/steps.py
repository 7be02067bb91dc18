# RUN: %python %s %t
"""Whole training steps, against those that Inputs/record_steps.py recorded from PyTorch."""

import json
from pathlib import Path

import harness as h
import numpy as np

INPUTS = Path(__file__).resolve().parent / "Inputs"


def check(name, *flags):
    recorded = INPUTS / f"{name}.npz"
    flags += ("--data", recorded, "--labels", recorded, "--steps", 3, "--checkpoint", "state.npz")
    summary = h.qopt("train", INPUTS / f"{name}.mlir", *flags, "--json", "-o", "out.mlir").stdout
    expected, found = dict(np.load(recorded)), dict(np.load("state.npz"))
    found["losses"] = json.loads(summary)["losses"]
    del expected["input0"], expected["labels"]
    assert sum(key.startswith("parameter") for key in found) >= 12
    # A step moves a weight by about 1e-2, and only the order of sums differs.
    for key, array in expected.items():
        np.testing.assert_allclose(found[key], array, 1e-5, 1e-5, err_msg=key)


@h.case
def resnet_and_mobilenet_blocks_with_adam():
    check("convnet", "--learning-rate", 0.01)


@h.case
def a_bert_layer_with_sgd():
    check("encoder", "--optimizer", "sgd", "--learning-rate", 0.1)


h.main()
