"""usage: seeds.py READER FOLDER

Prepares FOLDER for the fuzzer of READER: `seeds` holds the inputs that it starts from, among them
those of Inputs/READER that once found a bug; `dictionary` the words that it may insert; and
`corpus` what it finds.
"""

import io
import json
import re
import sys
import zipfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "test"
NPY_WORDS = "'descr': 'shape': True False (0, 65536, 4294967296, L '>f8' '<f2' '|b1' '<u8' '|O'"


def read_all(pattern):
    return [path.read_bytes() for path in sorted(ROOT.glob(pattern))]


def quoted_words(source):
    """The string literals of a C++ file that are one word each."""
    return re.findall(r'"([a-z_-]+)"', (ROOT / source).read_text())


def save(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def archives(**arrays):
    """A .npz as NumPy writes it, packed in other ways, and as `packArchive` reads it."""
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2):
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w", method) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    member.write(save(array))
        yield stream.getvalue()
    yield b"".join(f"\nFILE {name}.npy\n".encode() + save(x) for name, x in arrays.items())


def npy():
    seeds = read_all("test/unit/Data/Inputs/*.npy")
    for dtype in ("<f2", ">f4", "<f8", "i1", ">i2", "<i4", "<i8", "u1", ">u8", "?"):
        for shape in ((), (0, 4), (3,), (3, 4), (2, 3, 4), (2, 2, 3, 4), (2, 4, 3)):
            array = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
            seeds += [save(array), save(array.copy(order="F"))]
    return seeds, NPY_WORDS.split()


def npz():
    image, ids = np.ones((4, 3, 2), "f4"), np.arange(8).reshape(4, 2)
    seeds = [
        *read_all("test/unit/Data/Inputs/*.npz"),
        *archives(arr_0=image),
        *archives(arr_0=image.astype("f2"), arr_1=np.asfortranarray(ids)),
        *archives(ids=ids.astype("i4"), image=image, labels=ids[:, 0]),
    ]
    return seeds, [*NPY_WORDS.split(), "\nFILE ", "__MACOSX/", "PK\1\2", "PK\5\6", "PK\6\6"]


def checkpoint():
    state = {"step": np.int64(3), "weights": np.ones((2, 3), "f4"), "flag": np.ones(1, "?")}
    seeds = archives(qopt_checkpoint_version=1, seed=7, residuals=np.ones(5, "f4"), **state)
    return [*seeds, *read_all("test/Pipelines/Formats/Inputs/*/checkpoint.npz")], npz()[1]


def statistics():
    seeds = read_all("test/Pipelines/Formats/Inputs/*/statistics.json")
    for document in map(json.loads, seeds.copy()):
        for key, value in document["values"].items():
            value["histogram"] = (value["histogram"] or [])[::8]
            seeds.append(json.dumps({**document, "values": {key: value}}).encode())
    numbers = ["null", "[]", "-0.0", "3.4e38", "1e-45", "131072", str(2**56 - 1), str(2**64 - 1)]
    return seeds, numbers + quoted_words("lib/Quantize/Calibrate/StatisticsFile.cpp")


def recipe():
    seeds = read_all("test/**/*.yaml")
    for page in read_all("docs/**/*.md"):
        seeds += re.findall(rb"```yaml\n(.*?)```", page, re.DOTALL)
    keys = [f"{word}: " for word in quoted_words("lib/Quantize/Recipe/RecipeParser.cpp")]
    syntax = ["\n  - ", "---\n", "&a ", "*a", "!!str ", "|\n", "? ", "\\u00e9", "%YAML 1.2\n"]
    values = ["true", "false", "nan", "1e39", "-2147483648", "u8", "i8", "entropy", "[a-z]*"]
    return seeds, keys + syntax + values


def onnx_models():
    sys.path.append(str(TESTS / "Import" / "Onnx" / "Inputs"))
    import onnx_seeds

    return onnx_seeds.build(), ["N", "SAME_UPPER", "VALID", "reflect", "linear", "align_corners"]


READERS = {"onnx": onnx_models} | {
    reader.__name__: reader for reader in (npy, npz, checkpoint, statistics, recipe)
}


def main():
    reader, folder = sys.argv[1], Path(sys.argv[2])
    seeds, words = READERS[reader]()
    seeds += read_all(f"test/fuzz/Inputs/{reader}/*")
    for name in ("seeds", "corpus"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / "seeds" / str(number)).write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words)
    (folder / "dictionary").write_text("".join(f'"{word}"\n' for word in escaped))
    # The external data of ONNX models.
    (folder / "weights").write_bytes(bytes(256))


main()
