"""Runs the tutorial's commands, and checks that they print what it shows, but for the figures."""

import os
import re
import subprocess
import sys
from pathlib import Path

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def outline(text):
    return re.sub(r" +", " ", re.sub(r"\d+(?:[.,]\d+)*", "0", text))


def follow(text, folder):
    """In one shell, as a reader does."""
    steps = STEP.findall(text)
    script = "set -e\n" + "".join(f"{commands}\necho @@@\n" for commands, _ in steps)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert shell.returncode == 0, shell.stdout
    for (commands, shown), printed in zip(steps, shell.stdout.split("@@@\n")[:-1], strict=True):
        pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", outline(shown or "..."))))
        assert re.search(pattern, outline(printed), re.DOTALL), f"{commands}\nprinted:\n{printed}"


def test_the_tutorial_up_to_kafka(tmp_path):
    follow(TUTORIAL[: TUTORIAL.index("## 5. Serve it on Kafka")], tmp_path)
    assert (tmp_path / "report.png").read_bytes().startswith(b"\x89PNG")
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 5001
