# RUN: %python %s %t
# Bad input gets a clear error and status 1, and leaves the output as it was.
import os
import pickle
import resource
import signal
import subprocess
from pathlib import Path

import harness as h
import numpy as np
from graphs import Graph

TINY = Path(__file__).parent / "Inputs" / "tiny.mlir"
IMAGE = np.ones((1, 4, 4, 2), np.float32)
LOOKUP = """func.func @main(%i: tensor<1xi64>) -> tensor<1xf32> {
  %table = qopt.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = qopt.gather %table, %i axis 0 : (tensor<2xf32>, tensor<1xi64>) -> tensor<1xf32> loc("words")
  return %y : tensor<1xf32>
}"""


def refuses(*arguments, saying):
    """Checks the failure, and that it neither changes nor leaves a file."""
    Path("out").write_text("earlier")
    before = set(Path().iterdir())
    h.fails(*arguments, "-o", "out", saying=saying)
    assert Path("out").read_text() == "earlier"
    assert set(Path().iterdir()) == before


def refuses_model(contents, saying, name="model.mlir"):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    refuses("run", name, "--data", h.data_file(IMAGE), saying=saying)


def refuses_data(data, saying):
    for command in ("run", "quantize"):
        refuses(command, TINY, "--data", h.data_file(data), saying=saying)


@h.case
def missing_model():
    saying, data = ["absent.onnx", "No such file"], h.data_file(IMAGE)
    refuses("import", "absent.onnx", saying=saying)
    refuses("quantize", "absent.onnx", "--data", data, saying=saying)
    refuses("run", "absent.onnx", "--data", data, saying=saying)
    h.fails("bench", "absent.onnx", saying=saying)
    refuses("absent.onnx", saying=saying)


@h.case
def folder_as_model():
    Path("models").mkdir()
    refuses("import", "models", saying=["models", "directory"])


@h.case
def empty_model():
    for name in ("model.mlir", "model.mlirbc", "model.onnx"):
        refuses_model("", [name, "it is empty"], name)


@h.case
def cut_text():
    refuses_model(TINY.read_text()[:600], ["model.mlir", "cut short"])


@h.case
def cut_bytecode():
    h.qopt("import", TINY, "-o", "whole.mlirbc")
    whole = Path("whole.mlirbc").read_bytes()
    for size in (4, len(whole) // 2, len(whole) - 1):
        refuses_model(whole[:size], ["cut.mlirbc", "cut short"], "cut.mlirbc")


@h.case
def model_without_a_function():
    refuses_model("module {}", "no public function")


@h.case
def several_functions():
    text = TINY.read_text()
    refuses_model(text.replace("@main", "@a") + text.replace("@main", "@b"), ["(a, b)", "--entry"])


@h.case
def data_in_place_of_the_model():
    refuses("import", h.data_file(IMAGE), saying="not ONNX or MLIR")


@h.case
def git_lfs_pointer():
    refuses_model("version https://git-lfs.github.com/spec/v1\n", "git lfs pull", "model.onnx")


@h.case
def elided_weights():
    text = TINY.read_text().replace("dense<[0.1, -0.2]>", "dense_resource<__elided__>")
    refuses_model(text, ["elided", "bias", "save the model again"])


@h.case
def elided_zero_point():
    refuses_model(TINY.read_text().replace("dense<0.0>", "dense_resource<__elided__>"), "elided")


@h.case
def tosa_before_version_1():
    refuses_model(TINY.read_text().replace("values =", "value ="), "before version 1.0")


@h.case
def torch_dialect():
    refuses_model("func.func @main(%x: !torch.vtensor<[1],f32>) { return }", "torch dialect")


@h.case
def unsupported_op():
    text = TINY.read_text().replace(
        "tosa.add %relu, %image",
        'tosa.custom %relu, %image {operator_name = "a", domain_name = "b", '
        'implementation_attrs = ""}',
    )
    model, data, saying = h.model_file(text), h.data_file(IMAGE), ["tosa.custom", "'add'"]
    refuses("import", model, saying=saying)
    refuses("run", model, "--data", data, saying=saying)
    refuses("run", model, "--data", data, "--reference", saying=saying)


@h.case
def unsupported_element_type():
    refuses_model(
        TINY.read_text()
        .replace("xf32", "xbf16")
        .replace(": f32", ": bf16")
        .replace("3.40282347E+38", "6.0"),
        ["bf16", "f32"],
    )


@h.case
def missing_data():
    refuses_data("absent.npz", ["absent.npz", "No such file"])


@h.case
def empty_data():
    Path("empty.npy").touch()
    refuses_data("empty.npy", ["empty.npy", "empty"])


@h.case
def empty_folder():
    Path("photos").mkdir()
    refuses_data("photos", ["photos", "no "])


@h.case
def cut_data():
    np.save("cut.npy", IMAGE)
    np.savez("cut.npz", IMAGE)
    for name in ("cut.npy", "cut.npz"):
        os.truncate(name, 200)
        refuses_data(name, [name, "cut short"])


@h.case
def pickled_data():
    np.save("objects.npy", np.array([IMAGE, None], dtype=object))
    Path("pickle.npy").write_bytes(pickle.dumps(IMAGE))
    for name in ("objects.npy", "pickle.npy"):
        refuses_data(name, [name, "pickled"])


@h.case
def git_lfs_pointer_as_data():
    Path("data.npz").write_text("version https://git-lfs.github.com/spec/v1\n")
    refuses_data("data.npz", ["data.npz", "git lfs pull"])


@h.case
def data_that_is_all_nan():
    data = h.data_file(IMAGE * np.nan)
    refuses("quantize", TINY, "--data", data, saying=["'image'", "only NaN"])


@h.case
def no_samples():
    refuses("quantize", TINY, "--data", h.data_file(IMAGE[:0]), saying="no samples")
    symbolic = h.model_file(TINY.read_text().replace("1x4x4x2", "?x4x4x2"))
    data = ["--data", h.data_file(IMAGE[:0])]
    refuses("quantize", symbolic, *data, saying="no samples")
    refuses("train", symbolic, *data, "--dynamic", saying="no samples")
    h.fails("compare", symbolic, h.quantize(symbolic, IMAGE), *data, saying="no samples")


@h.case
def wrong_shape():
    refuses_data(IMAGE.transpose(0, 3, 1, 2), ["1x2x4x4", "'image'", "1x4x4x2", "np.moveaxis"])


@h.case
def wrong_type():
    refuses_data(IMAGE.astype(np.uint8), ["uint8", "'image'", "float32", "0-255", "normalize"])


@h.case
def wrong_names():
    refuses_data({"left": IMAGE, "right": IMAGE}, ["left", "right", "image"])


@h.case
def failure_after_some_results():
    model, data = h.model_file(LOOKUP), h.data_file(np.int64([0, 1, 2]))
    refuses("run", model, "--data", data, saying=["words", "out of range"])
    refuses("run", model, "--data", data, "--reference", saying=["words", "out of range"])


@h.case
def unknown_target():
    refuses(
        "run", TINY, "--data", h.data_file(IMAGE), "--target", "z80", saying=["'z80'", "generic"]
    )


@h.case
def target_that_this_cpu_lacks():
    lacking = [name for name, runs_here in h.all_targets().items() if not runs_here]
    if not lacking:
        raise h.SkipError("this CPU runs every target")
    saying = f"this CPU cannot run the target '{lacking[0]}'"
    refuses("run", TINY, "--data", h.data_file(IMAGE), "--target", lacking[0], saying=saying)


@h.case
def fused_for_another_target():
    model, data = h.model_file(h.opt(TINY, "--qopt-fuse=target=x86-avx2")), h.data_file(IMAGE)
    saying = "fused for the target 'x86-avx2', not for 'generic'"
    refuses("run", model, "--data", data, "--target", "generic", saying=saying)
    h.fails("bench", model, "--target", "generic", saying=saying)


@h.case
def failing_pass():
    refuses(
        TINY, "--qopt-annotate", "--qopt-insert-observers", "--qopt-convert", saying="saw no data"
    )


@h.case
def output_in_a_missing_folder():
    h.fails("import", TINY, "-o", "absent/out.mlir", saying="cannot write 'absent/out.mlir'")


@h.case
def mlir_is_not_written_under_an_onnx_name():
    h.fails("import", TINY, "-o", "out.onnx", saying="export")
    assert not Path("out.onnx").exists()


@h.case
def one_output_that_fails_keeps_the_other_as_it_was():
    quantize = ["quantize", TINY, "--data", h.data_file(h.normal(4, 4, 4, 2))]
    refuses(*quantize, "--min-sqnr", 1, "--save-recipe", "/dev/full", saying="No space")
    before = set(Path().iterdir())
    for flags in (["--save-statistics"], ["--min-sqnr", 1, "--save-recipe"]):
        h.fails(*quantize, *flags, "out", "-o", "/dev/full", saying="No space")
        assert Path("out").read_text() == "earlier" and set(Path().iterdir()) == before


@h.case
def two_outputs_in_one_file():
    model = [TINY, "--data", h.data_file(IMAGE)]
    refuses("quantize", *model, "--save-statistics", "./out", saying="both go to")
    refuses("quantize", *model, "--min-sqnr", 1, "--save-recipe", "out", saying="both go to")
    refuses("train", *model, "--checkpoint", "out", saying="both go to")


@h.case
def write_that_fails_halfway():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    data = h.data_file(IMAGE)
    Path("out").write_text("earlier")
    for command in (["quantize", "--data", data], ["run", "--data", data], ["export"], ["import"]):
        process = h.qopt(*command, TINY, "-o", "out", status=1, preexec_fn=limit_file_size)
        assert "cannot write 'out'" in process.stderr, process.stderr
        assert Path("out").read_text() == "earlier"
        assert set(Path().iterdir()) == {data, Path("out")}
    command = ["quantize", TINY, "--data", data, "-o", "out", "--save-statistics", "seen.json"]
    process = h.qopt(*command, status=1, preexec_fn=limit_file_size)
    assert "cannot write 'seen.json'" in process.stderr, process.stderr


@h.case
def a_small_address_space():
    # Comments make the file large, and with it the stack that parsing asks for.
    model = h.model_file(TINY.read_text() + "// padding\n" * 300_000)
    for megabytes in 400, 600, 800:
        command = f"ulimit -v {megabytes << 10} && exec qopt import {model} -o out.mlir"
        done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        assert done.returncode == 0 or "out of memory" in done.stderr, done.stderr


@h.case
def text_in_utf16():
    refuses_model(TINY.read_text().encode("utf-16"), "save it as UTF-8")


@h.case
def standard_output_on_a_full_disk():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(["qopt", "explain", TINY], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and done.stderr.startswith(b"error: cannot write to standard")


@h.case
def more_than_an_address_space_of_8_gb_holds():
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))

    for threads in 2, 1024:
        h.qopt("bench", TINY, "--runs", 1, "--threads", threads, preexec_fn=limit_memory)
    huge = "tensor<100000x100000xf32>"
    model = h.model_file(f"""func.func @main() -> {huge} {{
      %ones = qopt.constant dense<1.0> : {huge}
      %y = qopt.elementwise neg %ones : ({huge}) -> {huge}
      return %y : {huge}
    }}""")
    done = h.qopt(model, "--qopt-prepare", status=1, preexec_fn=limit_memory)
    assert done.stderr == "error: out of memory\n", done.stderr


@h.case
def interrupt():
    os.mkfifo("model.mlir")
    Path("out").write_text("earlier")
    process = subprocess.Popen(
        ["qopt", "import", "model.mlir", "-o", "out"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with Path("model.mlir").open("w"):
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == b"error: interrupted\n"
    assert process.returncode == -signal.SIGINT
    assert Path("out").read_text() == "earlier" and len(list(Path().iterdir())) == 2


@h.case
def interrupt_while_linking():
    def count_files():
        return len(list(Path("scratch").iterdir()))

    Path("scratch").mkdir()
    g = Graph()
    model = h.model_file(g.text(g.linear(g.input(1, 1024), 1024)))
    # The signal may come too late to matter, and then there is another try.
    for _ in range(20):
        process = subprocess.Popen(
            ["qopt", "compile", model, "-o", "libbig.so"],
            env=os.environ | {"TMPDIR": str(Path("scratch").resolve())},
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while process.poll() is None and count_files() < 4:
            pass
        process.send_signal(signal.SIGINT)
        if process.wait() != 0:
            break
    # A file that was being made at that very moment is not yet known to the handler.
    assert process.returncode == -signal.SIGINT and count_files() <= 1


h.main()
