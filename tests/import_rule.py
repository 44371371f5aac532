"""import-linter's layers, with the imports that only Cython reads: `cython.cimports` and those of .pxd files."""

import copy
import re
from pathlib import Path

from importlinter.contracts.layers import LayersContract

PACKAGE = Path(__file__).resolve().parents[1] / "streamnb"
CIMPORT = re.compile(
    r"\s*(?:from (?:cython\.cimports\.(streamnb\S+) |(streamnb\S+) cimport)|cimport (streamnb\S+))"
)


def cimports():
    """Each one's module, what it imports, and its line's number and text."""
    for path in PACKAGE.glob("**/*.p*", recurse_symlinks=True):
        if path.suffix in (".py", ".pxd"):
            module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if found := CIMPORT.match(line):
                    yield module, found[found.lastindex], number, line


class LayersWithCimports(LayersContract):
    def check(self, graph, verbose):
        graph = copy.deepcopy(graph)
        for importer, imported, number, line in cimports():
            graph.add_import(importer=importer, imported=imported, line_number=number, line_contents=line)
        return super().check(graph, verbose)
