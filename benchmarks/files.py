"""`streamnb learn` beside the scripts that it replaces, each a whole process from file to saved model.

`python -m benchmarks.files [csv] [jsonl] [memory] [help]` runs parts of it.
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import best_seconds, print_table, ratio
from tests.data import stream

ROWS = 1_000_000
STREAMNB = str(Path(sys.executable).with_name("streamnb"))
# A child's peak starts from its parent's, so a small parent measures it.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def write(path, rows):
    """SMS messages drawn at random. The vocabulary stays the same, and so does the model's size."""
    messages, choose = stream("sms_spam"), random.Random(0).choice
    drawn = ((number, *choose(messages)) for number in range(rows))
    names = ("id", "text", "label")
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerow(names)
            csv.writer(file).writerows(drawn)
        else:
            file.writelines(json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in drawn)
    return path


def process(*command, model=None):
    def prepare():
        if model:
            model.unlink(missing_ok=True)
        return lambda: subprocess.run(command, check=True, capture_output=True)

    return prepare


def speed(folder, suffix):
    path, model = write(folder / f"messages.{suffix}", ROWS), folder / "model"
    learn = (STREAMNB, "learn", path, "--model", model)
    script = (sys.executable, "-m", "benchmarks.files_peers")
    contenders = {
        "default": process(*learn, model=model),
        "multinomial": process(*learn, "--algorithm", "multinomial", model=model),
        **{peer: process(*script, peer, path, model) for peer in ("river", "scikit-learn")},
    }
    seconds = best_seconds(contenders, rounds=3, patience=12)
    river, scikit_learn = seconds["river"], seconds["scikit-learn"]
    rows = [
        (
            name,
            f"{seconds[name]:.2f}",
            ratio(river, seconds[name], 10),
            ratio(scikit_learn, seconds[name], target),
        )
        for name, target in (("default", 0), ("multinomial", 3))
    ]
    rows += [
        ("a river script", f"{river:.2f}", "", ""),
        ("pandas and scikit-learn", f"{scikit_learn:.2f}", "", ""),
    ]
    print_table(
        f"Learning {ROWS:,} rows of {suffix}", ("", "seconds", "against river", "against scikit-learn"), rows
    )


def peak_megabytes(folder, suffix, rows):
    path, model = write(folder / f"messages.{suffix}", rows), folder / "model"
    model.unlink(missing_ok=True)
    learn = (STREAMNB, "learn", path, "--model", model, "--algorithm", "multinomial")
    peak = int(subprocess.run((sys.executable, "-c", PEAK, *learn), check=True, capture_output=True).stdout)
    path.unlink()
    return f"{peak / (1e6 if sys.platform == 'darwin' else 1e3):.1f}"


def memory(folder):
    sizes = (ROWS, 10 * ROWS)
    rows = (
        (suffix, *(peak_megabytes(folder, suffix, size) for size in sizes)) for suffix in ("csv", "jsonl")
    )
    print_table("Peak memory of `learn`, MB", ("", *(f"{size:,} rows" for size in sizes)), rows)


def help_times():
    verbs = ("", "learn", "predict", "evaluate", "inspect", "merge")
    commands = {f"streamnb {verb} --help".replace("  ", " "): verb.split() for verb in verbs}
    seconds = best_seconds({name: process(STREAMNB, *verb, "--help") for name, verb in commands.items()})
    print_table("Start-up", ("", "seconds"), [(f"`{name}`", f"{time:.2f}") for name, time in seconds.items()])


def main(parts=("csv", "jsonl", "memory", "help")):
    with tempfile.TemporaryDirectory() as folder:
        for part in parts:
            if part == "help":
                help_times()
            elif part == "memory":
                memory(Path(folder))
            else:
                speed(Path(folder), part)


if __name__ == "__main__":
    main(sys.argv[1:]) if sys.argv[1:] else main()
