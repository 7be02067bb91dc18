# RUN: %python %s %t
# However a file was saved or named, it gives the same bytes as a clean one.
import zipfile
from pathlib import Path

import harness as h
import numpy as np

TINY = Path(__file__).parent / "Inputs" / "tiny.mlir"
RECIPE = "version: 1\nactivations:\n  type: i8  # signé\n"


def samples():
    return np.float32(np.float16(h.normal(8, 4, 4, 2)))


def as_windows_saves(text):
    return b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()


@h.case
def one_folder_with_every_kind_of_array():
    x = samples()
    folder = Path("données d'été")
    folder.mkdir()
    for version in 1, 2, 3:
        with (folder / f"version {version}.npy").open("wb") as file:
            np.lib.format.write_array(file, x[[8 - version]], (version, 0))
    np.save(folder / "double.npy", np.asfortranarray(x[[4]].astype(">f8")))
    np.save(folder / "half.npy", x[[3]].astype(">f2"))
    np.savez_compressed(folder / "stacked.npz", x[1:3, None].astype("<f2"))
    with (
        zipfile.ZipFile(folder / "zip64.npz", "w") as archive,
        archive.open("arr_0.npy", "w", force_zip64=True) as member,
    ):
        np.save(member, x[[0]])
    for stray in "Thumbs.db", "._half.npy", "notes.txt":
        (folder / stray).write_text("stray")
    np.save(folder / "labels.npy", np.arange(8))
    assert h.quantize(TINY, folder).read_bytes() == h.quantize(TINY, x).read_bytes()


def runs_as(dtype, stored):
    type = h.tensor(stored.astype(dtype))
    model = f"func.func @main(%x: {type}) -> {type} {{ return %x : {type} }}"
    h.assert_same(h.run(model, stored), stored.astype(dtype))


@h.case
def narrower_types_hold_the_same_values():
    runs_as(np.int64, np.int32([-(2**31), -1, 0, 2**31 - 1]))
    halves = np.arange(1 << 16).astype(np.uint16).view(np.float16)
    runs_as(np.float32, halves[~np.isnan(halves)])


@h.case
def text_from_windows():
    data = h.data_file(samples())
    Path("clean.yaml").write_text(RECIPE)
    Path("ma recette.yaml").write_bytes(as_windows_saves(RECIPE))
    Path("modèle 1.mlir").write_bytes(as_windows_saves(TINY.read_text()))
    expected = h.quantize(TINY, data, "--recipe", "clean.yaml").read_bytes()
    assert h.quantize("modèle 1.mlir", data, "--recipe", "ma recette.yaml").read_bytes() == expected
    with Path("modèle 1.mlir").open() as model:
        piped = h.qopt(
            "quantize", "-", "--data", data, "--recipe", "clean.yaml", "-o-", stdin=model
        )
    assert piped.stdout.encode() == expected
    assert h.opt("modèle 1.mlir", "--qopt-prepare") == h.opt(TINY, "--qopt-prepare")


@h.case
def brackets_in_strings_and_comments_do_not_nest():
    model = f'// {"(" * 300}\nmodule attributes {{a.b = "\\"{"[" * 300}\\\\"}} {{}}'
    Path("model.mlir").write_text(model)
    assert "[" * 300 in h.opt("model.mlir")


h.main()
