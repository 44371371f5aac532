"""What must not pass in silence: a deprecated call, or a test that CI could not run."""

import subprocess
import sys
import warnings

import pytest

from tests.data import data_path


@pytest.mark.parametrize("category", [DeprecationWarning, FutureWarning])
def test_a_deprecation_is_an_error_here_and_in_a_process_that_a_test_starts(category):
    with pytest.raises(category):
        warnings.warn("going away", category, stacklevel=1)
    script = f"import warnings; warnings.warn('going away', {category.__name__})"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 1


@pytest.mark.parametrize(
    ("ci", "outcome"), [("true", pytest.fail), ("", pytest.skip)], ids=["CI", "elsewhere"]
)
def test_missing_data_fails_in_ci_and_is_skipped_elsewhere(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match=r"absent\.csv") as stopped:
        data_path("absent.csv")
    assert stopped.type is outcome.Exception
