"""A producer's clock decides neither which label stands nor which messages are remembered, where order can."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb.consumers.record import Origin
from tests.stage.calm import Calm
from tests.stage.commands import counts, generated, offline, without
from tests.stage.rig import INPUT, LABELS, NOW, Rig

RECORDS = generated(1000)
MESSAGE = {"id": "m", "text": "hello"}
ELSEWHERE = Origin("labels", 1, LABELS.topic_id, is_labels=True)


def label(name):
    return {"id": "m", "label": name, "forget": name is None}


@given(st.lists(st.tuples(st.sampled_from(["spam", "ham", None]), st.integers(1, 2 * NOW)), min_size=1))
def test_in_one_partition_the_last_label_stands_however_they_are_stamped(labels):
    rig = Rig()
    rig.feed([RECORDS[0], MESSAGE])
    for name, timestamp in labels:
        rig.feed([label(name)], LABELS, timestamp)
    expected = offline([RECORDS[0], *([MESSAGE | {"label": name}] if name else [])])
    assert counts(rig.model) == counts(rig.follower()) == counts(expected)


def test_a_label_that_names_a_message_corrects_its_own_label_though_stamped_earlier():
    rig = Rig()
    rig.feed([MESSAGE | {"label": "spam"}], INPUT, NOW)
    rig.feed([label("ham")], LABELS, NOW - 1_800_000)
    assert counts(rig.model)[0] == counts(rig.follower(reversed))[0] == {"ham": 1}


def test_a_label_stamped_in_the_future_gives_way_to_a_later_one_from_another_partition():
    rig = Rig()
    rig.feed([MESSAGE | {"label": "spam"}], ELSEWHERE, NOW + 1_800_000)
    rig.feed([MESSAGE | {"label": "ham"}], LABELS, NOW + 5000, now=NOW + 5000)
    assert counts(rig.model)[0] == counts(rig.follower(reversed))[0] == {"ham": 1}


@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize(
    ("skewed", "skew"),
    [
        ("one", 10**4),
        ("one", 10**9),
        ("one", -4000),
        ("a typo", 10**4),
        ("all", 10**4),
        ("all", -4000),
        ("all, and a typo", 10**4),
    ],
)
def test_labels_with_wrong_stamps_cost_no_label_its_message(skewed, skew, every):
    group = Calm()
    for number, record in enumerate(RECORDS):
        group.put("in", without("label", record), 5000 + number)
        if number == 20 and "typo" in skewed:
            group.put("labels", {"id": "typo", "label": "spam"}, 5000 + skew)
        is_skewed = "all" in skewed or (skewed, number) == ("one", 20)
        if number % every == 0:
            group.put("labels", without("text", record), 5030 + number + skew * is_skewed)
    group.run(labels="labels", window=100, batch_size=50)
    assert counts(group.export()) == counts(offline(RECORDS[::every]))
    assert len(group.cluster.records("g-dead-letters")) == ("typo" in skewed)


def test_a_label_by_source_corrects_its_messages_own_label_though_it_is_read_first():
    group = Calm()
    group.put("in", MESSAGE | {"label": "spam"}, 5000)
    group.put("labels", label("ham") | {"source": {"topic": "in", "partition": 0, "offset": 0}}, 4000)
    group.run(labels="labels")
    assert counts(group.export())[0] == {"ham": 1}


def test_a_label_that_is_truly_too_late_does_not_cost_the_one_before_it_its_message():
    group = Calm()
    for number, record in enumerate(RECORDS):
        group.put("in", without("label", record), 5000 + number)
    group.put("labels", without("text", RECORDS[900]), 5901)
    group.put("labels", without("text", RECORDS[0]), 5902)
    group.run(labels="labels", window=100)
    assert counts(group.export()) == counts(offline([RECORDS[900]]))


def test_more_labels_without_a_message_than_a_lane_can_see_cost_the_rest_nothing():
    group = Calm()
    for number in range(300):
        group.put("labels", {"id": f"expired {number}", "label": "spam"}, 4000)
    for number, record in enumerate(RECORDS):
        group.put("in", without("label", record), 5000 + number)
        group.put("labels", without("text", record), 5030 + number)
    group.run(labels="labels", window=100, batch_size=10)
    assert counts(group.export()) == counts(offline(RECORDS))
