"""Renders sentences as PP-OCR's inputs: pages for its detector, or lines for its recognizer."""

import textwrap
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from . import data_parts
from .samples import Sample

SENTENCES = 64


def _scan(ink: Image.Image, random: np.random.Generator) -> NDArray[np.float32]:
    """Colours the ink and the paper, and adds uneven light, blur and noise. Values are in ±1."""
    dark, light = random.uniform(0, 0.4, 3), random.uniform(0.6, 1, 3)
    pen, paper = (dark, light) if random.random() < 0.75 else (light, dark)
    cover = np.asarray(ink.filter(ImageFilter.GaussianBlur(random.uniform(0, 1.3)))) / 255
    pixels = paper[:, None, None] + (pen - paper)[:, None, None] * cover
    pixels *= np.linspace(random.uniform(0.7, 1), random.uniform(0.7, 1), ink.width)
    pixels += random.normal(0, random.uniform(0, 0.06), pixels.shape)
    return np.asarray(np.round(pixels.clip(0, 1) * 255) / 127.5 - 1, np.float32)


def page(
    texts: Iterator[str], height: int, width: int, random: np.random.Generator
) -> NDArray[np.float32]:
    ink, top = Image.new("L", (width, height)), random.uniform(10, 60)
    while top < height - 40:
        size, left = random.uniform(14, 36), random.uniform(10, width / 3)
        font, bold = ImageFont.load_default(size), int(size > 24 and random.random() < 0.5)
        for text in textwrap.wrap(next(texts), int((width - left) / (0.55 * size))):
            ImageDraw.Draw(ink).text((left, top), text, 255, font, stroke_width=bold)
            top += 1.5 * size
        top += random.uniform(10, 80)
    return _scan(ink.rotate(random.uniform(-6, 6), Image.Resampling.BICUBIC), random)


def line(
    texts: Iterator[str], height: int, width: int, random: np.random.Generator
) -> NDArray[np.float32]:
    size = random.uniform(0.5, 0.8) * height
    font, text = ImageFont.load_default(size), textwrap.wrap(next(texts), int(width / size * 2))[0]
    ink = Image.new("L", (min(int(font.getlength(text)) + 12, width), height))
    bold = int(random.random() < 0.3)
    ImageDraw.Draw(ink).text((6, height / 2), text, 255, font, "lm", stroke_width=bold)
    pixels = _scan(ink.rotate(random.uniform(-2, 2), Image.Resampling.BICUBIC), random)
    # RapidOCR pads a short line with zeros too.
    return np.pad(pixels, ((0, 0), (0, 0), (0, width - ink.width)))


def main() -> None:
    parser = data_parts.parser(__doc__)
    layouts = {"page": page, "line": line}
    parser.add_argument("--layout", choices=layouts, required=True)
    parser.add_argument("--size", type=int, nargs=2, required=True, metavar=("HEIGHT", "WIDTH"))
    options = parser.parse_args()
    draw, (height, width) = layouts[options.layout], options.size

    def make(path: Path, count: int, random: np.random.Generator) -> Sample:
        texts = cycle(data_parts.prose(path, SENTENCES))
        return {"x": np.stack([draw(texts, height, width, random) for _ in range(count)])}

    data_parts.write(options, make)


if __name__ == "__main__":
    main()
