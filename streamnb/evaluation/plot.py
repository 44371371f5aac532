"""The learning curve, the confusion matrix and the reliability diagram, as one picture."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from streamnb.errors import BadSetting
from streamnb.readers.request import import_extra

_OURS, _RIVER, _GREY = "#1f6fb4", "#d9730d", "#6b6b6b"
_MOST_CLASSES = 100
_OTHER_SCRIPTS = ("Noto Sans CJK", "PingFang", "Microsoft YaHei", "WenQuanYi", "Arial Unicode")


def check_plot_path(path: Path) -> None:
    """Called before the evaluation, so that its time is not wasted."""
    import_extra("matplotlib", "plot", "--plot")
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadSetting(f"--plot {path}: the name must end in .png, .svg or .pdf")


def draw(path: Path, title: str, report: dict[str, Any], curve: list, river_curve: list) -> None:
    from matplotlib import font_manager, rc_context
    from matplotlib.figure import Figure

    fonts = sorted(name for name in font_manager.get_font_names() if name.startswith(_OTHER_SCRIPTS))
    style: Any = {"text.parse_math": False, "font.family": ["DejaVu Sans", *fonts[:1]]}
    side = max(7.0, 3 + 0.125 * min(len(report["classes"]), _MOST_CLASSES))
    is_large = len(report["classes"]) > 8
    with rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(side + 6, side) if is_large else (15, 4.8), layout="constrained")
        if is_large:
            axes = figure.subplot_mosaic("LC;RC", width_ratios=[5.5, side - 1.5])
        else:
            axes = figure.subplot_mosaic("LCR", width_ratios=[1.4, 1, 1])
        figure.suptitle(f"{_short(title, 80)}: {report['accuracy']:.1%} of {report['messages']:,} right")
        _learning_curve(axes["L"], report, curve, river_curve)
        _confusion(axes["C"], report)
        _reliability(axes["R"], report)
        figure.savefig(path, dpi=120, bbox_inches="tight")


def _short(text: str, most: int) -> str:
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def _percent(axis: Any) -> None:
    from matplotlib.ticker import PercentFormatter

    axis.set_major_formatter(PercentFormatter(1))


def _learning_curve(axes: Any, report: dict[str, Any], curve: list, river_curve: list) -> None:
    messages, correct = np.array([(0, 0), *curve]).T
    lag = min(max(len(curve) // 10, -(-20 // messages[1])), len(curve))
    lately = (correct[lag:] - correct[:-lag]) / messages[lag]
    overall = correct[1:] / messages[1:]
    axes.plot(messages[lag:], lately, color=_OURS, alpha=0.35, label=f"last {messages[lag]:,}")
    axes.plot(messages[1:], overall, color=_OURS, linewidth=2, label="so far")
    shown = [*overall[len(overall) // 20 :], *lately, *report["baselines"].values()]
    if river_curve:
        theirs = np.array(river_curve)[:, 1] / messages[1:]
        axes.plot(messages[1:], theirs, color=_RIVER, linestyle=(0, (4, 3)), label="river, so far")
        shown += [*theirs[len(theirs) // 20 :]]
    axes.axhline(report["baselines"]["majority"], color=_GREY, linestyle="--", label="majority class")
    axes.axhline(report["baselines"]["last_label"], color=_GREY, linestyle=":", label="last label")
    margin = 0.02 * (1 - min(shown)) + 0.005
    title = "Accuracy along the file" if report["delay"] is None else "Learning curve"
    axes.set(title=title, xlabel="messages", ylabel="accuracy", ylim=(min(shown) - 2 * margin, 1 + margin))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    _percent(axes.yaxis)
    axes.legend(frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.13))
    axes.grid(alpha=0.2)


def _confusion(axes: Any, report: dict[str, Any]) -> None:
    from matplotlib.colors import PowerNorm

    sizes = {label: figures["messages"] for label, figures in report["per_class"].items()}
    labels = sorted(sorted(sizes, key=lambda label: -sizes[label])[:_MOST_CLASSES])
    counts = np.array([[report["confusion"][label].get(other, 0) for other in labels] for label in labels])
    shares = counts / np.array([[max(sizes[label], 1)] for label in labels])
    # The square root keeps rare mistakes visible beside the diagonal.
    image = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1))
    names = [_short(label, 32 if len(labels) > 8 else 18) for label in labels]
    size = 10 if len(labels) <= 8 else 8 if len(labels) <= 30 else 6.5
    is_crowded = sum(map(len, names)) > 30
    axes.set_xticks(range(len(labels)), names, fontsize=size, rotation=90 * is_crowded)
    axes.set_yticks(range(len(labels)), names, fontsize=size)
    part = f" ({len(labels)} largest of {len(sizes):,} classes)" * (len(sizes) > len(labels))
    axes.set(title=f"Confusion{part}", xlabel="prediction", ylabel="label")
    if len(labels) <= 12:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.4 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=size)
    else:
        bar = axes.figure.colorbar(image, ax=axes, shrink=0.5, label="share of the label's messages")
        _percent(bar.ax.yaxis)


def _reliability(axes: Any, report: dict[str, Any]) -> None:
    bins = report["reliability"]
    confidence, accuracy, messages = (
        np.array([each[name] for each in bins]) for name in ("confidence", "accuracy", "messages")
    )
    shares = messages / report["messages"]
    starts = [each["from"] + 0.005 for each in bins]
    axes.bar(starts, shares, width=0.09, align="edge", color=_GREY, alpha=0.2, label="share of messages")
    axes.plot([0, 1], [0, 1], color=_GREY, linestyle="--", label="ideal")
    axes.plot(confidence, accuracy, color=_OURS, marker="o", label="accuracy")
    error = report["calibration_error"]
    title = "Reliability" + ("" if error is None else f" (calibration error {error:.3f})")
    axes.set(title=title, xlabel="confidence", xlim=(0, 1.02), ylim=(0, 1.02))
    _percent(axes.xaxis)
    _percent(axes.yaxis)
    axes.legend(frameon=False, loc="upper left")
    axes.grid(alpha=0.2)
