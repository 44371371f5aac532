"""The accuracy targets, on the public data sets. The peers' errors are the accuracy benchmarks'."""

import functools
import statistics

import pytest

from streamnb import MessageClassifier
from tests.data import large_ones_long, stream
from tests.message import protocols
from tests.message.protocols import DRIFTING_SETS, STEADY_SETS, TEXT_SETS

# For each set: river's error, river's with labels 200 messages late, and Vowpal Wabbit's with bigrams.
PEERS = {
    "sms_spam": (2.78, 6.28, 2.24),
    "enron1_spam": (3.21, 7.35, 3.58),
    "spamassassin": (4.95, 12.65, 2.00),
    "bgl_logs": (2.20, 17.60, 1.15),
    "rt_polarity": (25.09, 26.96, 24.98),
    "ag_news": (13.59, 16.58, 14.71),
    "20newsgroups": (23.61, 24.55, 15.45),
    "banking77": (28.47, 29.86, 19.06),
    "tweeteval_emotion": (37.03, 39.96, 35.51),
    "tweets_sentiment_german": (42.93, 46.79, 42.40),
    "waimai_chinese": (40.93, 42.08, 10.83),
    "electricity": (27.13, 28.06, None),
    "insects_gradual": (46.39, 47.42, None),
    "adult": (20.51, 20.83, None),
    "image_segments": (26.67, 34.42, None),
    "shuttle": (0.70, 1.10, None),
    "phishing": (11.60, 26.08, None),
}
RIVER, RIVER_LATE, WABBIT = ({name: errors[column] for name, errors in PEERS.items()} for column in range(3))
every_set = pytest.mark.parametrize("name", large_ones_long(TEXT_SETS + DRIFTING_SETS + STEADY_SETS))


@functools.cache
def prequential(name):
    return protocols.prequential(stream(name))


def test_it_makes_half_of_rivers_mistakes_on_text_and_fewer_on_every_set():
    ratios = [prequential(name)[0] / RIVER[name] for name in TEXT_SETS]
    assert statistics.geometric_mean(ratios) <= 0.5
    assert max(ratios) < 1


def test_it_beats_vowpal_wabbit_on_nine_sets():
    assert sum(prequential(name)[0] < WABBIT[name] for name in TEXT_SETS) >= 9


def test_it_is_calibrated():
    assert statistics.fmean(prequential(name)[1] for name in TEXT_SETS + DRIFTING_SETS) <= 0.02


def test_it_follows_drift():
    assert prequential("electricity")[0] <= 23
    assert prequential("insects_gradual")[0] <= 26
    assert protocols.prequential(stream("electricity"), half_life=(None, 500, 30, 3))[0] <= 10


@pytest.mark.parametrize("name", STEADY_SETS)
def test_it_is_no_worse_than_rivers_gaussian(name):
    assert prequential(name)[0] <= RIVER[name]


@every_set
def test_training_sorted_by_class_costs_under_three_points(name):
    shuffled, by_class = protocols.sorted_training(stream(name))
    assert by_class <= shuffled + 3


@every_set
def test_with_late_labels_it_is_no_worse_than_river(name):
    assert protocols.late_labels(MessageClassifier(), stream(name)) <= RIVER_LATE[name]


@every_set
def test_wrong_labels_leave_no_harm_once_undone(name):
    never_had, unlearned, had_right, corrected = protocols.flipped_labels(stream(name))
    assert unlearned <= never_had + 1.5
    assert corrected <= had_right + 1.5


@pytest.mark.parametrize("mixed", [True, False], ids=["labels mixed", "all spam first"])
def test_a_report_button_and_a_few_good_messages_are_enough(mixed):
    _, after = protocols.one_sided_labels(stream("sms_spam"), "spam", mixed)
    assert after <= 3


def test_observing_does_not_overshoot_far_after_sorted_labels():
    before, after = protocols.one_sided_labels(stream("enron1_spam"), "spam", shuffle=False)
    assert after <= before + 3


@every_set
@pytest.mark.parametrize("labels", [100, 1000])
def test_observing_costs_under_a_point_when_labels_are_fair(name, labels):
    before, after = protocols.fair_labels(stream(name), labels)
    assert after <= before + 1
