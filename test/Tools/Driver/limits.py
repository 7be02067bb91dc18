# RUN: %python %s %t
# Input past a limit of docs/reference/limits.md is refused in little memory.
# Input at a limit is read.
import resource
import subprocess
import zipfile
from pathlib import Path

import harness as h
import numpy as np

TINY = Path(__file__).parent / "Inputs" / "tiny.mlir"
TOO_DEEP = "limit of 256 levels"


def refuses(*arguments, saying):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    said = h.qopt(*arguments, "-o", "out", status=1, preexec_fn=limit_memory).stderr
    assert saying in said and not Path("out").exists(), said[:2000]


def negation(sizes):
    type = f"tensor<{sizes}f32>"
    return h.model_file(f"""func.func @main(%x: {type}) -> {type} {{
      %y = qopt.elementwise neg %x : ({type}) -> {type}
      return %y : {type}
    }}""")


def as_bytecode(text):
    """MLIR's own tool writes it, on a stack that is large enough."""
    Path("deep.mlir").write_text(text)
    command = "ulimit -s 1000000 && mlir-opt deep.mlir --emit-bytecode -o deep.mlirbc"
    subprocess.run(f"{command} --mlir-disable-threading", shell=True, check=True)
    return "deep.mlirbc"


def chain_of_aliases(first, wrap, length=30_000):
    sigil = "!" if first == "f32" else "#"
    links = [f"{sigil}a{n + 1} = {wrap.format(f'{sigil}a{n}')}" for n in range(length)]
    use = f"module attributes {{a.b = {sigil}a{length}}} {{}}"
    return "\n".join([f"{sigil}a0 = {first}", *links, use])


def header(shape, dtype="<f4", fortran=False):
    text = repr({"descr": dtype, "fortran_order": fortran, "shape": shape}).encode()
    return b"\x93NUMPY\2\0" + len(text).to_bytes(4, "little") + text


def sparse_array(shape, fortran=False):
    """An array of zeros that takes no room on disk."""
    with Path("big.npy").open("wb") as file:
        file.write(header(shape, fortran=fortran))
        file.truncate(file.tell() + 4 * int(np.prod(shape)))
    return "big.npy"


@h.case
def rank_of_a_model():
    x = h.normal(*[1] * 30, 2, 3)
    h.assert_same(h.run_exactly(negation("1x" * 30 + "2x3x"), x), -x)
    refuses("import", negation("1x" * 33), saying="limit of 32 axes")
    refuses(negation("1x" * 33), saying="limit of 32 axes")


@h.case
def elements_of_a_model():
    h.qopt("import", negation("262144x262144x"), "-o", "largest.mlir")
    for sizes in ("262144x262145x", f"0x{2**62}x4x", f"?x{2**40}x"):
        refuses("import", negation(sizes), saying="limit of 2^36 elements")
        refuses(negation(sizes), saying="limit of 2^36 elements")
    refuses("import", negation("?x?x"), "--shape", f"input0={2**62}x4", saying="limit of 2^36")


@h.case
def constant_that_repeats_one_value():
    huge = "tensor<30000x30000xf32>"
    model = h.model_file(f"""func.func @main() -> {huge} {{
      %ones = arith.constant dense<1.0> : {huge}
      return %ones : {huge}
    }}""")
    refuses("import", model, saying="limit of 2 GiB")


@h.case
def nesting_of_text():
    for text in (
        "module {" * 100_000,
        f"#map = affine_map<(d0) -> ({'- ' * 100_000}d0)>",
        f"module attributes {{a.b = affine_map<(d0) -> (d0{' floordiv 3 mod 5' * 200})>}} {{}}",
        chain_of_aliases("1", "[{}]"),
        chain_of_aliases("f32", "tuple<{}>"),
    ):
        Path("deep.mlir").write_text(text)
        refuses("import", "deep.mlir", saying=TOO_DEEP)
        refuses("deep.mlir", saying=TOO_DEEP)


@h.case
def nesting_of_bytecode():
    h.qopt(as_bytecode("module {" * 250 + "}" * 250), "-o", "read.mlir")
    for text in ("module {" * 300 + "}" * 300, chain_of_aliases("1", "[{}]")):
        model = as_bytecode(text)
        refuses("import", model, saying=TOO_DEEP)
        refuses(model, saying=TOO_DEEP)


@h.case
def nesting_of_a_recipe():
    for value in ("[" * 100_000, "{a: " * 100_000, "\n" + "- " * 100_000):
        Path("deep.yaml").write_text(f"rules: {value}")
        refuses(TINY, "--qopt-annotate=recipe=deep.yaml", saying=TOO_DEEP)


@h.case
def header_of_an_array():
    for contents, saying in [
        (header((1,) * 33), "limit of 32 axes"),
        (header((1 << 20, 1 << 20, 2)), f"limit of {1 << 40} elements"),
        (header((1,) * 30_000), "limit of 65535 bytes"),
    ]:
        Path("data.npy").write_bytes(contents)
        refuses("run", TINY, "--data", "data.npy", saying=saying)


@h.case
def array_that_is_loaded_whole():
    model = negation("2x?x")
    refuses("run", model, "--data", sparse_array((2, 1 << 29)), saying="limit of 2 GiB")
    fortran = sparse_array((1 << 28, 4), fortran=True)
    refuses("run", model, "--data", fortran, saying="limited to 2 GiB")


@h.case
def member_that_claims_more_than_its_archive_holds():
    start = header((2, 1 << 27))
    for method, saying in [
        (zipfile.ZIP_STORED, "damaged"),
        (zipfile.ZIP_DEFLATED, "larger than the file could hold"),
        (zipfile.ZIP_BZIP2, "not by deflate"),
    ]:
        with zipfile.ZipFile("data.npz", "w", method) as archive:
            archive.writestr("x.npy", start)
            archive.filelist[0].file_size = len(start) + (1 << 30)
        refuses("run", negation("2x?x"), "--data", "data.npz", saying=saying)


h.main()
