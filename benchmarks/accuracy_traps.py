"""MessageClassifier's mistakes when labels come sorted, late, wrong or from one side."""

from river.feature_extraction import BagOfWords
from river.naive_bayes import MultinomialNB

from benchmarks.accuracy import RiverNumbers
from benchmarks.timing import print_table
from streamnb import MessageClassifier
from tests.data import stream
from tests.message import protocols

SETS = protocols.TEXT_SETS + protocols.DRIFTING_SETS + protocols.STEADY_SETS
REPORTED = {"sms_spam": "spam", "enron1_spam": "spam", "spamassassin": "spam"}


def late_labels(lessons):
    river, river_lessons = RiverNumbers(), lessons
    if isinstance(lessons[0][0], str):
        bag_of_words = BagOfWords().transform_one
        river, river_lessons = MultinomialNB(), [(bag_of_words(text), label) for text, label in lessons]
    return protocols.late_labels(river, river_lessons), protocols.late_labels(MessageClassifier(), lessons)


def report(title, header, measure, names=SETS):
    rows = ([name, *(f"{error:.2f}" for error in measure(name))] for name in names)
    print_table(f"{title}: error in percent", ["set", *header], rows)


def main():
    report(
        "Training sorted by class",
        ["shuffled", "sorted"],
        lambda name: protocols.sorted_training(stream(name)),
    )
    report(
        "400 wrong labels",
        ["never had", "unlearned", "had right", "corrected"],
        lambda name: protocols.flipped_labels(stream(name)),
    )
    report(
        "300 spam and 30 ham labels, then 2,000 messages observed",
        ["labels mixed", "observed", "all spam first", "observed"],
        lambda name: [
            error
            for mixed in (True, False)
            for error in protocols.one_sided_labels(stream(name), REPORTED[name], mixed)
        ],
        REPORTED,
    )
    report(
        "Fair labels, then 2,000 messages observed",
        ["100 labels", "observed", "1,000 labels", "observed"],
        lambda name: [
            error for labels in (100, 1000) for error in protocols.fair_labels(stream(name), labels)
        ],
    )
    report("Labels 200 messages late", ["river", "MessageClassifier"], lambda name: late_labels(stream(name)))
