# RUN: %python %s %t
import contextlib
import json
import os
import pty
import re
import subprocess
from pathlib import Path

import harness as h

TINY = Path(__file__).parent / "Inputs" / "tiny.mlir"


def read_terminal(*arguments):
    """What qopt writes to standard error when that is a terminal."""
    terminal, end = pty.openpty()
    shown = b""
    with subprocess.Popen(["qopt", *arguments], stdout=subprocess.DEVNULL, stderr=end) as process:
        os.close(end)
        # Linux reports the other end's closing as an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(terminal, 4096):
                shown += chunk
    os.close(terminal)
    assert process.returncode == 0, shown
    return shown.decode()


@h.case
def help_and_version():
    for command in ("import", "quantize", "run", "bench"):
        assert command in h.qopt("--help").stdout
        assert f"qopt {command} [OPTIONS] MODEL" in h.qopt(command, "--help").stdout
    assert re.fullmatch(r"qopt [\d.]+, LLVM 22.*, host target \S+\n", h.qopt("--version").stdout)


@h.case
def bad_usage_has_status_2():
    for arguments, saying in [
        (["quantise", TINY], "neither a subcommand nor a file"),
        (["import", "-o", "out"], "MODEL"),
        (["import", TINY], "--output"),
        (["import", TINY, "extra", "-o", "out"], "extra"),
        (["run", TINY, "-o", "out"], "--data"),
        (["quantize", TINY, "-o", "out"], ["--data", "--statistics"]),
        (["quantize", TINY, "--data", "x", "-o", "out", "--method", "guess"], "minmax"),
        (["bench", TINY, "--fast"], "--fast"),
        (["bench", TINY, "--threads", 0], "--threads"),
        (["bench", TINY, "--runs", "many"], "--runs"),
    ]:
        h.fails(*arguments, saying=saying, status=2)
    assert not Path("out").exists()


@h.case
def unknown_pass_is_bad_usage():
    h.fails(TINY, "--qopt-polish", saying="--qopt-polish", status=2)


@h.case
def upstream_passes_and_dialects():
    text = h.opt(TINY, "--pass-pipeline=builtin.module(func.func(tosa-to-linalg-named))")
    assert "linalg.conv_2d_nhwc_fhwc" in text


@h.case
def progress_shows_on_a_terminal_and_is_erased():
    data = h.data_file(h.normal(5, 4, 4, 2))
    for command, activity in [("quantize", "calibrating"), ("run", "running")]:
        shown = read_terminal(command, TINY, "--data", data, "-o", "out")
        assert f"\r{activity}: 0 of 5" in shown and shown.endswith("\r\033[K"), repr(shown)


@h.case
def no_progress_in_a_pipe():
    data = h.data_file(h.normal(5, 4, 4, 2))
    quantized = h.qopt("quantize", TINY, "--data", data, "-o", "out.mlir")
    assert "multiply-adds in int8: 100.0%" in quantized.stdout and not quantized.stderr
    ran = h.qopt("run", "out.mlir", "--data", data, "-o", "out.npz")
    assert (ran.stdout, ran.stderr) == ("", "")


@h.case
def replaced_output_keeps_its_link_and_permissions():
    Path("private.mlir").touch(0o600)
    Path("link.mlir").symlink_to("private.mlir")
    h.qopt("import", TINY, "-o", "link.mlir")
    assert Path("link.mlir").is_symlink() and "qopt.conv" in Path("private.mlir").read_text()
    assert Path("private.mlir").stat().st_mode & 0o777 == 0o600


@h.case
def bench_prints_one_line():
    line = h.qopt("bench", TINY, "--runs", 3, "--threads", 1, "--target", "generic").stdout
    assert re.fullmatch(
        r"median \S+ ms, fastest \S+ ms, over 3 runs on 1 thread, target generic\n", line
    )


@h.case
def bench_prints_one_object():
    flags = "--runs", 3, "--threads", 2, "--target", "generic", "--json"
    result = json.loads(h.qopt("bench", TINY, *flags).stdout)
    assert 0 < result.pop("min_ms") <= result.pop("median_ms")
    assert result == {"runs": 3, "threads": 2, "target": "generic"}


@h.case
def bench_uses_the_recorded_target():
    model = h.model_file(h.opt(TINY, "--qopt-fuse=target=generic"))
    assert json.loads(h.qopt("bench", model, "--runs", 1, "--json").stdout)["target"] == "generic"


@h.case
def profile_names_each_kernel_and_counts_its_work():
    model = h.quantize(TINY, h.normal(1, 4, 4, 2))
    result = json.loads(h.qopt("bench", model, "--runs", 2, "--profile", "--json").stdout)
    rows, peak = result["profile"], result["peak_gmacs"]
    keys = {"name", "kernel", "ms", "multiply_adds", "peak_share", "bytes"}
    assert all(set(row) == keys for row in rows)
    assert peak["floats"] > 0
    for row in rows:
        possible = row["ms"] * result["threads"] * peak["codes"] * 1e6
        assert abs(row["peak_share"] * possible - row["multiply_adds"]) < 1e-3, row
    assert [(row["name"], row["multiply_adds"]) for row in rows if row["multiply_adds"]] == [
        ("conv", 128)
    ]
    assert all(row["name"] for row in rows), rows


h.main()
