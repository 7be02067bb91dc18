# RUN: %python %s %t
# Every route to a quantized model writes the same file.
import re
from pathlib import Path

import harness as h
import numpy as np

MODEL = h.FASHION / "model.mlir"
TINY = Path(__file__).parent / "Inputs" / "tiny.mlir"
IMAGES = np.load(h.FASHION / "calibration.npz")["image"][:8]


def step_by_step(model, data, *first):
    calibrate = f"--qopt-calibrate=data={h.data_file(data)}"
    for flag in (*first, "--qopt-annotate", "--qopt-insert-observers", calibrate, "--qopt-convert"):
        output = h.fresh_path(".mlir")
        h.qopt(model, flag, "-o", output)
        model = output
    return model


def assert_same_file(found, expected):
    assert found.read_bytes() == expected.read_bytes(), f"{found} and {expected} differ"


def with_resources(text):
    """Moves the data of each constant written in hexadecimal to a resource."""
    blobs = []

    def move(match):
        blobs.append(f'blob{len(blobs)}: "0x04000000{match[1]}"')
        return f"dense_resource<blob{len(blobs) - 1}>"

    text = re.sub(r'dense<"0x([0-9A-F]+)">', move, text)
    assert blobs
    return f"{text}\n{{-# dialect_resources: {{builtin: {{{', '.join(blobs)}}}}} #-}}\n"


def assert_quantizes_as_if_inline(model):
    """Biases may stay resources, so the files differ, but no float weight is left."""
    found, expected = (h.quantize(each, IMAGES[:2], "--strict") for each in (model, MODEL))
    h.assert_same(h.run(found, IMAGES), h.run(expected, IMAGES))
    assert found.stat().st_size < 1.05 * expected.stat().st_size


@h.case
def passes_one_at_a_time():
    assert_same_file(step_by_step(MODEL, IMAGES, "--qopt-prepare"), h.quantize(MODEL, IMAGES))


@h.case
def registered_pipeline():
    data = h.data_file(h.normal(3, 4, 4, 2))
    assert h.opt(TINY, f"--qopt-quantize=data={data}") == h.quantize(TINY, data).read_text()


@h.case
def tosa_in_place_computes_the_same():
    # Most refinements work on prepared models only, and naming a method leaves them out.
    steps = ["--qopt-annotate=method=mse", "--qopt-insert-observers"]
    steps += [f"--qopt-calibrate=data={h.data_file(IMAGES)}", "--qopt-convert"]
    in_place = h.model_file(h.opt(MODEL, *steps))
    assert "tosa.conv2d" in in_place.read_text() and "qopt.conv" not in in_place.read_text()
    plain = h.quantize(MODEL, IMAGES, "--method", "mse")
    h.assert_same(h.run(in_place, IMAGES), h.run(plain, IMAGES))


@h.case
def fusing_first_computes_the_same():
    data = h.normal(3, 4, 4, 2)
    model = h.quantize(TINY, data)
    fused = h.opt(model, "--qopt-fuse")
    h.assert_same(h.run_exactly(fused, data), h.run(model, data))


@h.case
def imported_first_as_text_or_bytecode():
    expected = h.quantize(MODEL, IMAGES)
    for name in ("imported.mlir", "imported.mlirbc"):
        h.qopt("import", MODEL, "-o", name)
        assert_same_file(h.quantize(name, IMAGES), expected)
    assert Path("imported.mlirbc").read_bytes().startswith(b"ML\xefR")


@h.case
def tosa_as_bytecode_with_resources():
    # MLIR's own verifier cannot read a zero point that is a resource.
    text = with_resources(MODEL.read_text().replace('dense<"0x00000000">', "dense<0.0>"))
    h.qopt(h.model_file(text), "--emit-bytecode", "-o", "in.mlirbc")
    assert_quantizes_as_if_inline("in.mlirbc")


@h.case
def tosa_as_text_with_resources():
    assert_quantizes_as_if_inline(with_resources(MODEL.read_text()))


@h.case
def threads_order_and_paths_do_not_matter():
    Path("some folder").mkdir()
    np.save("some folder/a.npy", IMAGES[5:])
    np.savez("some folder/b.npz", image=IMAGES[4::-1])
    Path("renamed.mlir").write_bytes(MODEL.read_bytes())
    for method, suffix in [("mse", ".mlir"), ("percentile", ".mlirbc")]:
        one = h.quantize(MODEL, IMAGES, "--method", method, "--threads", 1, suffix=suffix)
        other = h.quantize(
            "renamed.mlir", "some folder", "--method", method, "--threads", 3, suffix=suffix
        )
        assert_same_file(other, one)


@h.case
def standard_streams():
    data = h.data_file(h.normal(3, 4, 4, 2))
    with TINY.open() as model:
        process = h.qopt("quantize", "-", "--data", data, "-o", "-", stdin=model)
    assert process.stdout == h.quantize(TINY, data).read_text()
    assert "multiply-adds in int8: 100.0%" in process.stderr


@h.case
def quantizing_again_keeps_the_scales():
    data = h.normal(3, 4, 4, 2)
    once = h.quantize(TINY, data)
    h.assert_same(h.run(h.quantize(once, data / 4), data), h.run(once, data))


h.main()
