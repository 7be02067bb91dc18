# RUN: %python %s %t
"""A folder of photos as `--data`, checked against Pillow and stored results of torchvision."""

import io
import zlib
from pathlib import Path

import harness as h
import numpy as np
from graphs import Graph
from PIL import Image, ImageOps
from planted import compare

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
BYTES = "1x20x30x3xui8"


def identity(type):
    return h.model_file(
        f"func.func @f(%x: tensor<{type}>) -> tensor<{type}> {{ return %x : tensor<{type}> }}"
    )


def read(type, *flags):
    return h.run(identity(type), "photos", "--reference", *flags)


def refuses(type, *flags, saying, status=1):
    command = ["run", identity(type), "--data", "photos", "-o", "out.npz", "--reference", *flags]
    h.fails(*command, saying=saying, status=status)
    assert not Path("out.npz").exists()


def pattern(height=20, width=30):
    """A busy picture that does not depend on a random generator."""
    y, x, c = np.ogrid[:height, :width, :3]
    return Image.fromarray(np.uint8((x * x * (c + 1) + 7 * y * y + x * y + 90 * c) // 5 % 256))


def save(image, name, **options):
    path = Path("photos", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def decoded(paths):
    return np.stack([ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in paths])


@h.case
def the_preset_gives_the_tensors_of_torchvision():
    # From torchvision's ImageClassification(crop_size=224) on the same pictures: the CRC-32 of
    # the result as bytes, and its three floats at row 100, column 50.
    golden = {
        (375, 500): (0xDBD54F8A, [1.0673003, -0.039915953, 0.8970808]),
        (701, 333): (0x5C3AE80F, [-0.8677969, 0.6603642, 0.77507645]),
        (97, 130): (0x2C165F95, [0.17681314, 0.5378152, -0.30553368]),
        (256, 259): (0x0D7F0CC6, [-0.5424266, -1.8431373, 1.4373858]),
    }
    for number, size in enumerate(golden):
        save(pattern(*size), f"{number}.png")
    found = read("1x3x224x224xf32", "--preset", "imagenet")
    for tensor, (checksum, floats) in zip(found, golden.values(), strict=True):
        levels = np.uint8(np.rint((tensor.transpose(1, 2, 0) * STD + MEAN) * 255))
        assert zlib.crc32(levels.tobytes()) == checksum
        h.assert_same(tensor[:, 100, 50], np.float32(floats))


@h.case
def each_kind_of_file_decodes_as_in_pillow():
    rgba = pattern().copy()
    rgba.putalpha(pattern().getchannel(1))
    inks = Image.merge("CMYK", [*pattern().split(), pattern().convert("L")])
    paths = [
        save(pattern(), "a.JPG"),
        save(pattern(), "b.Jpeg", progressive=True),
        save(pattern().convert("L"), "c.jpg"),
        save(pattern().convert("L"), "d.PNG"),
        save(pattern().convert("1"), "e.png"),
        save(rgba, "f.png"),
        save(rgba.convert("LA"), "g.png"),
        save(pattern().quantize(16), "h.png", transparency=3),
        save(pattern(), "i.jpeg", format="PNG"),
        save(pattern(), "k.jpg", format="BMP"),
        save(pattern(), "l.jpg", format="WEBP"),
        save(pattern(), "m.jpg", format="GIF"),
        save(pattern(), "stray.jpg"),
    ]
    paths[-1].write_bytes(paths[-1].read_bytes().replace(b"\xff\xc0", b"\x01" * 99 + b"\xff\xc0"))
    h.assert_same(read(BYTES), decoded(paths))
    # Products of inks are rounded in another way.
    expected = decoded([save(inks, "z.jpg")])
    assert abs(read(BYTES)[-1].astype(int) - expected).max() <= 1


@h.case
def sixteen_bits_become_eight():
    grey = np.asarray(pattern().convert("L"))
    save(Image.fromarray(grey.astype(np.uint16) * 257), "deep.png")
    h.assert_same(read("1x20x30x1xui8"), grey[None, :, :, None])


@h.case
def exif_turns_photos_upright():
    paths = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored = pattern(30, 20) if orientation >= 5 else pattern()
        paths += [save(stored, f"{orientation}.{kind}", exif=exif) for kind in ("jpg", "png")]
    h.assert_same(read(BYTES), decoded(paths))


@h.case
def options_and_layouts():
    image = pattern(40, 60)
    for name in "ab":
        save(image, f"{name}.png")
    square = image.resize((24, 16), Image.BILINEAR).crop((6, 2, 18, 14))
    unit = np.float32([np.asarray(square)] * 2) / np.float32(255)
    flags = ["--resize", 16, "--crop", 12]
    h.assert_same(read("?x?x?x3xf32", *flags), unit)
    h.assert_same(read("2x12x12x3xf32", *flags, "--preset", "imagenet"), (unit - MEAN) / STD)
    normalized = (unit - np.float32([0, 0.5, 1])) / np.float32(2)
    found = read("1x3x12x12xf32", *flags, "--mean", "0,0.5,1", "--std", 2)
    h.assert_same(found, normalized.transpose(0, 3, 1, 2))
    h.assert_same(read("1x12x12xui8", *flags), np.stack([square.convert("L")] * 2))
    # With no sizes, a photo is scaled until it just covers the input.
    covering = image.resize((30, 20), Image.BILINEAR).crop((0, 5, 30, 15))
    h.assert_same(read("1x10x30x3xui8"), np.stack([covering] * 2))


@h.case
def other_files_are_skipped_and_counted():
    save(pattern(), "cat/deeper/a.png")
    save(pattern(), "cat/b.gif")
    Path("photos/cat/._a.png").write_text("a resource fork")
    Path("photos/cat/up").symlink_to("..")
    np.save("photos/labels.npy", [0])
    for command in (["run", "-o", "out.npz"], ["bench", "--runs", 1]):
        notes = h.qopt(*command, identity(BYTES), "--data", "photos").stderr
        assert "holds 1 photo(s) in 1 class folder(s); skipped 3 other file(s)" in notes, notes


@h.case
def a_damaged_image_is_named():
    save(pattern(), "a.png")
    for kind, name in ("JPEG", "bad.jpg"), ("PNG", "bad.png"):
        pattern(64, 64).save(buffer := io.BytesIO(), kind)
        whole = buffer.getvalue()
        middle = len(whole) // 2
        for damaged in b"", b"<html>", whole[:30], whole[:middle], whole[:middle] + whole[-200:]:
            Path("photos", name).write_bytes(damaged)
            refuses(BYTES, saying=[f"photos/{name}", "damaged"])
        Path("photos", name).unlink()


@h.case
def a_huge_header_allocates_nothing():
    path = save(pattern(), "huge.jpg")
    path.write_bytes(path.read_bytes().replace(b"\x08\x00\x14\x00\x1e", b"\x08\xf0\x00\xf0\x00"))
    refuses(BYTES, saying=["huge.jpg", "over 268435456 pixels"])


@h.case
def what_does_not_fit_says_why():
    Path("photos").mkdir()
    refuses(BYTES, saying="no JPEG or PNG files")
    np.save("photos/x.npy", np.zeros((1, 20, 30, 3), np.uint8))
    refuses(BYTES, "--crop", 8, saying="it is not a folder of photos")
    Path("photos/x.npy").unlink()
    save(pattern(), "a.png")
    refuses("1x8xf32", saying="with 1 or 3 channels")
    refuses("2x3x8x8xf32", saying="not a multiple of the batch of 2")
    refuses("1x3x?x?xf32", saying="choose one with --crop")
    refuses("1x3x8x8xf32", "--preset", "imagenet", saying="the crop is 224x224")
    refuses("1x3x8x8xf32", "--resize", 4, saying="too small")
    refuses("1x3x8x8xf32", "--mean", "1,2", saying="found 2 means")
    refuses("1x3x8x8xf32", "--std", 0, saying="positive")
    refuses(BYTES, "--mean", 0.5, saying="takes bytes")
    refuses(BYTES, "--preset", "coco", saying="imagenet", status=2)


@h.case
def photos_calibrate_as_their_array_does():
    levels = np.uint8(np.rint(np.load(h.FASHION / "test.npz")["image"][:6] * 255))
    for number, image in enumerate(levels):
        save(Image.fromarray(image[..., 0]), f"{number}.png")
    model = h.FASHION / "model.mlir"
    array = (np.float32(levels) / np.float32(255) - np.float32(0.25)) / np.float32(2)
    from_photos = h.quantize(model, "photos", "--mean", 0.25, "--std", 2)
    assert from_photos.read_text() == h.quantize(model, array).read_text()


@h.case
def subfolders_give_labels():
    g = Graph()
    weight = g.constant(np.float32([[0, 1, 0], [0, 0, 1], [1, 0, 0]]))
    pixel = g.reshape(g.input(1, 1, 1, 3), 1, 3)
    model = h.model_file(g.text(g.op("matmul", [pixel, weight], (1, 3))))
    colours = np.uint8(255 * np.eye(3))
    predicted = h.run(model, np.float32(colours / 255).reshape(3, 1, 1, 3)).argmax(1)

    def accuracy(root, folders, *flags):
        for number, (colour, folder) in enumerate(zip(colours, folders, strict=True)):
            save(Image.fromarray(colour[None, None]), f"{root}/{folder}/{number}.png")
        quantized = h.quantize(model, f"photos/{root}", *flags)
        return compare(model, quantized, f"photos/{root}")["accuracy"]

    for root in "named", "numbered":
        for litter in "__MACOSX/a/._0.png", "Backup/._x.jpg", "0ld/notes.txt", ".cache/x.txt":
            Path("photos", root, litter).parent.mkdir(parents=True)
            Path("photos", root, litter).write_text("no photo")
    assert accuracy("named", ["abc"[each] for each in predicted], "--max-drop", 0)["float"] == 1
    notes = h.qopt("run", model, "--data", "photos/named", "-o", "out.npz").stderr
    assert "3 folder(s) with no photos, such as '0ld', count as no class" in notes, notes
    assert accuracy("numbered", [2, 2, 2])["float"] == np.mean(predicted == 2)
    assert accuracy("loose", ["a", "b", "."]) is None
    assert accuracy("years", [2024, 2025, 2026]) is None


h.main()
