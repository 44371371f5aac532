"""What the stage's tests share: the command, streams of records, and the comparison of models."""

import itertools
import socket
import sys

import numpy as np

from streamnb import MultinomialNB, model_file
from streamnb.cli.traffic import generate
from streamnb.engine.features.vocabulary import keys_of
from tests.data import stream

STREAMNB = [sys.executable, "-c", "from streamnb.cli.main import main; main(prog_name='streamnb')"]
# An address that the tests hold and nothing answers, for commands that should be refused before they connect.
_held = socket.socket()
_held.bind(("127.0.0.1", 0))
NOWHERE = f"127.0.0.1:{_held.getsockname()[1]}"


def generated(count, seed=0):
    return list(itertools.islice(generate(seed), count))


def sms():
    return [
        {"id": f"m{n}", "text": text, "label": label} for n, (text, label) in enumerate(stream("sms_spam"))
    ]


def without(field, record):
    return {name: value for name, value in record.items() if name != field}


def renamed(record, **names):
    return {names.get(name, name): value for name, value in record.items()}


ODD_VALUES = [44123, "Vodafone", 3.5, -2, True, "12/10/2023", None, "", float("nan")]
ODD_VALUES += [[1, 2], ["a", 3], [[1]], {"a": "b"}]


def untidy(record, choose):
    """Its text under one of several names, among fields that come, go and change type."""
    names = choose.sample(["sender", "Sender", "zip", "user_id", "subject"], choose.randint(0, 3))
    fields = [*renamed(record, text=choose.choice(["text", "body", "sms"])).items()]
    fields += [(name, choose.choice(ODD_VALUES)) for name in names]
    return dict(choose.sample(fields, len(fields)))


def learned_by(model):
    """Every count and moment in its file, by feature's key and class, whatever the order in which they came."""
    contents, learned = model_file.unpack(model.to_bytes()), {}
    labels = contents["labels"]
    learned |= dict(zip(labels, contents["class_weights"].tolist(), strict=True))
    if "counts.counts" in contents:
        rows = np.repeat(_keys(contents, "vocabulary"), contents["counts.lengths"]).tolist()
        cells = zip(rows, contents["counts.owners"], contents["counts.counts"].tolist(), strict=True)
        learned |= {(key, labels[owner]): count for key, owner, count in cells}
    for names, table in ("vocabulary", "moments"), ("numbers.vocabulary", "numbers.memory0"):
        for part in ("weight", "mean", "variance") if f"{table}.mean" in contents else ():
            for key, row in zip(
                _keys(contents, names).tolist(), contents[f"{table}.{part}"].tolist(), strict=True
            ):
                learned |= {(key, label, part): value for label, value in zip(labels, row, strict=True)}
    return learned


def _keys(contents, vocabulary):
    starts = np.concatenate([[0], np.cumsum(contents[f"{vocabulary}.lengths"], dtype=np.int64)])
    keys = keys_of(contents[f"{vocabulary}.spellings"], starts)
    keys[contents[f"{vocabulary}.flags"] & 4 != 0] = contents[f"{vocabulary}.keys"]
    return keys


def offline(records):
    return MultinomialNB().fit(
        [record["text"] for record in records], [record["label"] for record in records]
    )


def counts(model):
    """Each class's count, and each word's count in it."""
    words = {
        (label, word): count
        for label, row in zip(model.labels, np.asarray(model.feature_count_), strict=True)
        for word, count in zip(model.features_, row, strict=True)
        if count
    }
    return {
        label: count for label, count in zip(model.labels, model.class_count_, strict=True) if count
    }, words
