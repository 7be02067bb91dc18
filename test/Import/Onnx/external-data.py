# RUN: env PYTHONPATH=%S/Inputs %python %s %t | FileCheck %s
"""Weights in a file beside the model."""

import numpy as np
from models import FOLDER, MODEL, case
from onnx import TensorProto

DATA = np.array([7, 8, 9], np.int32).tobytes()


def external(g, location, **entries):
    tensor = g.proto.initializer.add(
        name="w", data_type=TensorProto.INT32, dims=[3], data_location=TensorProto.EXTERNAL
    )
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor.name


def write_outside():
    path = FOLDER.with_name(FOLDER.name + ".bin")
    path.write_bytes(DATA)
    return path


# CHECK-LABEL: == past_4_gb
# CHECK: qopt.constant dense<[7, 8, 9]>
@case
def past_4_gb(g):
    # The file is sparse, so it takes no room.
    (FOLDER / "weights").mkdir()
    with (FOLDER / "weights/w.bin").open("wb") as file:
        file.seek(5 << 30)
        file.write(DATA)
    g.show(external(g, "weights/w.bin", offset=5 << 30, length=12))


# CHECK-LABEL: == cut_short
# CHECK: initializer 'w': the external data 'w.bin' is cut short:
# CHECK-SAME: it has 12 bytes, and 12 are needed from offset 4
@case
def cut_short(g):
    (FOLDER / "w.bin").write_bytes(DATA)
    g.refuse(external(g, "w.bin", offset=4))


# CHECK-LABEL: == offset_that_overflows
# CHECK: is cut short
@case
def offset_that_overflows(g):
    (FOLDER / "w.bin").write_bytes(DATA)
    g.refuse(external(g, "w.bin", offset=2**64 - 4))


# CHECK-LABEL: == offset_that_is_no_number
# CHECK: the offset of the external data is '-4', not a number
@case
def offset_that_is_no_number(g):
    g.refuse(external(g, "w.bin", offset=-4))


# CHECK-LABEL: == wrong_length
# CHECK: the data has 8 bytes, but its shape needs 12
@case
def wrong_length(g):
    (FOLDER / "w.bin").write_bytes(DATA)
    g.refuse(external(g, "w.bin", length=8))


# CHECK-LABEL: == missing
# CHECK: cannot open the external data 'w.bin': No such file
@case
def missing(g):
    g.refuse(external(g, "w.bin"))


# CHECK-LABEL: == no_location
# CHECK: the external data '' is not a file
@case
def no_location(g):
    g.refuse(external(g, ""))


# CHECK-LABEL: == lfs_pointer
# CHECK: the external data 'w.bin': it is a Git LFS pointer
@case
def lfs_pointer(g):
    (FOLDER / "w.bin").write_text("version https://git-lfs.github.com/spec/v1\nsize 12\n")
    g.refuse(external(g, "w.bin"))


# CHECK-LABEL: == parent_folder
# CHECK: is outside the model's folder
@case
def parent_folder(g):
    g.refuse(external(g, f"weights/../../{write_outside().name}"))


# CHECK-LABEL: == absolute_path
# CHECK: is outside the model's folder
@case
def absolute_path(g):
    g.refuse(external(g, write_outside()))


# CHECK-LABEL: == symbolic_link
# CHECK: the external data 'w.bin' is outside the model's folder
@case
def symbolic_link(g):
    (FOLDER / "w.bin").symlink_to(write_outside())
    g.refuse(external(g, "w.bin"))


# CHECK-LABEL: == download_cache
# CHECK: qopt.constant dense<[7, 8, 9]>
@case
def download_cache(g):
    blobs = FOLDER.with_name(FOLDER.name + ".blobs")
    blobs.mkdir(exist_ok=True)
    (blobs / "1").write_bytes(DATA)
    (FOLDER / "w.bin").symlink_to(blobs / "1")
    MODEL.symlink_to(blobs / "2")
    g.show(external(g, "w.bin"))
