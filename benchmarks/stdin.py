"""`streamnb run` on stdin, beside the script that a river user would write. Start-up is included."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import best_seconds, print_table, ratio
from tests.data import stream

RIVER = """
import json, sys
from river import feature_extraction, naive_bayes

words_of, model = feature_extraction.BagOfWords().transform_one, naive_bayes.MultinomialNB()
for line in sys.stdin:
    record = json.loads(line)
    words = words_of(record["text"])
    probabilities = model.predict_proba_one(words)
    prediction = max(probabilities, key=probabilities.get, default=None)
    model.learn_one(words, record["label"])
    print(json.dumps({"id": record["id"], "prediction": prediction, "probabilities": probabilities}))
"""
STREAMNB = [str(Path(sys.executable).with_name("streamnb")), "run"]
COMMANDS = {
    "river": [sys.executable, "-c", RIVER],
    "multinomial": [*STREAMNB, "--algorithm", "multinomial"],
    "default": STREAMNB,
    "default, into a file": [*STREAMNB, "--model", "kept.snb"],
}


def row(name, passes, path):
    pairs = stream(name) * passes
    path.write_text(
        "".join(json.dumps({"id": f"m{n}", "text": x, "label": y}) + "\n" for n, (x, y) in enumerate(pairs))
    )

    def run(command):
        path.with_name("kept.snb").unlink(missing_ok=True)
        with path.open() as lines:
            subprocess.run(
                command,
                stdin=lines,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                check=True,
                cwd=path.parent,
            )

    seconds = best_seconds(
        {who: lambda c=command: lambda: run(c) for who, command in COMMANDS.items()}, rounds=3
    )
    river, *ours = seconds.values()
    return [
        name,
        f"{len(pairs):,}",
        *(f"{s:.2f} s" for s in seconds.values()),
        *(ratio(river, s, 10) for s in ours),
    ]


def main():
    header = ["stream", "messages", *COMMANDS, *(f"{name} against river" for name in list(COMMANDS)[1:])]
    streams = [("sms_spam", 1), ("sms_spam", 20), ("ag_news", 2), ("waimai_chinese", 5), ("banking77", 1)]
    for command in COMMANDS["river"], STREAMNB:  # so that none is timed reading its modules from the disk
        subprocess.run(command, input=b"", capture_output=True, check=True)
    with tempfile.TemporaryDirectory() as folder:
        print_table("`streamnb run` on stdin", header, (row(*each, Path(folder, "in")) for each in streams))
