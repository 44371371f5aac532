"""How a record is read does not depend on which records came first, or on which worker met them."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb import MessageClassifier
from streamnb.consumers.logic import stored
from streamnb.consumers.logic.learner import Learner
from streamnb.limits import MAX_FIELDS
from streamnb.models import ALGORITHMS, from_bytes
from tests.stage.commands import counts, generated, learned_by, offline, renamed, untidy, without
from tests.stage.rig import INPUT, LABELS, Rig

RECORDS = generated(2000)


def taught(records, model_class=MessageClassifier, **options):
    rig = Rig(model_class(), **options)
    assert len(rig.feed(records)) == len(records)
    assert rig.causes() == []
    return rig


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(seed=st.integers(0, 10**6), size=st.integers(2, 25))
def test_shuffling_a_young_stream_changes_neither_the_fields_nor_the_counts(algorithm, seed, size):
    choose = random.Random(seed)
    records = [untidy(record, choose) for record in RECORDS[:size]]
    records += choose.sample(records, 2)
    rigs = Rig(ALGORITHMS[algorithm]()), Rig(ALGORITHMS[algorithm]())
    rigs[0].feed(records)
    rigs[1].feed(choose.sample(records, len(records)))
    first, *others = rigs[0].model, rigs[1].model, rigs[1].follower()
    for other in others:
        assert other.fields == first.fields
        assert learned_by(other) == pytest.approx(learned_by(first))


@pytest.mark.parametrize(
    ("name", "odd"),
    [
        ("sms", {"sms": "12/10/2023"}),
        ("text", {"text": 3.5}),
        ("sms", {"sms": True}),
        ("sms", {"sms": [[1]]}),
    ],
)
def test_an_odd_first_record_costs_the_others_nothing(name, odd):
    records = [renamed(record, text=name) for record in RECORDS]
    assert taught([odd, *records]).model.to_bytes() == taught(records).model.to_bytes()
    rig = Rig(MessageClassifier())
    assert len(rig.feed([odd | {"label": "spam"}, *records])) == 1 + len(records)
    assert rig.statistics.lessons["learned"] >= len(records)


def test_a_field_that_changes_type_teaches_in_each():
    senders = {"spam": 44123, "billing": "Vodafone", "account": True, "delivery": 7}
    model = taught(
        [{"sms": "hello to you", "sender": senders[r["label"]], "label": r["label"]} for r in RECORDS]
    ).model
    assert {
        label: model.predict_one({"sms": "hello to you", "sender": s}) for label, s in senders.items()
    } == {label: label for label in senders}


@pytest.mark.parametrize("origin", [INPUT, LABELS], ids=["input", "labels"])
@pytest.mark.parametrize("names", [("text", "body"), ("text", "review"), ("sms", "comment_text")])
def test_records_of_two_shapes_teach_one_model(origin, names):
    rig, records = Rig(), RECORDS[:900]
    outputs = rig.feed([renamed(record, text=names[n % 2]) for n, record in enumerate(records)], origin)
    assert (len(outputs), rig.causes()) == (900 * (origin is INPUT), [])
    assert counts(rig.model) == counts(offline(records))


def test_the_library_reads_a_record_as_the_stage_did():
    rig = taught([renamed(record, text="sms") | {"from": "ann"} for record in RECORDS[:200]])
    record = {"id": "longer than the message is", "from": "ann", "sms": "need a refund"}
    model = from_bytes(rig.model.to_bytes())
    assert model.predict_one(record["sms"]) == "billing"
    assert model.explain_one(record).features.keys() >= {"refund", "from:ann"}


@pytest.mark.parametrize("names", [("origin", "destination"), ("premise", "hypothesis")])
def test_texts_of_a_kind_keep_their_own_words(names):
    cities = ["rome", "paris"] if "origin" in names else ["off to sunny rome", "a week in rainy paris"]
    trips = [dict(zip(names, pair, strict=True)) for pair in (cities, cities[::-1])]
    model = taught([trip | {"label": label} for trip, label in zip(trips, "ab", strict=True)] * 20).model
    assert min(model.predict_proba_one(trip)[label] for trip, label in zip(trips, "ab", strict=True)) > 0.99


@pytest.mark.parametrize("has_joined", [False, True])
@pytest.mark.parametrize("extra", [{"message": "delivered"}, {"content": "text/plain"}, {"to": "a friend"}])
def test_another_short_text_does_not_displace_the_message(extra, has_joined):
    records = [renamed(record, text="sms") for record in RECORDS[:200]]
    rig = taught([records[0] | (extra if has_joined else {}), *records[1:]])
    [output] = rig.feed([{"sms": "you have won a prize"} | extra])
    assert output["prediction"] == "spam" and output["confidence"] > 0.9


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize(
    ("other", "notes"), [({"comment": "ok"}, {"comment": "wrong"}), ({"sender": 5}, {"sender": "bob"})]
)
def test_a_correction_with_notes_acts_whichever_field_joined_first(place, other, notes):
    records = [renamed(record, text="sms") for record in RECORDS[:2]]
    records.insert(place, {"id": "a", "label": "ham"} | other)
    rig = taught(records)
    rig.feed([{"id": RECORDS[0]["id"], "label": "ham"} | notes])
    assert rig.batch.outcomes == ["corrected"]


def test_a_model_from_python_keeps_a_field_that_the_first_label_lacks_across_a_restart():
    lessons = [({"size": n % 7, "vip": bool(n % 2)}, "ab"[n % 2]) for n in range(1200)]
    rig = Rig(MessageClassifier().fit(*zip(*lessons, strict=True)))
    rig.feed([{"size": 3, "label": "a"}])
    rig = Rig(learner=Learner.from_snapshot(rig.stage.learner.snapshot()))
    outputs = rig.feed([{"size": 3, "vip": vip} for vip in (False, True)])
    assert [output["prediction"] for output in outputs] == ["a", "b"]


def test_learning_goes_on_at_the_limit_of_fields():
    records = [
        record | {"seen": {f"k{n}x{key}": 1 for key in range(30)}} for n, record in enumerate(RECORDS[:800])
    ]
    rig = taught(records)
    assert (len(rig.model.fields), rig.model.labels_learned) == (MAX_FIELDS, 800)
    assert rig.statistics.late_fields == 30 * 800 + 1 - MAX_FIELDS


def test_no_record_has_the_model_list_its_fields(monkeypatch):
    """That would make a record's cost grow with their number."""
    rig = taught([{f"f{10 * n + k}": k for k in range(10)} | {"label": "a"} for n in range(50)])
    monkeypatch.setattr(MessageClassifier, "fields", property(lambda model: pytest.fail("they were listed")))
    records = [{"id": n, f"f{n}": 1, f"g{n}": 2, "label": "b"} for n in range(20)]
    assert len(rig.feed([*records, *(without("label", record) for record in records)])) == 40


def test_a_field_that_joins_through_another_workers_lessons_is_used():
    plain = [record | {"text": "hello"} for record in RECORDS[:990]]
    decided = [{"text": "hello", "country": c, "label": c} for c in ("uk", "fr")] * 100
    first, second = taught(plain + decided), Rig(MessageClassifier())
    second.feed([without("label", decided[0])])
    second.offset = first.offset
    for record in first.lessons:
        second.stage.learner.replay(stored.read(record.value, stored.Lessons, "it"))
    assert [output["prediction"] for output in second.feed(decided)] == [
        record["label"] for record in decided
    ]
    assert b'"country":"uk"' in second.lessons[0].value


@pytest.mark.parametrize("grows_by", ["naming", "arriving"])
def test_a_message_keeps_its_identity_when_a_field_joins(grows_by):
    records = [record | {"country": "uk"} for record in RECORDS[:3]]
    if grows_by == "naming":
        before = taught(records, ALGORITHMS["multinomial"], fields=("text",))
    else:
        before = taught(RECORDS[:3], ALGORITHMS["multinomial"])
    rig = Rig(learner=Learner.from_snapshot(before.stage.learner.snapshot()), fields=("text", "country"))
    other = RECORDS[3] | {"country": "uk", "label": records[2]["label"]}
    rig.feed([records[0], other, records[1] | {"label": "new"}, records[2] | {"forget": True}], LABELS)
    assert rig.batch.outcomes == ["duplicate", "learned", "corrected", "forgotten"]
    expected = taught([RECORDS[0], other, RECORDS[1] | {"label": "new"}], ALGORITHMS["multinomial"])
    assert counts(rig.model) == counts(expected.model)


def test_a_value_that_does_not_fit_a_declared_role_is_counted_and_the_rest_is_learned():
    rig = taught([RECORDS[0] | {"n": "many"}, RECORDS[1] | {"n": 1}], fields=("text", "n:number"))
    assert (rig.statistics.unfit_values, rig.model.labels_learned) == (1, 2)


def test_the_summary_tells_repeats_from_what_was_learned():
    summary = taught((RECORDS[:3] * 334)[:1000]).statistics.summary()
    assert summary.startswith("1,000 answered, 3 learned, 997 repeats")
