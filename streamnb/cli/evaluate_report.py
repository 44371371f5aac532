"""An evaluation's report, as text."""

from typing import Any

import click

from streamnb.cli.console import counted, echo_table

_MOST_IN_MATRIX = 10
_MOST_IN_TABLE = 100
_MOST_MISTAKES = 15


def echo_report(report: dict[str, Any], skipped: str) -> None:
    method = "test-then-train" + (
        f", labels {counted(report['delay'], 'message')} late" if report["delay"] else ""
    )
    click.echo(
        f"{counted(report['messages'], 'message')}, {counted(len(report['classes']), 'class', 'classes')}; "
        f"{report['algorithm']} algorithm, {'held out' if report['delay'] is None else method}.{skipped}\n"
    )
    _echo_figures(report)
    click.echo()
    _echo_classes(report["per_class"])
    click.echo()
    if len(report["classes"]) <= _MOST_IN_MATRIX:
        _echo_matrix(report["classes"], report["confusion"])
    else:
        _echo_mistakes(report["confusion"])


def _echo_figures(report: dict[str, Any]) -> None:
    river, baselines = report.get("river"), report["baselines"]
    columns = [report, river] if river else [report]

    def row(title: str, name: str, style: str) -> list[str]:
        return [title, *("-" if column[name] is None else format(column[name], style) for column in columns)]

    rows = [
        row("Accuracy", "accuracy", ".2%"),
        ["  always the majority class", f"{baselines['majority']:.2%}", ""][: len(columns) + 1],
        ["  always the last label", f"{baselines['last_label']:.2%}", ""][: len(columns) + 1],
        row("Macro F1", "macro_f1", ".3f"),
        row("Log loss", "log_loss", ".3f"),
        row("Calibration error", "calibration_error", ".3f"),
    ]
    if not river:
        echo_table(rows)
        return
    echo_table([["", "streamnb", "river"], *rows, row("Messages a second", "messages_per_second", ",.0f")])
    speed = report["messages_per_second"] / river["messages_per_second"]
    click.echo(
        f"\nriver ran {river['model']}. The two agree on {river['agreement']:.2%} of predictions, "
        f"and streamnb is {speed:.1f} times as fast."
    )


def _echo_classes(per_class: dict[str, dict[str, float]]) -> None:
    largest = sorted(per_class, key=lambda label: -per_class[label]["messages"])[:_MOST_IN_TABLE]
    rows = [
        [
            label,
            f"{each['messages']:,}",
            f"{each['precision']:.1%}",
            f"{each['recall']:.1%}",
            f"{each['f1']:.3f}",
        ]
        for label, each in per_class.items()
        if label in largest
    ]
    echo_table([["Class", "Messages", "Precision", "Recall", "F1"], *rows])
    if len(per_class) > len(rows):
        click.echo(f"and {len(per_class) - len(rows):,} smaller classes, which --json gives")


def _echo_matrix(labels: list[str], confusion: dict[str, dict[str, int]]) -> None:
    rows = [[label, *(f"{confusion[label].get(other, 0):,}" for other in labels)] for label in labels]
    heads = [label if len(label) <= 12 else label[:9] + "..." for label in labels]
    echo_table([["Label \\ prediction", *heads], *rows])


def _echo_mistakes(confusion: dict[str, dict[str, int]]) -> None:
    pairs = [
        (n, label, other) for label, row in confusion.items() for other, n in row.items() if other != label
    ]
    commonest = sorted(pairs, key=lambda pair: (-pair[0], pair))[:_MOST_MISTAKES]
    click.echo("The commonest mistakes (--json and --plot give the whole confusion matrix):")
    echo_table([["Label", "Prediction", "Messages"], *([a, b, f"{n:,}"] for n, a, b in commonest)], "<<")
