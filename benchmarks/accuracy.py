"""MessageClassifier's mistakes and calibration, predicting each message before learning it."""

import itertools
import statistics

from river.naive_bayes import GaussianNB

from benchmarks.peers import RiverText, WabbitOnWords
from benchmarks.timing import print_table
from tests.data import stream
from tests.message.protocols import DRIFTING_SETS, STEADY_SETS, TEXT_SETS, prequential

SHORT_MEMORIES = (None, 500, 30, 3)


class RiverNumbers:
    """river's GaussianNB, which takes neither strings nor nulls."""

    def __init__(self):
        self.model = GaussianNB()

    def predict_one(self, record):
        return self.model.predict_one(numbers_of(record))

    def learn_one(self, record, label):
        self.model.learn_one(numbers_of(record), label)

    def predict_then_learn(self, record, label):
        prediction = self.predict_one(record)
        self.learn_one(record, label)
        return prediction


def numbers_of(record):
    return {name: value for name, value in record.items() if isinstance(value, int | float)}


def error_of(peer, lessons):
    return 100 * statistics.fmean(peer.predict_then_learn(x, y) != y for x, y in lessons)


def text_rows(calibrations):
    ratios = []
    for name in TEXT_SETS:
        lessons = stream(name)
        river = error_of(RiverText(), lessons)
        wabbit = error_of(WabbitOnWords({label for _, label in lessons}, bigrams=True), lessons)
        error, calibrations[name] = prequential(lessons)
        ratios.append((wabbit / river, error / river))
        yield name, f"{river:.2f}", f"{wabbit:.2f}", f"{error:.2f}", f"{calibrations[name]:.3f}"
    means = [f"{statistics.geometric_mean(column):.3f}" for column in zip(*ratios, strict=True)]
    yield "geometric mean, river = 1 (target 0.50)", 1, *means, ""


def number_rows(calibrations):
    for name in DRIFTING_SETS + STEADY_SETS:
        lessons = stream(name)
        repeating = 100 * statistics.fmean(last[1] != this[1] for last, this in itertools.pairwise(lessons))
        error, calibrations[name] = prequential(lessons)
        short, _ = prequential(lessons, half_life=SHORT_MEMORIES)
        errors = (error_of(RiverNumbers(), lessons), repeating, error, short)
        yield name, *(f"{each:.2f}" for each in errors), f"{calibrations[name]:.3f}"


def main():
    calibrations = {}
    header = ["set", "river", "Vowpal Wabbit, bigrams", "MessageClassifier", "calibration error"]
    print_table("Error on text, in percent", header, text_rows(calibrations))
    header = ["set", "river GaussianNB", "the last label", "MessageClassifier", f"half_life={SHORT_MEMORIES}"]
    print_table("Error on records, in percent", [*header, "calibration error"], number_rows(calibrations))
    mean = statistics.fmean(calibrations[name] for name in TEXT_SETS + DRIFTING_SETS)
    print(f"\nMean calibration error over the text and drifting sets: {mean:.3f} (target 0.02)")
