"""Each way of installing builds without a warning, and gives a command that works away from the checkout."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from streamnb import MultinomialNB
from tests.stage.commands import counts, offline, sms

CHECKOUT = Path(__file__).resolve().parents[1]
LINES = '{"text": "win cash", "label": "spam"}\n{"text": "hi mum", "label": "ham"}\n{"text": "cash"}\n'
# One makes pip stop at its own deprecations, and setuptools warns of the other.
AS_A_USER = ["env", "-u", "PYTHONWARNINGS", "-u", "PYTHONDONTWRITEBYTECODE"]

pytestmark = [pytest.mark.long, pytest.mark.broker]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def build(*command):
    done = run(*AS_A_USER, *command)
    # All but git's, about how it clones a local folder.
    assert re.findall("(?i).*warning: (?!filtering).*", done.stdout + done.stderr) == []


def built(folder, pattern, *flags):
    """With no flag, the wheel is built from the sdist."""
    build(sys.executable, "-m", "build", *flags, "--outdir", folder, CHECKOUT)
    return next(folder.glob(pattern))


SOURCES = {
    "wheel": lambda folder: built(folder, "*.whl"),
    "sdist": lambda folder: built(folder, "*.tar.gz", "--sdist"),
    "git": lambda folder: f"git+{CHECKOUT.as_uri()}",
}


@pytest.fixture(params=SOURCES)
def programs(request, tmp_path, monkeypatch):
    """The bin folder of a new venv that has the package, and none of its extras."""
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "venv" / "bin"
    build(sys.executable, "-m", "venv", folder.parent)
    # Apart from its dependencies, whose warnings are not ours.
    build(folder / "pip", "install", "--verbose", "--no-deps", SOURCES[request.param](tmp_path))
    run(*AS_A_USER, folder / "pip", "install", "--quiet", "streamnb")
    return folder


@pytest.mark.parametrize("client", ["kafka-python"])
def test_the_installed_stage_answers_and_learns(programs, scene):
    outputs = run(programs / "streamnb", "run", "--model", "m.snb", input=LINES).stdout.splitlines()
    assert [json.loads(output)["prediction"] for output in outputs] == [None, None, "spam"]
    code = "import streamnb; print(streamnb.load('m.snb').predict_one('mum'), streamnb.__file__)"
    prediction, path = run(programs / "python", "-c", code).stdout.split()
    assert prediction == "ham"
    assert Path(path).is_relative_to(programs.parent)
    assert not list(programs.parent.glob("lib/*/site-packages/consumers"))

    records, model, scene.program = sms(), MultinomialNB(), [programs / "streamnb"]
    scene.create("in", "out")
    scene.send("in", records)
    scene.run()
    for record, output in zip(records, scene.outputs(), strict=True):
        assert output["probabilities"] == model.predict_proba_one(record["text"])
        model.learn_one(record["text"], record["label"])
    assert counts(scene.export()) == counts(offline(records))
