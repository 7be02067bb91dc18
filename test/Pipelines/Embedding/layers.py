# RUN: %python %s %t
# Layers point one way, in the order of docs/architecture.md: links, includes and calls.
import re

import harness as h
from archives import libraries, reach, symbols

PUBLIC = h.ROOT / "include" / "qopt"
# The names in include/qopt/ are released, so they do not follow the tree.
PUBLIC_OWNERS = {
    "Analysis": "IR/Analysis",
    "Calibration": "Quantize/Calibrate",
    "Codec": "Base/Codec",
    "Dialect": "IR/Dialect",
    "Evaluators": "IR/Dialect",
    "Reports": "Pipelines",
    "Execution": "Compile/Jit",
    "Export": "Export/Onnx",
    "Interfaces": "IR/Interfaces",
    "Library": "Runtime",
    "Numerics": "Base/Numerics",
    "Pipelines": "Pipelines",
    "Standalone": "Compile/Library",
    "Support": "Base/Support",
    "Training": "Train/Trainer",
    "Transforms": "IR/Rewrite",
}
UPSTREAM = {"llvm": "qopt_llvm", "mlir": "qopt_mlir"}


def includes(path):
    return re.findall(r'^#\s*include ["<](.+)[">]', path.read_text(), re.M)


def sources(folder):
    return [path for path in sorted(folder.rglob("*")) if path.suffix in (".h", ".cpp")]


def owner(header):
    """The folder of lib/ that a header belongs to, or else the first part of its path."""
    first = re.split(r"[/.]", header.removeprefix("qopt/"))[0]
    if header.startswith("qopt/"):
        return PUBLIC_OWNERS[first]
    return next((name for name in folders() if header.startswith(name + "/")), first)


def folders():
    return {library.folder for library in libraries().values()}


def visible_from(folder):
    """The folders and the outside targets that the libraries of `folder` link."""
    own = [name for name, library in libraries().items() if library.folder == folder]
    targets = set().union(*map(reach, own))
    if "qopt_mlir" in targets:
        targets.add("qopt_llvm")
    return {libraries()[name].folder if name in libraries() else name for name in targets}


def assert_none(problems):
    listed = sorted(problems)
    assert not listed, "\n".join(listed)


@h.case
def links_point_to_earlier_rows():
    page = (h.ROOT / "docs" / "architecture.md").read_text()
    table = page.partition("| Library | Job |")[2].partition("\n\n")[0]
    order = re.findall(r"`([\w/]+)`", " ".join(re.findall(r"^\|([^|]*)\|", table, re.M)))
    assert set(order) == folders(), f"the page and the build differ in {set(order) ^ folders()}"
    assert_none(
        f"{folder} links {other}"
        for folder in order
        for other in visible_from(folder) & set(order[order.index(folder) + 1 :])
    )


@h.case
def numerics_and_runtime_link_no_compiler():
    for folder in "Base/Numerics", "Base/Codec", "Runtime":
        assert not visible_from(folder) & set(UPSTREAM.values()), folder


@h.case
def includes_follow_links():
    files = [(path, name) for name in folders() for path in sources(h.ROOT / "lib" / name)]
    files += [(path, owner(str(path.relative_to(PUBLIC.parent)))) for path in sources(PUBLIC)]
    problems = []
    for path, folder in files:
        assert folder in folders(), f"{path} belongs to no library"
        visible = visible_from(folder)
        for header in includes(path):
            # One file declares the passes of all libraries, as in MLIR.
            if header.startswith("qopt/Transforms/Passes.h") and "IR/Dialect" in visible:
                continue
            needed = UPSTREAM.get(owner(header), owner(header))
            is_layer = needed in folders() or needed in UPSTREAM.values()
            if (is_layer and needed not in visible) or ".." in header:
                problems.append(f"{path} includes {header}, which {folder} does not link")
    assert_none(problems)


@h.case
def calls_follow_links():
    definers = {}
    for library in libraries().values():
        for symbol in symbols(library):
            if symbol.is_defined:
                definers.setdefault(symbol.name, set()).add(library.name)
    assert_none(
        f"{library.name} uses {symbol.name} from {definers[symbol.name]}"
        for library in libraries().values()
        for symbol in symbols(library)
        if symbol.name.startswith("qopt::")
        and symbol.name in definers
        and not definers[symbol.name] & reach(library.name)
    )


@h.case
def public_headers_include_nothing_private():
    assert_none(
        f"{path} includes {header}"
        for path in sources(PUBLIC)
        for header in includes(path)
        if not header.startswith("qopt/") and owner(header) in folders()
    )


@h.case
def each_public_header_is_documented():
    page = (h.ROOT / "docs" / "guides" / "embedding.md").read_text()
    headers = (str(path.relative_to(PUBLIC.parent)) for path in sources(PUBLIC))
    assert_none(f"{header} is not listed" for header in headers if f"`{header}`" not in page)


h.main()
