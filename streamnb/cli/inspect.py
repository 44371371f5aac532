"""`streamnb inspect`."""

from pathlib import Path
from typing import Any

import click

from streamnb.classifier import Classifier
from streamnb.cli.console import counted, echo_json, echo_table, printable
from streamnb.cli.file_options import json_option
from streamnb.cli.options import open_model, setting_text
from streamnb.errors import BadMessage, BadSetting
from streamnb.models.parameters import to_json
from streamnb.records import Fields, Selector, decode_record
from streamnb.records.paths import listing
from streamnb.records.roles import describe_fields


@click.command("inspect")
@click.argument("path", metavar="MODEL", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--top", type=click.IntRange(min=0), default=8, help="How many features to show.")
@click.option(
    "--explain", "message", metavar="TEXT", help="Explain the prediction for a text or JSON record."
)
@json_option
def command(path: Path, top: int, message: str | None, as_json: bool) -> None:
    """Show a model's classes, fields, size, settings and most telling features.

    \b
    Example:
      streamnb inspect spam.snb
      streamnb inspect spam.snb --explain "Claim your prize"
    """
    model = open_model(path)
    if message is None:
        report, echo = _contents(model, path, top), _echo_contents
    else:
        report, echo = _explanation(model, message, top), _echo_explanation
    (echo_json if as_json else echo)(report)


def _weighted(features: list[tuple[Any, float]]) -> list[dict[str, Any]]:
    return [{"feature": str(name), "weight": float(weight)} for name, weight in features]


def _plain(setting: Any) -> Any:
    return list(setting) if isinstance(setting, tuple) else to_json(setting)


def _contents(model: Classifier, path: Path, top: int) -> dict[str, Any]:
    weights = model.class_count_.tolist() if model.labels_learned and model.labels else []
    return {
        "algorithm": model.algorithm,
        "settings": {name: _plain(value) for name, value in model.get_params().items()},
        "labels_learned": model.labels_learned,
        "features": model.n_features,
        "file_bytes": path.stat().st_size,
        "memory_bytes": model.nbytes,
        "fields": model.fields,
        "classes": model.labels,
        "per_class": {
            label: {"weight": weight, "top_features": _weighted(model.top_features(label, top))}
            for label, weight in zip(model.labels, weights, strict=False)
        },
    }


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


def _echo_contents(report: dict[str, Any]) -> None:
    settings = [
        f"{name}={setting_text(value)}" for name, value in report["settings"].items() if value is not None
    ]
    learned = f"{counted(report['labels_learned'], 'label')}, {counted(report['features'], 'feature')}"
    facts = [
        ["Algorithm", report["algorithm"]],
        ["Settings", ", ".join(settings)],
        ["Learned", learned],
        ["Size", f"{_size(report['file_bytes'])} on disk, {_size(report['memory_bytes'])} in memory"],
        ["Fields", describe_fields(report["fields"]) or "none yet"],
    ]
    echo_table(facts, "<<")
    total = sum(each["weight"] for each in report["per_class"].values()) or 1
    rows = [
        [
            label,
            f"{each['weight']:,.0f}",
            f"{each['weight'] / total:.1%}",
            "  ".join(_name(feature) for feature in each["top_features"]),
        ]
        for label, each in report["per_class"].items()
    ]
    click.echo()
    echo_table([["Class", "Labels", "Share", "Most telling"], *rows], "<>><")


def _name(feature: dict[str, Any]) -> str:
    name = feature["feature"][:60]
    return f'"{name}"' if " " in name else name


def _message(model: Classifier, text: str) -> Any:
    try:
        record = decode_record(text)
    except BadMessage:
        if text.lstrip().startswith('{"'):
            raise
        if "text" in model.roles and (not model.fields or {"text", "any"} & {*model.fields.values()}):
            return text
        raise BadSetting("this model has no text field, so --explain needs a JSON record") from None
    if x := Selector(Fields(model), label="", id="").select(record):
        return x
    raise BadSetting(f"the record has none of the model's fields ({listing(model.fields)})")


def _explanation(model: Classifier, text: str, top: int) -> dict[str, Any]:
    explanation = model.explain_one(_message(model, text))
    likeliest = sorted(explanation.probabilities.items(), key=lambda pair: -pair[1])[:5]
    return {
        "prediction": explanation.prediction,
        "probabilities": dict(likeliest),
        "evidence": _weighted(explanation.top(top)),
    }


def _echo_explanation(report: dict[str, Any]) -> None:
    labels = list(report["probabilities"])
    if len(labels) < 2:
        click.echo("The model needs two classes before it has anything to explain.")
        return
    echo_table([["Class", "Probability"], *([c, f"{p:.2%}"] for c, p in report["probabilities"].items())])
    click.echo()
    if not report["evidence"]:
        click.echo("The model knows nothing in this message.")
        return
    click.echo(printable(f"Evidence for {labels[0]} (+) or {labels[1]} (-), in log odds:"))
    echo_table([[f"{each['weight']:+.2f}", _name(each)] for each in report["evidence"]], "><")
