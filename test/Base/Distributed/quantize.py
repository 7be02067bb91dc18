# RUN: %python %s %t
"""The ranks of a job write what one process writes, or end with a message."""

import os
import signal
import subprocess
import time
from pathlib import Path

import graphs
import harness as h
import mpi
import numpy as np
from graphs import Graph


def network():
    g = Graph()
    hidden = g.apply("relu", g.linear(g.input(1, 16), name="first"), name="relu")
    return h.model_file(g.text(g.linear(hidden, name="second")))


def check_same_files(model, data, *flags, ranks):
    """The model, the statistics and all that is printed."""
    arguments = ["quantize", model, "--data", data, *flags, "-o", "q.mlir"]
    arguments += ["--save-statistics", "s.json"]

    def take(process):
        files = [Path("q.mlir"), Path("s.json")]
        contents = [file.read_bytes() for file in files]
        for file in files:
            file.unlink()
        return [*contents, process.stdout, process.stderr]

    expected = take(h.qopt(*arguments))
    for count in ranks:
        assert take(mpi.qopt(count, *arguments)) == expected, f"{count} ranks differ"
    return expected


@h.case
def demo_model_on_one_two_and_three_ranks():
    check_same_files(h.FASHION / "model.mlir", h.FASHION / "calibration.npz", ranks=[1, 2, 3])


@h.case
def moving_averages_over_uneven_shards_of_several_files():
    # 97 runs leave two ranks with nothing for the second exchange.
    Path("data").mkdir()
    np.save("data/a.npy", h.normal(50, 16) ** 3)
    np.save("data/b.npy", np.asfortranarray(h.normal(7, 16)))
    broken = h.normal(40, 16)
    broken[[3, 4], 5] = np.nan
    np.savez_compressed("data/c.npz", broken)
    recipe = graphs.recipe("rules: [{match: {name: second}, activations: {granularity: channel}}]")
    flags = "--method", "moving_average", "--recipe", recipe
    *_, warnings = check_same_files(network(), "data", *flags, ranks=[3])
    assert warnings.count("ignored 2 NaN") == 1, warnings


@h.case
def second_moments_add_up_over_ranks():
    data = h.data_file(h.normal(9, 2) @ h.normal(2, 16))
    check_same_files(network(), data, "--effort", "high", ranks=[2])


@h.case
def ranks_with_no_data():
    check_same_files(network(), h.data_file(h.normal(2, 16)), ranks=[4])


def quantize_command(model, data):
    return ["qopt", "quantize", model, "--data", data, "-o", "q.mlir"]


def check_fails(*commands, saying):
    job = mpi.run_each(*commands, status=1)
    assert job.stderr.count("error: ") == 1 and saying in job.stderr, job.stderr
    assert not Path("q.mlir").exists()


@h.case
def an_error_on_every_rank_is_shown_once():
    check_fails(*[quantize_command(network(), "none.npz")] * 2, saying="cannot read 'none.npz'")


@h.case
def a_bad_sample_that_only_one_rank_reads():
    samples = h.normal(300, 16).astype(np.float64)
    samples[101, 0] = 1e300
    command = quantize_command(network(), h.data_file(samples))
    check_fails(*[command] * 3, saying="error: rank 2: cannot read")


@h.case
def ranks_that_see_different_files():
    model, data = network(), h.data_file(h.normal(4, 16))
    first = quantize_command(model, data)
    check_fails(first, quantize_command(network(), data), saying="the model or the recipe differs")
    more = h.data_file(h.normal(5, 16))
    check_fails(first, quantize_command(model, more), saying="the number of samples differs")


@h.case
def an_error_while_rank_0_is_stuck():
    os.mkfifo("silent.yaml")
    command = [*quantize_command(network(), h.data_file(h.normal(4, 16))), "--recipe"]
    check_fails([*command, "silent.yaml"], [*command, "none.yaml"], saying="rank 1: cannot read")


@h.case
def a_rank_that_is_killed():
    # Opening a pipe holds the second rank up once it has joined the job.
    os.mkfifo("recipe.yaml")
    command = quantize_command(network(), h.data_file(h.normal(4, 16)))
    victim = ["sh", "-c", 'echo $$ > pid; exec "$@"', "sh", *command, "--recipe", "recipe.yaml"]
    line = mpi.command_line(command, victim)
    job = subprocess.Popen(line, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while job.poll() is None:
        try:
            pipe = os.open("recipe.yaml", os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            time.sleep(0.05)
            continue
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)
        os.close(pipe)
        break
    errors = job.communicate()[1]
    assert job.returncode == 128 + signal.SIGKILL and "rank 1" in errors, errors
    assert not Path("q.mlir").exists()


@h.case
def other_commands_run_on_rank_0_alone():
    model = network()
    for arguments in ["explain", model], [model, "--qopt-prepare"]:
        job = mpi.qopt(2, *arguments)
        assert job.stdout == h.qopt(*arguments).stdout
        assert "rank 1 is idle" in job.stderr, job.stderr


@h.case
def without_mpirun_no_mpi_is_loaded():
    arguments = quantize_command(network(), h.data_file(h.normal(4, 16)))[1:]
    loaded = h.qopt(*arguments, env=os.environ | {"LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded and "libmpi" not in loaded


@h.case
def a_budget_is_refused():
    arguments = ["quantize", network(), "--data", h.data_file(h.normal(4, 16)), "-o", "q.mlir"]
    assert "without mpirun" in mpi.qopt(2, *arguments, "--min-sqnr", 1, status=1).stderr


h.main()
