"""Side-by-side timing and the tables that report it."""

import gc
import time


def best_seconds(contenders, rounds=5, patience=3.0):
    """Each contender's best time, taking turns so that all meet the same machine.

    A contender is a function that does any set-up and returns the function to time.
    One that has used `patience` seconds sits out the remaining rounds.
    """
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, prepare in contenders.items():
            if sum(times[name]) < patience:
                job = prepare()
                gc.collect()
                start = time.perf_counter()
                job()
                times[name].append(time.perf_counter() - start)
    return {name: min(seconds) for name, seconds in times.items()}


def ratio(peer, ours, target):
    """How many times faster we are, marked where it falls short."""
    return f"{peer / ours:.1f}x" + ("" if peer / ours >= target else f" (target {target}x)")


def print_table(title, header, rows):
    """Prints Markdown, a row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
