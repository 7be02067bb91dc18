# REQUIRES: chromium
# RUN: %python %s %t
"""The page of `compare --html`, in a real browser, with 1,000 layers and hostile names."""

import json
import re
import subprocess
import urllib.parse
from pathlib import Path

import graphs
import harness as h
import planted as p
from graphs import Graph

DRIVER = (Path(__file__).parent / "Inputs" / "drive.js").read_text()
NAMES = [
    "</script><script>window.injected = 1</script>",
    "<img src=x onerror='window.injected = 1'><!--<script>",
    '{{data}} &amp; "quoted" \u2028 \u202e名前',
    "wide" * 500,
]


def open_in_browser(page):
    """What the driver saw."""
    head, main, rest = page.rpartition("<script>")
    Path("driven.html").write_text(f"{head}<script>{DRIVER}</script>{main}{rest}")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=profile"]
    command = ["chromium", *flags, "--window-size=1200,800", "--dump-dom"]
    url = Path("driven.html").resolve().as_uri()
    done = subprocess.run([*command, url], capture_output=True, text=True, timeout=300)
    found = re.search(r">(%7B.*%7D)<", done.stdout)
    assert found, done.stdout[:2000] + done.stderr[:2000]
    return json.loads(urllib.parse.unquote(found[1]))


@h.case
def the_page_shows_everything_as_text():
    g = Graph()
    x = g.reshape(g.linear(g.input(1, 8), name=p.escape(NAMES[0])), 2, 4, name="fold")
    for name in NAMES[1:]:
        x = g.linear(x, name=p.escape(name))
    model = h.model_file(g.text(g.apply("sin", x, name="wave\\ff")))
    data = h.data_file(h.normal(8, 8))
    coarse = graphs.recipe("rules: [{match: {name: '<img*'}, weights: {range: [-1, 1]}}]")
    quantized = h.quantize(model, data, "--recipe", coarse)
    report = p.compare(model, quantized, data, "--html", "report.html")
    page = Path("report.html").read_text()
    assert "://" not in page and "<img" not in page

    seen = open_in_browser(page)
    assert not seen["errors"] and seen["foreign"] == 0, seen
    assert seen["summary"][0] == f"{report['sqnr_db']:.1f} dB"
    assert seen["firstPage"][0] == NAMES[1] and set(seen["firstPage"][:4]) == set(NAMES)
    assert set(NAMES) <= set(seen["kernels"])
    assert seen["floats"] == ["1wave\ufffdsinno fusion pattern covers it"]
    assert len(seen["groups"]) == 1 and "reshape 'fold'" in seen["groups"][0]
    assert seen["corners"] == 1000 and seen["bands"] == 12
    assert seen["elements"] < 2000 and seen["overflow"] <= 0

    assert seen["clicked"] == [[NAMES[1]], [NAMES[1]] * 2]
    assert seen["filtered"] == ["filler99", *(f"filler99{digit}" for digit in range(10))]
    assert seen["mostClipped"] == "filler999" and seen["allRows"] == 1000


h.main()
