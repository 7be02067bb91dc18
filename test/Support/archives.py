"""The libraries, as CMake defined them, and the symbols in their archives."""

import functools
from dataclasses import dataclass
from pathlib import Path

import harness as h


@dataclass(frozen=True)
class Library:
    name: str
    folder: str  # Under lib/.
    archive: Path
    links: tuple[str, ...]


@dataclass(frozen=True)
class Symbol:
    name: str
    kind: str
    section: str

    @property
    def is_defined(self):
        return self.section != "*UND*"


@functools.cache
def libraries():
    """Those under lib/, by the name of their target."""
    found = {}
    for line in (h.BUILD / "test" / "libraries.tsv").read_text().splitlines():
        name, folder, archive, links = line.split("\t")
        if Path(folder).resolve().is_relative_to(h.ROOT / "lib"):
            own = str(Path(folder).resolve().relative_to(h.ROOT / "lib"))
            found[name] = Library(name, own, Path(archive), tuple(links.split(";")))
    return found


@functools.cache
def reach(name):
    """The target, and all that it links, however indirectly."""
    links = libraries()[name].links if name in libraries() else ()
    return {name}.union(*map(reach, links))


@functools.cache
def symbols(library):
    table = h.call("llvm-nm", "--format=sysv", "--demangle", library.archive)
    rows = (line.rsplit("|", 6) for line in table.splitlines() if line.count("|") >= 6)
    return [Symbol(row[0].strip(), row[2].strip(), row[6].strip()) for row in rows]
