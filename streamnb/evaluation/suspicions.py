"""Signs that a file will flatter a model, or teach it the wrong thing."""

import itertools
import random
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

from streamnb.records.paths import listing

_SAMPLE_VALUES = 200_000
_ENOUGH = 30
_GAPS = ("na", "n/a", "nan", "null", "?")
_NOT_A_WORD = re.compile(r"[\W_]+")


def _plain(text: str) -> str:
    return _NOT_A_WORD.sub(" ", unicodedata.normalize("NFKC", text).casefold()).strip()


def label_warnings(labels: Iterable[str], messages: int) -> list[str]:
    """Classes that are probably one class spelled two ways, or not classes at all."""
    spellings: dict[str, list[str]] = {}
    for label in labels:
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".!,;: ")
        spellings.setdefault(re.sub(r"[\s_]+", " ", plain), []).append(label)
    warnings = [
        f"The labels {listing(alike)} differ only in case or punctuation, and are separate classes."
        for alike in spellings.values()
        if len(alike) > 1
    ][:10]
    if gaps := [label for plain in _GAPS for label in spellings.get(plain, ())]:
        warnings.append(f"{listing(gaps)} is taken as a class. If it means no label, leave it empty instead.")
    classes = sum(map(len, spellings.values()))
    if classes == 1:
        warnings.append("Every message has the same label, so there is nothing to tell apart.")
    elif messages >= _ENOUGH and 2 * classes > messages:
        warnings.append(
            f"There are {classes:,} classes in {messages:,} messages: is --label the right field?"
        )
    return warnings


class Giveaways:
    """Looks, in a random sample of the stream, for a field from which the label can simply be read off."""

    def __init__(self) -> None:
        self._sample: list[tuple[dict, str]] = []
        self._seen = 0
        self._random = random.Random(0)

    def add(self, xs: list[dict], labels: list[str]) -> None:
        size = max(100, min(2000, _SAMPLE_VALUES // len(xs[0])))
        for message in zip(xs, labels, strict=True):
            self._seen += 1
            if len(self._sample) < size:
                self._sample.append(message)
            elif (place := int(self._random.random() * self._seen)) < size:
                self._sample[place] = message

    def fields(self, roles: dict[str, str]) -> dict[str, float]:
        """Each such field, with the share of labels that it gives."""
        self._random.shuffle(self._sample)
        labels = [label for _, label in self._sample]
        count = max(Counter(labels).values())
        misses_allowed = (len(labels) - count) / 20
        if len(labels) < _ENOUGH or len(labels) - count < 10:
            return {}
        found = {}
        for path, role in roles.items():
            values = [x.get(path) for x, _ in self._sample]
            if role == "any" and all(isinstance(value, float | None) for value in values):
                role = "number"
            misses = _neighbour_misses(values, labels) if role == "number" else _naming_misses(values, labels)
            if role != "number" and (len(roles) > 1 or role == "category") and _is_short(values):
                misses = min(misses, _lookup_misses(values, labels))
            if misses <= misses_allowed:
                found[path] = 1 - misses / len(labels)
        return found


def _is_short(values: list) -> bool:
    """A few long texts, each repeated, are duplicates and no code for the label."""
    return sum(len(str(value).split()) for value in values) <= 3 * len(values)


def _lookup_misses(values: list, labels: list[str]) -> int:
    """Of a table from each value to its commonest label. A value met once predicts nothing."""
    tables: dict[str, Counter[str]] = {}
    for value, label in zip(values, labels, strict=True):
        tables.setdefault(str(value), Counter())[label] += 1
    return len(labels) - sum(best for table in tables.values() if (best := max(table.values())) > 1)


def _neighbour_misses(values: list[Any], labels: list[str]) -> float:
    """In order of value, each stray label differs from two neighbours, and each class must begin once."""
    order = sorted(range(len(values)), key=lambda i: (values[i] is None, values[i] or 0))
    changes = sum(labels[a] != labels[b] for a, b in itertools.pairwise(order))
    classes = len(set(labels))
    return (changes - classes + 1) / 2 if 3 * classes <= len(labels) else len(labels)


def _naming_misses(values: list, labels: list[str]) -> int:
    """Of finding the label's own name, and not the commonest other's, in the text."""
    names = {label: f" {_plain(label)} " for label, _ in Counter(labels).most_common()}
    misses = 0
    for value, label in zip(values, labels, strict=True):
        text = f" {_plain(str(value)[:2000])} "
        other = next(name for each, name in names.items() if each != label)
        misses += names[label] not in text or (other in text and other not in names[label])
    return misses
