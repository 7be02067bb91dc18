# RUN: %python %s %t
# What the manual points to is there.
import re

import harness as h

MANUAL = sorted(h.ROOT.glob("docs/**/*.md"))
PAGES = [h.ROOT / "README.md", *MANUAL, *h.ROOT.glob("examples/*/*.md")]


def has_heading(page, anchor):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return anchor in (re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings)


@h.case
def links_lead_somewhere():
    broken = []
    for page in PAGES:
        prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and not has_heading(target, anchor)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken, broken


@h.case
def named_files_exist():
    named = r"`((?:lib|include|tools|test|cmake|examples|\.ci)/[\w/-]+\.\w+)`"
    missing = [
        f"{page.name}: {path}"
        for page in PAGES
        for path in re.findall(named, page.read_text())
        if not (h.ROOT / path).exists()
    ]
    assert not missing, missing


@h.case
def the_readme_lists_each_page():
    readme = (h.ROOT / "README.md").read_text()
    unlisted = [page.name for page in MANUAL if str(page.relative_to(h.ROOT)) not in readme]
    assert not unlisted, unlisted


h.main()
