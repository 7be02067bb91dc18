# RUN: %python %s %t
# Files of version 1 stay readable, and newer ones are refused as such.
import json
import platform
from pathlib import Path

import harness as h
import libraries as lib
import numpy as np

V1 = Path(__file__).parent / "Inputs" / "v1"
V2 = V1.with_name("v2")
FLOAT, INPUT = V1 / "float.mlir", V1 / "input.npy"


def edited(name, old, new):
    contents = (V1 / name).read_bytes()
    assert contents.count(old) == 1
    Path(name).write_bytes(contents.replace(old, new))
    return name


@h.case
def model_as_text():
    h.assert_same(h.run_exactly(V1 / "quantized.mlir", INPUT), np.load(V1 / "output.npy"))


@h.case
def model_as_bytecode():
    for name in ("quantized.mlirbc", "stamped.mlirbc"):
        h.assert_same(h.run_exactly(V1 / name, INPUT), np.load(V1 / "output.npy"))


@h.case
def block_wise_model():
    frozen = np.load(V1 / "blocks.npz")
    for name in ("blocks.mlir", "blocks.mlirbc"):
        logits = h.run_exactly(V1 / name, frozen["ids"], "--carry", "present.*=past.*")
        h.assert_same(logits, frozen["logits"])


@h.case
def recipe():
    text = h.quantize(FLOAT, INPUT, "--recipe", V1 / "recipe.yaml").read_text()
    assert "as tensor<2x1x2x2x!quant.uniform<i8<-127:127>:f32, " in text
    assert "qopt.requested" in next(line for line in text.splitlines() if "elementwise add" in line)


@h.case
def statistics_stand_in_for_the_data():
    for folder, flags in (V1, ["--method", "mse"]), (V2, ["--effort", "high"]):
        done = h.qopt("quantize", FLOAT, "--statistics", folder / "statistics.json", "-o-", *flags)
        assert done.stdout == h.quantize(FLOAT, INPUT, *flags).read_text()


@h.case
def statistics_without_channels_give_a_warning():
    done = h.qopt("quantize", FLOAT, "--statistics", V1 / "statistics.json", "-o", "saved.mlir")
    assert "some refinements are skipped" in done.stderr, done.stderr


@h.case
def statistics_are_written_as_they_were():
    h.quantize(FLOAT, INPUT, "--effort", "high", "--save-statistics", "now.json")
    assert json.loads(Path("now.json").read_text()) == json.loads(
        (V2 / "statistics.json").read_text()
    )


@h.case
def library():
    if platform.machine() != "x86_64":
        raise h.SkipError("the frozen library is for x86-64")
    h.assert_same(h.run(V1 / "libfrozen.so", INPUT), np.load(V1 / "output.npy"))


@h.case
def old_header_with_a_new_library():
    lib.compile_model(V1 / "quantized.mlir", "frozen")
    x, expected = np.load(INPUT)[0], np.load(V1 / "output.npy")[0]
    lib.call(lib.build_c(V1 / "caller.c", "-lfrozen"), input=x.tobytes() + expected.tobytes())


@h.case
def newer_library():
    Path("newer.c").write_text("int qopt_api_version(void) { return 3; }\n")
    h.fails("bench", lib.build_c("newer.c", "-shared"), saying=["version 3", "upgrade qopt"])


@h.case
def newer_model_as_text():
    model = edited("quantized.mlir", b"qopt.version = 1", b"qopt.version = 2")
    error = h.fails("bench", model, saying=[model, "version 2", "upgrade qopt"])
    assert "cut short" not in error, error


@h.case
def newer_model_with_an_unknown_op():
    model = Path(edited("quantized.mlir", b"qopt.version = 1", b"qopt.version = 2"))
    model.write_text(model.read_text().replace("qopt.conv", "qopt.attention"))
    h.fails("bench", model, saying=[model.name, "upgrade qopt"])


@h.case
def newer_model_as_bytecode():
    text = edited("quantized.mlir", b"qopt.version = 1", b"qopt.version = 2")
    unchecked = "--mlir-very-unsafe-disable-verifier-on-parsing", "--verify-each=false"
    h.qopt(text, *unchecked, "--emit-bytecode", "-o", "newer.mlirbc")
    error = h.fails("bench", "newer.mlirbc", saying=["newer.mlirbc", "version 2", "upgrade qopt"])
    assert "cut short" not in error, error


@h.case
def newer_bytecode_with_an_unknown_op():
    # The section of a dialect's version: its number, its length, and the version.
    model = Path(edited("stamped.mlirbc", b"\7\3\3", b"\7\3\5"))
    model.write_bytes(model.read_bytes().replace(b"conv\0", b"next\0"))
    h.fails("bench", model, saying=[model.name, "version 2", "upgrade qopt"])


@h.case
def newer_recipe():
    recipe = edited("recipe.yaml", b"version: 1", b"novelty: true\nversion: 2")
    h.fails(
        "quantize",
        FLOAT,
        "--data",
        INPUT,
        "--recipe",
        recipe,
        "-o",
        "out",
        saying=[recipe, "version 2", "up to version 1"],
    )


@h.case
def newer_statistics():
    saved = edited("statistics.json", b'"version":1', b'"version":3')
    h.fails(
        "quantize",
        FLOAT,
        "--statistics",
        saved,
        "-o",
        "out",
        saying=[saved, "version 3", "up to version 2"],
    )


@h.case
def cut_statistics():
    Path("cut.json").write_bytes((V1 / "statistics.json").read_bytes()[:200])
    h.fails(
        "quantize", FLOAT, "--statistics", "cut.json", "-o", "out", saying=["cut.json", "cut short"]
    )


h.main()
