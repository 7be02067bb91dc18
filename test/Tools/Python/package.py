# REQUIRES: onnx, python-package
# RUN: env PYTHONPATH=%root/test/Support:%python-package %python %s %t
"""The Python package, with the command that the wheel holds."""

import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
import warnings
from itertools import islice
from pathlib import Path

import harness as h
import numpy as np
import onnx
from decoders import Builder, Decoder

import qopt

X = h.normal(96, 16)


def mlp():
    b = Builder()
    hidden = b.Relu(b.MatMul(b.input("x", [None, 16]), h.normal(16, 32), name="first"))
    b.output("y", b.MatMul(hidden, h.normal(32, 4), name="second"))
    return b.save()


def run(model, x=X, **options):
    (y,) = qopt.Session(model, **options).run(None, {"x": x})
    return y


def refuses(phrase, function, *arguments, **options):
    try:
        function(*arguments, **options)
    except qopt.Error as error:
        assert phrase in str(error), error
    else:
        raise AssertionError(f"no error that says {phrase!r}")


@h.case
def each_form_of_data_gives_the_bytes_of_the_command():
    path, batches = mlp(), np.split(X, 4)
    expected = h.run(h.quantize(path, X), X)
    for model, data in (
        (path, (batch for batch in batches)),
        (onnx.load(path), X),
        (str(path), h.data_file(X)),
        (path, [(batch, np.zeros(24, int)) for batch in batches]),
        (path, ({"x": batch, "note": "text"} for batch in batches)),
    ):
        h.assert_same(run(qopt.quantize(model, data)), expected)


@h.case
def a_model_is_saved_explained_compared_exported_and_compiled():
    path = mlp()
    recipe = {"rules": [{"match": {"name": "second"}, "quantize": False}]}
    model = qopt.quantize(path, [X], recipe=recipe, method="minmax", repair=False)
    assert model.summary["multiply_adds"]["int8"] == 0.8 and "SQNR of 'y'" in str(model.summary)
    assert "recipe.yaml" not in str(model.summary) and "second" in model.recipe
    assert {op["name"]: op["precision"] for op in model.explain().ops}["second"] == "float"
    report = model.compare([X])
    assert "SQNR of 'y'" in str(report) and report["runs"] > 0
    assert "<html" in report.html and report._repr_html_().startswith("<iframe")
    for name in "a.mlir", "a.mlirbc":
        model.save(name)
        h.assert_same(run(qopt.load(name)), run(model))
    model.compile("liba.so")
    h.assert_same(run("liba.so", threads=1), run(model))
    model.export("a.onnx")
    h.assert_sqnr(run("a.onnx"), run(model), 30)
    assert qopt.quantize(path, [X], min_sqnr=42).summary.outputs["y"]["sqnr"] >= 42
    h.assert_sqnr(run(qopt.train(path, [X], steps=2)), run(path), 25)


@h.case
def a_session_carries_state():
    decoder = Decoder()
    model = qopt.quantize(decoder.save(), weights="int8", carry={"present.*": "past.*"})
    session, ids = qopt.Session(model), decoder.draw_ids(1, 6)
    (whole,) = session.run(["logits"], {"ids": ids})
    session.reset()
    steps = [session.run(None, {"ids": ids[:, at : at + 1]})[0] for at in range(6)]
    h.assert_same(np.concatenate(steps, 1), whole)
    assert session.get_inputs() == [("ids", [None, None], "tensor(int64)")]
    refuses("out of range", session.run, None, {"ids": np.int64([[1000]])})


@h.case
def the_example_continues_a_text_as_whole_runs_do():
    sys.path.append(str(h.ROOT / "examples" / "generate"))
    from generate import generate

    path, tokens = Decoder(input_name="input_ids").save(), [3, 1, 4]
    model = qopt.quantize(path, weights="int8", carry="present.*=past.*")
    model.compile("libtext.so", last={"logits": 1})
    for token in islice(generate(Path("libtext.so"), tokens.copy()), 3):
        (logits,) = qopt.Session(model).run(["logits"], {"input_ids": [tokens]})
        assert token == logits[0, -1].argmax()
        tokens.append(token)


@h.case
def an_output_may_depend_on_data():
    b = Builder()
    b.output("y", b.NonZero(b.input("x", [None])))
    h.assert_same(run(b.save(), np.float32([0, 2, 0, 1])), np.int64([[1, 3]]))


@h.case
def inputs_are_not_copied_and_other_threads_go_on():
    b = Builder()
    x = b.input("x", [None, 512])
    b.output("y", b.ReduceMax(b.MatMul(x, h.normal(512, 2048))))
    session, x = qopt.Session(b.save(), threads=1), np.ones((8192, 512), np.float32)
    tracemalloc.start()
    session.run(None, {"x": x})
    assert tracemalloc.get_traced_memory()[1] < x.nbytes / 100
    tracemalloc.stop()
    # With so long an interval, only a call that gives the lock up lets this thread in.
    sys.setswitchinterval(1000)
    runner = threading.Thread(target=session.run, args=(None, {"x": x}))
    runner.start()
    assert session._lock.locked()
    runner.join()


@h.case
def mistakes_are_exceptions_and_doubts_are_warnings():
    path = mlp()
    session = qopt.Session(path)
    h.assert_same(session.run([], {"x": np.float64(X.T).T})[0], run(path))
    refuses("takes ['x'], not ['z']", session.run, None, {"z": X})
    refuses("has the shape [None, 16], not (96, 3)", session.run, None, {"x": X[:, :3]})
    refuses("no output 'z'", session.run, ["z"], {"x": X})
    refuses("takes float32", session.run, None, {"x": "text"})
    refuses("no samples", qopt.quantize, path, [])
    refuses("sample 1", qopt.quantize, path, [X, None])
    refuses("--colour", qopt.quantize, path, [X], colour="red")
    Path("bad.so").write_text("no library")
    refuses("cannot load", qopt.Session, "bad.so")
    Path("cut.onnx").write_bytes(path.read_bytes()[:99])
    refuses("cut.onnx", qopt.load, "cut.onnx")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        qopt.quantize(
            path, [X], recipe={"rules": [{"match": {"name": "third"}, "quantize": False}]}
        )
    (warning,) = caught
    assert str(warning.message).startswith("recipe.yaml:") and warning.filename == __file__
    assert "matches no op" in str(warning.message)


@h.case
def ctrl_c_stops_the_work_and_leaves_no_files():
    # A shell has its background jobs ignore the signal, and their children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    Path("scratch").mkdir()
    np.save("x.npy", X)
    code = f"import qopt; qopt.train({str(mlp())!r}, 'x.npy', steps=10**9, checkpoint='saved.npz')"
    environment = {**os.environ, "TMPDIR": str(Path("scratch").absolute())}
    with subprocess.Popen(
        [sys.executable, "-c", code], stderr=subprocess.PIPE, env=environment
    ) as job:
        while not Path("saved.npz").exists() and job.poll() is None:
            time.sleep(0.05)
        job.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in job.communicate()[1]
    assert not list(Path("scratch").iterdir())


@h.case
def the_module_exports_only_its_entry():
    module = Path(qopt.__file__).with_name("_library.abi3.so")
    assert h.call("llvm-nm", "-Dj", "--defined-only", module).split() == ["PyInit__library"]
    assert "libLLVM" not in h.call("llvm-readelf", "-d", module.with_name("bin") / "qopt")


h.main()
