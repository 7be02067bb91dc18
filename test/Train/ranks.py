# RUN: env TOGGLE_FLAGS=%build/test/unit/bin/toggle-flags %python %s %t
"""Training under mpirun, on this machine."""

import json
import os
from pathlib import Path

import harness as h
import mpi
import numpy as np
import training as t


def train_on(count, *flags):
    return json.loads(mpi.qopt(count, *t.arguments(*flags, "--json")).stdout)


@h.case
def flags_set_on_rank_0_reach_every_rank():
    """Batches of 4, 4 and 2 samples: one rank never has any, and at times two have none."""
    t.write_problem()
    passes = "--qopt-prepare --qopt-annotate --qopt-insert-observers --qopt-insert-fake-quant"
    model = h.model_file(h.opt("model.mlir", *passes.split()))
    mpi.run_each(*[[os.environ["TOGGLE_FLAGS"], model, "x.npy"]] * 3)
    first, *others = (Path(f"rank{rank}.txt").read_text() for rank in range(3))
    assert others == [first, first]

    flags, buffers = [{} for _ in range(6)], [{} for _ in range(6)]
    for step, name, observing, quantizing, *values in map(str.split, first.splitlines()):
        flags[int(step)][name] = observing + quantizing
        buffers[int(step)][name] = values
    # What rank 1 set after the first step was undone.
    assert [set(each.values()) for each in flags[1:5]] == [{"11"}, {"11"}, {"01"}, {"00"}]
    assert flags[5] == dict.fromkeys(flags[5], "00") | {"obs0": "10"}
    assert buffers[0] != buffers[1] != buffers[2] == buffers[3] == buffers[4]
    assert all(buffers[5][name] == buffers[4][name] for name in flags[5] if name != "obs0")


@h.case
def two_ranks_match_one():
    t.write_problem(13)
    flags = ("--labels", "labels.npy", "--optimizer", "sgd", "--learning-rate", 0.05)
    flags += ("--batch-size", 5, "--steps", 6)
    alone = t.train(*flags, "--checkpoint", "one.npz")
    shared = train_on(2, *flags, "--checkpoint", "two.npz")
    # Only the order of sums differs.
    np.testing.assert_allclose(shared["losses"], alone["losses"], 1e-5)
    one, two = t.load("one.npz"), t.load("two.npz")
    for name, array in one.items():
        np.testing.assert_allclose(
            np.float64(two[name]), np.float64(array), 1e-5, 1e-6, err_msg=name
        )
    assert shared["bytes_sent"] > 0 == alone["bytes_sent"]


@h.case
def a_run_with_a_codec_resumes_with_what_rounding_left_over():
    t.write_problem()
    flags = ("--gradient-codec", "int4", "--optimizer", "sgd", "--batch-size", 4, "--no-convert")
    train_on(2, *flags, "--steps", 1, "--checkpoint", "resumed.npz")
    assert t.load("resumed.npz")["residuals"].any()
    # The first step has the same rate in a run of any length.
    train_on(2, *flags, "--steps", 4, "--checkpoint", "resumed.npz")
    train_on(2, *flags, "--steps", 4, "--checkpoint", "whole.npz")
    assert Path("resumed.npz").read_bytes() == Path("whole.npz").read_bytes()


@h.case
def an_error_in_the_step_of_one_rank_ends_the_job():
    Path("model.mlir").write_text(f"""
    qopt.observer @o #qopt.spec<u8>
    func.func @main(%id: tensor<1xi64>) -> tensor<1x2xf32> {{
      %table = qopt.constant {h.dense(h.normal(3, 2))}
      %row = qopt.gather %table, %id axis 0 : (tensor<3x2xf32>, tensor<1xi64>) -> tensor<1x2xf32>
      %y = qopt.fake_quant %row, @o : tensor<1x2xf32>
      return %y : tensor<1x2xf32>
    }}""")
    said = []
    for ids in ([0, 7], [7, 0]):
        np.save("x.npy", ids)
        command = ("train", "model.mlir", "--data", "x.npy", "-o", "out.mlir")
        said.append(mpi.qopt(2, *command, status=1).stderr)
        assert "an index is out of range" in said[-1]
    assert sum("rank 1" in each.partition("\n")[0] for each in said) == 1
    assert not Path("out.mlir").exists()


h.main()
