"""Outside programs, and HTTP."""

import os
import shutil
import urllib.error
import urllib.request

import pytest

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def missing(what):
    """Skips the test, or fails it in CI."""
    stop = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
    stop(f"NOT TESTED, for want of {what}")


def program(name):
    return shutil.which(name) or missing(f"the program {name}")


def get(url):
    """The status and the body; (None, "") if nothing listens."""
    try:
        with _DIRECT.open(url, timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()
    except OSError:
        return None, ""
