# RUN: env PYTHONPATH=%S/Inputs:%S/../../Support %python %s %t
"""Branches, loops and recurrent layers, from import to a library and back."""

import ctypes
import signal
import subprocess
import time
from pathlib import Path

import harness as h
import libraries as lib
import numpy as np
import onnx
from models import Graph
from onnx import TensorProto
from round_trips import run_everywhere, save


def make_body(g, inputs, outputs):
    g.proto.input.extend(onnx.ValueInfoProto(name=name) for name in inputs)
    g.proto.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    return g.proto


def make_branch(build):
    g = Graph()
    return make_body(g, [], [build(g)])


def make_folder(samples):
    folder = h.fresh_path("")
    folder.mkdir()
    for number, sample in enumerate(samples):
        np.savez(folder / f"{number}.npz", **sample)
    return folder


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm(x, w, r, b):
    hidden = cell = np.zeros((x.shape[1], r.shape[1]))
    for row in x:
        i, o, f, c = np.split(row @ w.T + hidden @ r.T + sum(np.split(b, 2)), 4, 1)
        cell = sigmoid(f) * cell + sigmoid(i) * np.tanh(c)
        hidden = sigmoid(o) * np.tanh(cell)
        yield hidden


@h.case
def a_bidirectional_lstm_of_any_length_runs_in_int8():
    g = Graph()
    w, r, b = h.normal(2, 64, 8) / 3, h.normal(2, 64, 16) / 4, h.normal(2, 128) / 4
    model = save(g, g.LSTM(g.input("x", ["steps", "n", 8]), w, r, b, direction="bidirectional"))
    data = make_folder({"x": h.normal(steps, 4, 8)} for steps in range(20, 28))
    quantized = h.quantize(model, data, "--strict", "--no-repair")
    for x in h.normal(1, 1, 8), h.normal(5, 2, 8), h.normal(1500, 1, 8):
        passes = [list(lstm(x, w[0], r[0], b[0])), list(lstm(x[::-1], w[1], r[1], b[1]))[::-1]]
        expected = np.stack(passes, 1)
        # The interpreter is slow.
        is_short = len(x) < 9
        h.assert_sqnr((run_everywhere if is_short else h.run)(model, x), expected, 110)
        h.assert_sqnr((h.run_exactly if is_short else h.run)(quantized, x), expected, 30)
    # The output's shape follows from the input's, so the caller can set it aside.
    assert ctypes.CDLL(lib.compile_model(quantized, "lstm").resolve()).qopt_api_version() == 1


@h.case
def onnx_runtimes_quantized_lstm_has_the_weights_that_its_codes_stand_for():
    w, r = (h.generator().integers(0, 256, (1, rows, 16), np.uint8) for rows in (3, 4))
    scales, zeros = np.abs(h.normal(1, 16)) / 200, np.full((1, 16), 120, np.uint8)
    g = Graph()
    operands = g.input("x", [5, 2, 3]), w, r, *[None] * 5, scales, zeros, [0.004], np.uint8([130])
    y = g.DynamicQuantizeLSTM(*operands, hidden_size=4, domain="com.microsoft")
    x = h.normal(5, 2, 3)
    expected = lstm(x, ((w[0] - 120.0) * scales).T, ((r[0] - 130.0) * 0.004).T, np.zeros(32))
    h.assert_sqnr(h.run(save(g, y), x)[:, 0], np.stack(list(expected)), 110)


@h.case
def the_earliest_trip_that_fails_is_reported_on_any_threads():
    step = Graph()
    picked = []
    for column, name in enumerate(("first", "second")):
        picked.append(step.Gather(h.normal(3), step.Gather("row", [column])))
        step.proto.node[-1].name = name
    g = Graph()
    rows = g.input("x", ["n", 2], np.int64)
    body = make_body(step, ["row"], [step.Add(*picked)])
    model = save(g, g.Scan(rows, body=body, num_scan_inputs=1))
    data = h.data_file(np.array([[0, 0], [9, 0], [0, 9], [0, 9], [0, 9], [0, 9]]))
    for threads in 1, 2, 3:
        h.fails("run", model, "--data", data, "--threads", threads, "-o", "y.npz", saying="'first'")


@h.case
def the_gates_of_a_step_need_no_kernel_of_their_own():
    g = Graph()
    model = save(g, g.LSTM(g.input("x", [9, 1, 8]), h.normal(1, 64, 8), h.normal(1, 64, 16)))
    quantized = h.quantize(model, h.normal(30, 9, 1, 8), "--no-repair")
    compiled = h.opt(quantized, "--qopt-compile=target=x86-avx512-vnni")
    step = compiled.split("qopt.loop")[1].split("qopt.return")[0]
    # One rounds the state, and one for each gate multiplies it.
    assert step.count("qopt.launch") == 5, step


def make_two_way_model():
    g = Graph()
    g.input("x", ["n", 16])
    weights = h.normal(16, 8), h.normal(16, 12)
    branches = [
        make_branch(lambda b, w=w: b.Relu(b.MatMul("x", w, name=f"to{w.shape[1]}")))
        for w in weights
    ]
    flag = g.input("flag", [], bool)
    return save(g, g.If(flag, then_branch=branches[0], else_branch=branches[1])), weights


@h.case
def each_branch_is_quantized_on_the_samples_that_take_it():
    model, weights = make_two_way_model()

    # The ranges of the two differ so much that a shared one would show.
    def draw(flag):
        return {"x": h.normal(64, 16) * (1 if flag else 1000), "flag": np.array(flag)}

    data = make_folder(map(draw, [True, False] * 4))
    quantized = h.quantize(model, data, "--no-repair")
    assert "dynamic" not in h.qopt("explain", quantized).stdout
    library = lib.compile_model(quantized, "branches")
    h.qopt("export", quantized, "-o", "exported.onnx")
    for flag, w in zip([True, False], weights, strict=True):
        sample = draw(flag)
        for runner in quantized, library, "exported.onnx":
            h.assert_sqnr(h.run(runner, sample), np.maximum(sample["x"] @ w, 0), 30)
    report = h.qopt("compare", model, quantized, "--data", data).stdout
    assert report.count("matmul") >= 2 and "nan" not in report, report


@h.case
def a_branch_that_no_sample_takes_gets_dynamic_scales():
    model, weights = make_two_way_model()
    data = make_folder({"x": h.normal(64, 16), "flag": np.array(True)} for _ in range(4))
    messages = h.qopt("quantize", model, "--data", data, "-o", "int8.mlir").stderr
    assert messages.count("no calibration sample ran one branch of if") == 1, messages
    assert "calibration never ran it" in h.qopt("explain", "int8.mlir").stdout
    x = h.normal(5, 16) * 1000
    found = h.run_exactly("int8.mlir", {"x": x, "flag": np.array(False)})
    h.assert_sqnr(found, np.maximum(x @ weights[1], 0), 35)


@h.case
def only_the_branch_that_runs_must_fit_the_shapes():
    g = Graph()
    g.input("x", ["n"])
    pairs = make_branch(lambda b: b.ReduceSum(b.Reshape("x", [2, 2]), [1], keepdims=0))
    same = make_branch(lambda b: b.Neg("x"))
    model = save(g, g.If(g.input("flag", [], bool), then_branch=pairs, else_branch=same))
    x = np.float32([1, 2, 3, 4])
    h.assert_same(run_everywhere(model, [x, np.array(True)]), np.float32([3, 7]))
    h.assert_same(run_everywhere(model, [x[:3], np.array(False)]), -x[:3])
    data = h.data_file([x[:3], np.array(True)])
    for runner in model, "libmodel.so":
        h.fails("run", runner, "--data", data, "-o", "out.npz", saying="reshape")


@h.case
def a_branch_on_a_size_folds_once_that_is_pinned():
    g = Graph()
    x = g.input("x", ["n"])
    branches = make_branch(lambda b: b.Neg("x")), make_branch(lambda b: b.Abs("x"))
    is_long = g.Greater(g.size(x, 0), 2)
    model = save(g, g.If(is_long, then_branch=branches[0], else_branch=branches[1]))
    h.assert_same(run_everywhere(model, np.float32([1, 2, -3])), np.float32([-1, -2, 3]))
    h.assert_same(run_everywhere(model, np.float32([1, -2])), np.float32([1, 2]))
    h.qopt("import", model, "--shape", "x=3", "-o", "pinned.mlir")
    assert "qopt.if" not in Path("pinned.mlir").read_text()


@h.case
def branches_of_two_ranks_are_a_squeeze_or_an_error():
    def build(drop):
        g = Graph()
        is_one = g.Equal(g.size(g.input("x", [2, "n"]), 1), 1)
        keep = make_branch(lambda b: b.Identity("x"))
        return save(g, g.If(is_one, then_branch=make_branch(drop), else_branch=keep))

    x = h.normal(2, 1)
    squeeze = build(lambda b: b.Squeeze("x", [1]))
    h.assert_same(h.run(squeeze, x), x[:, 0])
    wide = h.data_file(h.normal(2, 3))
    h.fails("run", squeeze, "--data", wide, "-o", "out.npz", saying="reshape")
    assert h.run(squeeze, wide, "--shape", "x=2x3").shape == (2, 3)
    other = build(lambda b: b.Neg(b.ReduceSum("x", [1], keepdims=0)))
    h.fails("import", other, "-o", "out.mlir", saying="different ranks")


@h.case
def a_loop_ends_by_its_count_or_by_its_condition():
    body = Graph()
    total = body.Add("total", body.Mul("x", body.Cast("trip", to=TensorProto.FLOAT)))
    body = make_body(body, ["trip", "goes", "total"], [body.Less("trip", 2), total, total])
    g = Graph()
    x, trips = g.input("x", ["n"]), g.input("trips", [], np.int64)
    model = save(g, *g.Loop(trips, True, x, body=body, outputs=["last", "all"]))
    x = np.float32([1, 2])
    for trips, steps in (2, 2), (9, 3), (0, 0), (-1, 0):
        totals = np.float32([1, 1, 2, 4])[: steps + 1, None] * x
        h.assert_same(run_everywhere(model, [x, np.array(trips)]), [totals[-1], totals[1:]])


@h.case
def the_state_of_a_loop_may_grow():
    body = Graph()
    longer = body.Concat("list", body.ReduceSum("list"), axis=0)
    goes = body.Less(body.ReduceMax(longer, keepdims=0), 100.0)
    body = make_body(body, ["trip", "goes", "list"], [goes, longer])
    g = Graph()
    model = save(g, g.Loop(None, True, g.input("x", [2]), body=body))
    expected = np.float32([5, 10, 15, 30, 60, 120])
    h.assert_same(run_everywhere(model, expected[:2]), expected)


@h.case
def trips_that_give_other_shapes_are_an_error():
    body = Graph()
    body = make_body(body, ["trip", "goes"], ["goes", body.Range(0, "trip", 1)])
    g = Graph()
    model = save(g, g.Loop(g.input("trips", [], np.int64), None, body=body))
    arguments = "run", model, "--data", h.data_file(np.array(3)), "-o", "out.npz"
    h.fails(*arguments, saying="cannot be joined")
    h.fails(*arguments, "--reference", saying="cannot be joined")


@h.case
def a_loop_without_end_can_be_interrupted():
    body = Graph()
    body = make_body(body, ["trip", "goes", "value"], ["goes", body.Neg("value")])
    g = Graph()
    model = save(g, g.Loop(None, None, g.input("x", [1]), body=body))
    command = ["qopt", "run", model, "--data", h.data_file(h.normal(1)), "-o", "never.npz"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)) as process:
        time.sleep(1)
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert not list(Path().glob("never*"))


@h.case
def each_trip_of_a_loop_draws_other_noise():
    body = Graph()
    body = make_body(body, ["trip", "goes"], ["goes", body.RandomUniformLike("x", seed=1.0)])
    g = Graph()
    g.input("x", [4])
    assert len(np.unique(h.run(save(g, g.Loop(3, None, body=body)), h.normal(4)))) == 12


@h.case
def a_recurrent_layer_of_static_length_trains():
    g = Graph()
    x = g.Transpose(g.input("x", [1, 5, 4]), perm=[1, 0, 2])
    _, last = g.GRU(x, h.normal(1, 24, 4), h.normal(1, 24, 8), outputs=["all", "last"])
    model = save(g, g.Squeeze(last, [0]))
    data = h.data_file(h.normal(16, 5, 4))
    h.qopt("train", model, "--data", data, "--steps", 2, "-o", "trained.mlir")
    h.assert_sqnr(h.run("trained.mlir", data), h.run(model, data), 20)


h.main()
