import os
from importlib.machinery import EXTENSION_SUFFIXES

import numpy as np
import pytest

from streamnb.engine import scanner, vocabulary


def test_the_engine_is_compiled():
    assert scanner.__file__.endswith(tuple(EXTENSION_SUFFIXES))


if os.environ.get("STREAMNB_BOUNDS_CHECKS") == "1":

    def test_this_build_checks_bounds():
        with pytest.raises(IndexError):
            vocabulary.keys_of(b"a", np.array([0, 2]))
