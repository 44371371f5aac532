"""Export, replace and restore at their edges, on the simulated cluster with no faults."""

import pytest

from streamnb import GaussianNB
from streamnb.consumers.logic.stored import BadState
from streamnb.consumers.record import Record
from streamnb.consumers.state import repair
from streamnb.consumers.worker.job import BatchSize
from streamnb.errors import BadSetting
from tests.stage.calm import Calm
from tests.stage.commands import counts, generated, offline, without

A, B, C = (generated(60)[start : start + 20] for start in (0, 20, 40))


@pytest.fixture
def group():
    return Calm()


def test_skipping_a_correction_brings_back_the_label_before_it(group):
    group.feed(A)
    bad = group.feed([record | {"label": "wrong"} for record in A], days_later=2)
    group.feed(B, days_later=2)
    group.replace(group.export(bad))
    group.feed(A)  # the ledger went along, so these are repeats
    assert counts(group.export()) == counts(offline(A + B))


def test_a_forget_within_a_skipped_period_stands(group):
    group.feed(A)
    bad = group.feed([A[0] | {"forget": True}, *B], days_later=2)
    assert counts(group.export(bad)) == counts(offline(A[1:]))


def test_a_label_stamped_in_the_future_is_skipped_by_when_it_was_read(group):
    group.feed(A)
    group.put("in", B[0], 10**13)
    start, _ = group.feed([], days_later=2)
    assert counts(group.export((start, start + 60_000))) == counts(offline(A))


def test_a_skip_that_was_too_narrow_can_be_widened_only_knowingly(group):
    _, second, third = map(group.feed, (A, B, C))
    group.replace(group.export(third))
    with pytest.raises(BadSetting, match="--before-replace"):
        group.export(second)
    assert counts(group.export(second, third, before_replace=True)) == counts(offline(A))


def test_what_lies_beyond_the_history_is_gone_and_is_said_to_be(group):
    first = group.feed(A)
    old = group.export()
    group.feed(B, days_later=2)
    group.feed(C, days_later=8)
    assert A[0]["text"].encode() not in b"".join(
        record.value for record in group.cluster.records("g-lessons")
    )
    with pytest.raises(BadSetting, match="--skip must start after 1970-01-03"):
        group.export(first)
    assert counts(group.export()) == counts(offline(A + B + C))
    with pytest.raises(BadSetting, match="--no-replay"):
        group.replace(old)
    group.replace(old, replay=False)
    assert counts(group.export()) == counts(offline(A))


def test_a_model_from_elsewhere_takes_over_and_learns_only_what_follows(group):
    group.feed(A)
    group.replace(offline(B))
    group.feed(C)
    assert counts(group.export()) == counts(offline(B + C))


def test_settings_are_changed_with_no_label_lost(group):
    group.feed(A)
    model = group.export().set_params(alpha=0.5)
    group.feed(B)
    group.replace(model)
    assert (group.export().alpha, counts(group.export())) == (0.5, counts(offline(A + B)))
    group.replace(GaussianNB())
    group.feed([{"size": 3, "label": "a"}])
    assert group.export().fields == {"size": "any"}


def test_renames_merge_carry_over_and_reach_the_ledger(group):
    group.feed(A)
    model = group.export()
    model.relabel({"billing": "money", "spam": "money"})
    with pytest.raises(BadSetting, match="--rename OLD=NEW"):
        group.replace(model)
    group.replace(group.export(), {"billing": "money", "spam": "money"})
    group.replace(group.export(), {"money": "cash"})
    group.feed([*B, *(record | {"label": "account"} for record in A)])
    renamed = [
        record | {"label": "cash"} if record["label"] in ("billing", "spam") else record for record in B
    ]
    assert counts(group.export()) == counts(
        offline([*renamed, *(record | {"label": "account"} for record in A)])
    )
    with pytest.raises(BadSetting, match="no class 'biling'"):
        group.replace(group.export(), {"biling": "cash"})


@pytest.mark.parametrize(
    ("harm", "complaint"),
    [
        (lambda cluster: cluster.create("g-lessons"), "g-lessons was recreated"),
        (lambda cluster: cluster.create("g-snapshots"), "no longer in g-snapshots"),
        (lambda cluster: setattr(cluster.logs["g-lessons", 0], "start", 99), "of g-lessons were deleted"),
        (
            lambda cluster: setattr(cluster.records("g-snapshots")[-2], "value", b"x"),
            "checksum does not match",
        ),
        (lambda cluster: cluster.logs["g-lessons", 0].append(Record(b"hello")), "not written by streamnb"),
    ],
)
def test_lost_or_damaged_state_is_never_taken_for_a_model(group, harm, complaint):
    group.feed(A)
    group.feed(B, days_later=2)
    harm(group.cluster)
    with pytest.raises(BadState, match=complaint):
        group.export()


def test_a_restore_takes_the_highest_position_not_the_latest_written(group):
    group.feed(A)
    stale = group.call(repair.export).snapshot()
    group.feed(B, days_later=2)
    group.feed(C, days_later=8)
    group.call(lambda group: group.snapshots.upload(stale, is_seed=False))
    assert counts(group.export()) == counts(offline(A + B + C))


def test_start_latest_passes_over_only_what_was_there_before_the_group(group):
    group.feed(A, from_latest=True)
    group.feed(B, from_latest=True)
    assert counts(group.export()) == counts(offline(B))


def test_start_latest_skips_nothing_after_the_groups_offsets_have_expired(group):
    group.feed(A)
    group.cluster.committed.clear()
    group.feed(B, from_latest=True)
    assert counts(group.export()) == counts(offline(A + B))
    assert len(group.cluster.records("out")) == len(A + B)


def test_a_group_whose_offsets_have_expired_answers_nothing_twice_even_after_a_trim_and_a_replace(group):
    group.feed([without("label", record) for record in A])
    group.feed([], days_later=2)
    group.feed([], days_later=8)
    group.replace(offline(C))
    group.cluster.committed.clear()
    group.feed(B)
    assert len(group.cluster.records("out")) == len(A + B)


def test_a_model_of_other_fields_goes_in_only_knowingly(group):
    group.feed(A)
    (model := offline(B)).add_field("body", "text")
    with pytest.raises(BadSetting, match="--other-fields"):
        group.replace(model)
    group.replace(model, other_fields=True)
    assert group.export().fields == {"body": "text"}


def test_a_failed_batch_is_halved_down_to_one_record_and_grows_back():
    size, sizes = BatchSize(1000), []
    for step in [lambda: size.failed(600)] * 10 + [size.succeeded] * 20:
        step()
        sizes.append(size.records)
    assert (sizes[0], sizes[1], sizes[9], sizes[-1]) == (300, 150, 1, 1000)
