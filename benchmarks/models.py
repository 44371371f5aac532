"""The textbook models a message at a time: predict, then learn, from the raw message."""

import subprocess
import sys
from functools import partial

from river import naive_bayes

import streamnb
from benchmarks.peers import RiverText, VowpalWabbit, WabbitOnWords
from benchmarks.timing import best_seconds, print_table, ratio
from tests.data import stream

MAIN = [
    *[("MultinomialNB", name) for name in ("sms_spam", "ag_news", "banking77", "20newsgroups")],
    *[("GaussianNB", name) for name in ("electricity", "image_segments")],
]
# river's Bernoulli and Complement go over the whole vocabulary for each message, so they get a short stream.
FAMILY = [
    ("BernoulliNB", "sms_spam", 1000),
    ("BernoulliNB", "phishing", None),
    ("ComplementNB", "sms_spam", 300),
    ("ComplementNB", "phishing", None),
    ("CategoricalNB", "adult", 10_000),
    ("CategoricalNB", "phishing", None),
]


def two_calls(model_class, pairs):
    model = model_class()

    def job():
        for x, y in pairs:
            model.predict_one(x)
            model.learn_one(x, y)

    return job


def one_call(make_peer, pairs):
    predict_then_learn = make_peer().predict_then_learn

    def job():
        for x, y in pairs:
            predict_then_learn(x, y)

    return job


def contenders(model_name, pairs):
    theirs = getattr(naive_bayes, model_name)
    if isinstance(pairs[0][0], str):
        river = partial(one_call, lambda: RiverText(theirs()), pairs)
    else:
        river = partial(two_calls, theirs, pairs)
    return {"ours": partial(two_calls, getattr(streamnb, model_name), pairs), "river": river}


def microseconds(pairs, contenders):
    return {name: seconds / len(pairs) * 1e6 for name, seconds in best_seconds(contenders, rounds=7).items()}


def main_rows():
    for model_name, name in MAIN:
        pairs = stream(name)
        wabbits = {"spaces": VowpalWabbit} | (
            {"words": WabbitOnWords} if model_name == "MultinomialNB" else {}
        )
        classes = {y for _, y in pairs}
        peers = {way: partial(one_call, partial(wabbit, classes), pairs) for way, wabbit in wabbits.items()}
        times = microseconds(pairs, contenders(model_name, pairs) | peers)
        ours = times["ours"]
        against = [
            f"{times[peer]:.1f}, {ratio(times[peer], ours, target)}" if peer in times else ""
            for peer, target in (("river", 50), ("spaces", 5), ("words", 5))
        ]
        yield model_name, name, f"{ours:.2f}", *against


def family_rows():
    for model_name, name, count in FAMILY:
        pairs = stream(name)[:count]
        if name == "adult":
            pairs = [({key: v for key, v in x.items() if isinstance(v, str)}, y) for x, y in pairs]
        ours, river = microseconds(pairs, contenders(model_name, pairs)).values()
        yield model_name, f"{name}, {len(pairs):,}", f"{ours:.2f}", f"{river:.0f}", ratio(river, ours, 50)


def import_rows():
    def importing(module):
        return lambda: partial(subprocess.run, [sys.executable, "-c", f"import {module}"], check=True)

    ours, numpy = best_seconds({name: importing(name) for name in ("streamnb", "numpy")}, rounds=15).values()
    yield f"{ours * 1e3:.0f}", f"{numpy * 1e3:.0f}", f"{ours / numpy:.2f} (at most 1.5)"


def main():
    header = ["model", "stream", "streamnb µs", "river µs"]
    print_table(
        "Predict, then learn", [*header, "Vowpal Wabbit µs", "Vowpal Wabbit on words, µs"], main_rows()
    )
    print_table("The rest of the family", [*header, "vs river"], family_rows())
    print_table("Start a process and import", ["streamnb ms", "numpy ms", "ratio"], import_rows())
