"""What MessageClassifier's accuracy costs: predict then learn, beside the peers, from an empty model."""

import collections
import itertools

from benchmarks.peers import RiverText, VowpalWabbit, WabbitOnWords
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

    def predict_then_learn(text, label):
        model.predict_one(text)
        model.learn_one(text, label)

    return predict_then_learn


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
            "words": contender(lambda: WabbitOnWords(labels, bigrams=True).predict_then_learn),
            "two calls": contender(two_calls),
            "one call": contender(lambda: MessageClassifier().classify_one),
        },
        patience=1.5,
    )
    river = 1e6 * seconds.pop("river") / RIVER_MESSAGES
    on_spaces, on_words, ours, one_call = (1e6 * each / len(lessons) for each in seconds.values())
    characters = sum(len(text) for text, _ in lessons) // len(lessons)
    times = (f"{each:.1f}" for each in (ours, one_call))
    peers = (
        f"{peer:.1f}, {ratio(peer, ours, aim)}" for peer, aim in [(river, 10), (on_words, 2), (on_spaces, 2)]
    )
    return name, characters, len(labels), *times, *peers


def main():
    header = ["set", "characters", "classes", "predict_one, learn_one", "classify_one", "river"]
    print_table(
        "MessageClassifier: predict then learn, in µs a message, and how many times faster than each peer",
        [*header, "Vowpal Wabbit, bigrams of words", "Vowpal Wabbit, bigrams split at spaces"],
        (row(name, lessons) for name, lessons in streams()),
    )
