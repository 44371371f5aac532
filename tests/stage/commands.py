"""What the stage's tests share: the command, streams of records, and the comparison of models."""

import itertools
import socket
import sys

import numpy as np

from streamnb import MultinomialNB
from streamnb.cli.traffic import generate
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
