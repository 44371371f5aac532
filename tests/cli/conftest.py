import csv
import json
import random

import pytest
from click.testing import CliRunner

from streamnb.cli.main import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and demands this exit status. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def evaluate(cli):
    return lambda *arguments: json.loads(cli("evaluate", *arguments, "--json").stdout)


@pytest.fixture
def predict(cli):
    return lambda *arguments: [json.loads(line) for line in cli("predict", *arguments).stdout.splitlines()]


@pytest.fixture
def write(tmp_path):
    """Saves records as CSV or JSON Lines, as the name says."""

    def save(name, records):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            if name.endswith(".csv"):
                writer = csv.DictWriter(file, list(records[0]))
                writer.writeheader()
                writer.writerows(records)
            else:
                file.writelines(json.dumps(record) + "\n" for record in records)
        return name

    return save


@pytest.fixture
def texts():
    choose = random.Random(0)
    words = {"spam": "win cash prize now you a", "ham": "hi mum lunch now you a"}
    labels = choose.choices(["ham", "spam"], [2, 1], k=200)
    return [{"text": " ".join(choose.sample(words[label].split(), 3)), "label": label} for label in labels]


@pytest.fixture
def orders(texts):
    """Text, numbers, booleans and gaps, with bookkeeping fields and a label that is a number."""
    choose = random.Random(1)
    return [
        {
            "id": f"m{number}",
            "No": number + 1,
            "ticket": f"T-{choose.randrange(10**8)}",
            "sent": f"2024-03-{number % 28 + 1:02} 10:00",
            "text": "645" if number == 0 else record["text"],
            "amount": choose.choice([None, choose.randrange(9), choose.random()]),
            "vip": choose.random() < 0.5,
            "label": int(record["label"] == "spam"),
        }
        for number, record in enumerate(texts)
    ]
