"""What MessageClassifier's accuracy costs: predict then learn, beside the peers, from an empty model."""

import collections
import itertools

from benchmarks.peers import RiverText, VowpalWabbit
from benchmarks.timing import best_seconds, print_table, ratio
from streamnb import MessageClassifier
from tests.data import stream

RIVER_MESSAGES = 1000  # river only slows as it learns, so timing its first messages flatters it


def joined_by_class(lessons, size):
    """Long messages, each made of several short ones of one class."""
    recent = {}
    for text, label in lessons:
        recent[label] = [*recent.get(label, [])[1 - size :], text]
        if len(recent[label]) == size:
            yield " ".join(recent[label]), label


def streams():
    for name in (
        "sms_spam",
        "rt_polarity",
        "ag_news",
        "banking77",
        "enron1_spam",
        "spamassassin",
        "20newsgroups",
    ):
        yield name, stream(name)
    yield "banking77, 20 joined", list(joined_by_class(stream("banking77"), 20))[:5000]


def two_calls():
    model = MessageClassifier()
    return lambda text, label: (model.predict_one(text), model.learn_one(text, label))


def row(name, lessons):
    labels = {label for _, label in lessons}

    def contender(make_step, messages=lessons):
        def prepare():
            step = make_step()
            return lambda: collections.deque(itertools.starmap(step, messages), maxlen=0)

        return prepare

    seconds = best_seconds(
        {
            "river": contender(lambda: RiverText().predict_then_learn, lessons[:RIVER_MESSAGES]),
            "wabbit": contender(lambda: VowpalWabbit(labels, bigrams=True).predict_then_learn),
            "two calls": contender(two_calls),
            "one call": contender(lambda: MessageClassifier().classify_one),
        },
        patience=1.5,
    )
    river = 1e6 * seconds.pop("river") / RIVER_MESSAGES
    wabbit, ours, one_call = (1e6 * each / len(lessons) for each in seconds.values())
    characters = sum(len(text) for text, _ in lessons) // len(lessons)
    times = (f"{each:.1f}" for each in (river, wabbit, ours, one_call))
    return name, characters, len(labels), *times, ratio(river, ours, 10), ratio(wabbit, ours, 2)


def main():
    header = ["set", "characters", "classes", "river", "Vowpal Wabbit, bigrams", "predict_one, learn_one"]
    print_table(
        "MessageClassifier: predict then learn, in µs a message",
        [*header, "classify_one", "against river", "against Vowpal Wabbit"],
        (row(name, lessons) for name, lessons in streams()),
    )
