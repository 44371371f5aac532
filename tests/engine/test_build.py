import ast
import os
import re
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy as np
import pytest

import streamnb
from streamnb.engine.features import scanner, vocabulary


def test_the_engine_is_compiled():
    assert scanner.__file__.endswith(tuple(EXTENSION_SUFFIXES))


def test_no_compiled_module_lists_exceptions_without_brackets():
    """Cython would catch only the first, and say nothing."""
    sources = {
        path: path.read_text() for path in Path(streamnb.__file__).parent.rglob("*.py", recurse_symlinks=True)
    }
    compiled = {path: text for path, text in sources.items() if "\nimport cython\n" in text}
    assert len(compiled) > 40
    assert [path for path, text in compiled.items() if re.search(r"^ *except [\w.]+,", text, re.M)] == []


def test_the_compiled_engine_has_no_list_comprehension():
    """If one runs out of memory, Cython 3.3 frees its last item twice."""
    sources = {path: path.read_text() for path in Path(streamnb.engine.__file__).parent.rglob("*.py")}
    compiled = {path: ast.parse(text) for path, text in sources.items() if "\nimport cython\n" in text}
    assert len(compiled) > 30
    assert [path for path, tree in compiled.items() if ast.ListComp in map(type, ast.walk(tree))] == []


if os.environ.get("STREAMNB_BOUNDS_CHECKS") == "1":

    def test_this_build_checks_bounds():
        with pytest.raises(IndexError):
            vocabulary.keys_of(b"a", np.array([0, 2]))
