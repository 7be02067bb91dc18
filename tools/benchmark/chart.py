"""Draws the summary as SVG: a panel for each number of threads, and a bar for each runtime."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from .engines import Runtime
from .summary import RUNTIMES, Case, Line, threads_name

COLOURS: dict[Runtime, str] = {
    "qopt": "#0b63c5",
    "OpenVINO": "#e08a1e",
    "ONNX Runtime": "#7fb8a4",
    "IREE": "#b4b9c0",
}
INK, FAINT_INK, GRID = "#1f2328", "#656d76", "#e6e8eb"

# In pixels.
WIDTH, MARGIN, TITLES_WIDTH, PANEL_GAP = 880, 20, 170, 36
TOP, BOTTOM = 104, 36
BAR, BAR_GAP, LINE_HEIGHT = 7, 1, 44


def _text(x: float, y: float, words: str, style: str = "", ink: str = INK) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{ink}" {style}>{escape(words)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _heading(machine: str) -> Iterator[str]:
    yield _text(
        MARGIN, 30, "Speed relative to the fastest peer", 'font-size="17" font-weight="600"'
    )
    note = f"{machine}. Longer is faster. Whiskers are the quartiles of the rounds."
    yield _text(MARGIN, 50, note, ink=FAINT_INK)
    x = WIDTH - MARGIN
    for runtime in reversed(RUNTIMES):
        x -= 30 + 7 * len(runtime)
        yield _box(x + 14, 21, 10, 10, COLOURS[runtime])
        yield _text(x + 29, 30, runtime)


def _bars(case: Case, left: float, top: float, scale: float) -> Iterator[str]:
    for index, runtime in enumerate(RUNTIMES):
        if (speed := case.speed(runtime)) is None:
            continue
        y = top + index * (BAR + BAR_GAP)
        yield _box(left, y, speed * scale, BAR, COLOURS[runtime])
        if runtime == "qopt":
            low, high = case.spread
            yield _box(left + low * scale, y + BAR / 2 - 0.5, (high - low) * scale, 1, INK)
            x = left + max(speed, high, 1) * scale + 5
            yield _text(x, y + BAR + 1, f"{speed:.2f}x", 'font-weight="600"', COLOURS[runtime])


def _panel(
    lines: Sequence[Line], threads: int, left: float, width: float, limit: float
) -> Iterator[str]:
    scale, height = width / limit, len(lines) * LINE_HEIGHT
    yield _text(left, TOP - 14, threads_name(threads), 'font-size="13" font-weight="600"')
    step = 0.5 if limit <= 4 else 1
    for tick in (index * step for index in range(int(limit / step) + 1)):
        yield _box(left + tick * scale - 0.5, TOP - 6, 1, height, FAINT_INK if tick == 1 else GRID)
        y = TOP + height + 10
        yield _text(left + tick * scale, y, f"{tick:g}x", 'text-anchor="middle"', FAINT_INK)
    for index, line in enumerate(lines):
        yield from _bars(line.cases[threads], left, TOP + index * LINE_HEIGHT, scale)


def svg(lines: Sequence[Line], machine: str) -> str:
    cases = [case for line in lines for case in line.cases.values()]
    ends = [max(speed, case.spread[1]) for case in cases if (speed := case.speed("qopt"))]
    # The margin is room for the label of the longest bar.
    limit = math.ceil(max([1, *ends]) * 1.15 * 4) / 4
    height = TOP + len(lines) * LINE_HEIGHT + BOTTOM
    parts = [_box(0, 0, WIDTH, height, "#ffffff"), *_heading(machine)]
    for index, line in enumerate(lines):
        y = TOP + index * LINE_HEIGHT + 20
        parts.append(_text(MARGIN, y, line.title, 'font-size="13"'))
    panels = list(lines[0].cases)
    pitch = (WIDTH - 2 * MARGIN - TITLES_WIDTH + PANEL_GAP) / len(panels)
    for index, threads in enumerate(panels):
        left = MARGIN + TITLES_WIDTH + index * pitch
        parts += _panel(lines, threads, left, pitch - PANEL_GAP, limit)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}"'
        ' font-family="Helvetica, Arial, sans-serif" font-size="12">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
