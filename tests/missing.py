"""What a test does when this machine lacks its data, its broker or its program."""

import os
import shutil

import pytest


def missing(what):
    """Skips the test, or fails it in CI."""
    stop = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
    stop(f"NOT TESTED, for want of {what}")


def program(name):
    return shutil.which(name) or missing(f"the program {name}")
