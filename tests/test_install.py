"""Each way of installing gives a command that works away from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
LINES = '{"text": "win cash", "label": "spam"}\n{"text": "hi mum", "label": "ham"}\n{"text": "cash"}\n'


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def built(folder, pattern, *flags):
    """With no flag, the wheel is built from the sdist."""
    run(sys.executable, "-m", "build", *flags, "--outdir", folder, CHECKOUT)
    return next(folder.glob(pattern))


SOURCES = {
    "wheel": lambda folder: built(folder, "*.whl"),
    "sdist": lambda folder: built(folder, "*.tar.gz", "--sdist"),
    "git": lambda folder: f"git+{CHECKOUT.as_uri()}",
}


@pytest.mark.long
@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_the_installed_stage_runs(source, tmp_path):
    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "pip", "install", "--quiet", source(tmp_path), cwd=tmp_path)
    outputs = run(programs / "streamnb", "run", "--model", "m.snb", input=LINES, cwd=tmp_path).splitlines()
    assert [json.loads(output)["prediction"] for output in outputs] == [None, None, "spam"]
    code = (
        "import streamnb, streamnb.consumers.worker.worker; print(streamnb.load('m.snb').predict_one('mum'))"
    )
    assert run(programs / "python", "-c", code, cwd=tmp_path) == "ham\n"
    assert not list(programs.parent.glob("lib/*/site-packages/consumers"))
