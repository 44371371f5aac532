"""The order in which messages and their labels by id are taken."""

import pytest

from streamnb.consumers.host import Stopping
from streamnb.consumers.worker.inbox import Inbox
from streamnb.consumers.worker.session import Session
from tests.stage.calm import Calm
from tests.stage.commands import counts, generated, offline, without

RECORDS = generated(400)


@pytest.mark.parametrize("delay", [90, 1, -30, -1000], ids="label delay {}".format)
@pytest.mark.parametrize("typos", [0, 1, 20])
def test_mistyped_labels_in_a_backlog_push_no_other_message_out_of_the_window(delay, typos):
    group = Calm()
    for number, record in enumerate(RECORDS):
        group.put("in", without("label", record), 5000 + number)
        for _ in range(typos if number % 100 == 0 else 0):
            group.put("labels", {"id": "typo", "label": "spam"}, 5000 + number + delay)
        group.put("labels", without("text", record), 5000 + number + delay)
    group.run(labels="labels", window=100, batch_size=50)
    assert counts(group.export()) == counts(offline(RECORDS))
    assert len(group.cluster.records("g-dead-letters")) == 4 * typos


@pytest.mark.parametrize("delay", [1, -1000], ids="label delay {}".format)
def test_restarts_while_a_mistyped_label_waits_push_no_message_out_of_the_window(delay, monkeypatch):
    group, settle = Calm(), Session._settle

    def stop_after_one_batch(session):
        if session._unsettled:
            session.host.stop.set()
        settle(session)

    group.put("labels", {"id": "typo", "label": "spam"}, 4999 + delay)
    for number, record in enumerate(RECORDS):
        group.put("in", without("label", record), 5000 + number)
        group.put("labels", without("text", record), 5000 + number + delay)
    with monkeypatch.context() as patch:
        patch.setattr(Session, "_settle", stop_after_one_batch)
        for _ in range(20):
            group.run(labels="labels", window=60, batch_size=10)
    group.run(labels="labels", window=60)
    assert counts(group.export()) == counts(offline(RECORDS))


def test_a_restarted_worker_finds_recent_messages_of_every_input():
    group, inputs = Calm(), ("in", "more")
    for number, record in enumerate(RECORDS):
        group.put(inputs[number % 2], without("label", record), 5000 + number)
    group.run(inputs, "labels")
    for record in [RECORDS[0], *RECORDS[-100:]]:
        group.put("labels", without("text", record), 9000)
    group.run(inputs, "labels")
    assert counts(group.export()) == counts(offline(RECORDS[-100:]))
    [letter] = group.cluster.records("g-dead-letters")
    assert b"in the window" in dict(letter.headers)["streamnb.error"]


def test_labels_by_id_may_come_on_the_input_itself():
    group = Calm()
    group.feed([without("label", record) for record in RECORDS[:20]])
    group.feed(
        [without("label", RECORDS[20]), *(without("text", record) | {"by": "ann"} for record in RECORDS[:21])]
    )
    assert counts(group.export()) == counts(offline(RECORDS[:21]))
    assert len(group.cluster.records("out")) == 21


def test_what_waits_in_memory_does_not_grow_with_the_backlog(monkeypatch):
    group, waiting, throttle = Calm(), [], Inbox.throttle

    def measured(inbox, limit):
        waiting.append(sum(len(feed.records) for feed in inbox.feeds.values()))
        throttle(inbox, limit)

    monkeypatch.setattr(Inbox, "throttle", measured)
    for number, record in enumerate(RECORDS):
        group.put("in", without("label", record), 5000 + number)
        group.put("labels", record, 9000 + number)  # all must wait for the whole input
    group.run(labels="labels", batch_size=4)
    assert group.export().labels_learned == len(RECORDS)
    assert max(waiting) <= 4 * 10


def test_a_batch_that_commits_as_the_worker_stops_is_counted(monkeypatch):
    group, statistics = Calm(), []

    def stop(session):
        if session._unsettled:
            statistics.append(session.statistics)
            raise Stopping

    monkeypatch.setattr(Session, "_keep_up", stop)
    group.feed(RECORDS, batch_size=2)
    assert statistics[0].outputs == len(group.cluster.records("out")) > 0
