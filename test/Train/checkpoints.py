# RUN: %python %s %t
"""Stopping a run, and resuming it."""

import shutil
import subprocess
import time
from pathlib import Path

import harness as h
import numpy as np
import training as t

FROZEN = h.ROOT / "test" / "Pipelines" / "Formats" / "Inputs" / "v1"


@h.case
def a_killed_run_ends_with_the_same_bytes():
    t.write_problem(
        recipe=t.NARROW + "schedule: [{from_step: 3, name: obs0, observer_enabled: false}]"
    )
    flags = ("--steps", 2000, "--batch-size", 4, "--checkpoint-every", 7, "--no-convert")
    t.train(*flags, "--checkpoint", "whole.npz", output="whole.mlir")

    state, reached = Path("state.npz"), 0
    for _ in range(2):
        command = ["qopt", *t.arguments(*flags, "--checkpoint", state)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            # Whenever it is read, the file is whole.
            while run.poll() is None and not (state.exists() and t.load(state)["step"] > reached):
                time.sleep(0.001)
            run.kill()
        reached = t.load(state)["step"]
    assert len(t.train(*flags, "--checkpoint", state)["losses"]) == 2000 - reached
    assert Path("out.mlir").read_bytes() == Path("whole.mlir").read_bytes()
    assert state.read_bytes() == Path("whole.npz").read_bytes()


@h.case
def a_loss_that_is_not_finite_stops_the_run():
    # Clamping would keep the loss finite.
    t.write_problem(recipe=t.NARROW + "schedule: [{from_step: 1, fake_quant_enabled: false}]")
    flags = ("--optimizer", "sgd", "--checkpoint", "state.npz", "--checkpoint-every", 1)
    flags += ("--labels", "labels.npy")
    t.train(*flags, "--steps", 2, output="first.mlir")
    said = h.fails(
        *t.arguments(*flags, "--steps", 50, "--learning-rate", 1e30), saying="not finite"
    )
    state = t.load("state.npz")
    assert f"at step {state['step'] + 1};" in said
    assert f"last good checkpoint is 'state.npz', from step {state['step']}." in said
    assert all(np.isfinite(array).all() for array in state.values())

    x = np.load("x.npy")
    x[3, 2] = np.nan
    np.save("x.npy", x)
    h.fails(*t.arguments(), saying=["loss is not finite at step 1;", "There is no checkpoint"])
    assert not Path("out.mlir").exists()


@h.case
def the_checkpoint_of_another_run_is_refused_and_kept():
    t.write_problem()
    t.train("--steps", 2, "--checkpoint", "state.npz")
    before = Path("state.npz").read_bytes()
    for flags, saying in [
        (["--seed", 5], "'seed' differs"),
        (["--labels", "labels.npy"], "'data' differs"),
        (["--learn-scales"], "'model' differs"),
        (["--steps", 1], "past the last step of 1"),
    ]:
        h.fails(*t.arguments("--checkpoint", "state.npz", *flags), saying=saying)
    assert Path("state.npz").read_bytes() == before

    np.savez("newer.npz", **t.load("state.npz") | {"qopt_checkpoint_version": np.int64(3)})
    h.fails(*t.arguments("--checkpoint", "newer.npz"), saying="it has version 3")
    state = t.load("state.npz")
    np.savez("nan.npz", **state | {"parameter0": state["parameter0"] * np.nan})
    h.fails(*t.arguments("--checkpoint", "nan.npz"), saying="'parameter0' holds NaN")
    Path("short.npz").write_bytes(before[:300])
    h.fails(*t.arguments("--checkpoint", "short.npz"), saying="short.npz")


@h.case
def the_frozen_checkpoint_resumes():
    shutil.copy(FROZEN / "checkpoint.npz", "state.npz")
    files = (FROZEN / "float.mlir", "--data", FROZEN / "input.npy", "-o", "out.mlir")
    flags = ("--learning-rate", 0, "--checkpoint", "state.npz")
    # The checkpoint is of a model with no refinements.
    assert h.qopt("train", *files, *flags, "--method", "mse").stderr.startswith("step 3 of 3")
    frozen, resumed = t.load(FROZEN / "checkpoint.npz"), t.load("state.npz")
    assert list(resumed) == list(frozen)
    h.assert_same(resumed["parameter0"], frozen["parameter0"])


@h.case
def a_checkpoint_resumes_with_the_defaults_of_its_version():
    files = (FROZEN / "uneven.mlir", "--data", FROZEN / "uneven.npy", "-o", "out.mlir")
    for version in 1, 2:
        shutil.copy(FROZEN.with_name(f"v{version}") / "uneven.npz", "state.npz")
        for steps in 3, 4:
            done = h.qopt("train", *files, "--checkpoint", "state.npz", "--steps", steps)
            assert f"step {steps} of {steps}" in done.stderr, done.stderr
        assert t.load("state.npz")["qopt_checkpoint_version"] == version
        trained = Path("out.mlir").read_text()
        assert ("/smooth" in trained) == (version == 2) and "qopt.defaults" not in trained


h.main()
