"""The stage's logic, with no I/O."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb import MultinomialNB
from streamnb.consumers.logic.batch import DeadLetter
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.options import Limits
from streamnb.consumers.logic.outputs import OutputOptions
from streamnb.consumers.logic.window import SeenMessage, Window
from streamnb.consumers.record import Origin, Record
from streamnb.models import ALGORITHMS
from tests.stage.commands import counts, generated, offline
from tests.stage.rig import INPUT, LABELS, Rig

S = [{"text": "win cash", "label": "spam"}, {"text": "hi mum", "label": "ham"}]


def test_the_output_record():
    *_, output = Rig().feed([*S, {"id": 7, "text": "win"}])
    assert output == {
        "id": 7,
        "prediction": "spam",
        "confidence": pytest.approx(2 / 3),
        "probabilities": pytest.approx({"spam": 2 / 3, "ham": 1 / 3}),
        "labels_learned": 2,
        "source": {"topic": "in", "partition": 0, "offset": 3},
    }


def test_it_abstains_and_says_why():
    outputs = Rig(output=OutputOptions(min_confidence=0.7)).feed(
        [*S, {"other": 1}, {"text": "win"}, {"text": "win cash"}]
    )
    reasons = ["too_few_classes", "too_few_classes", "no_fields", "low_confidence", None]
    assert [output.get("reason") for output in outputs] == reasons
    assert [output["prediction"] for output in outputs] == [None, None, None, None, "spam"]


def test_an_empty_message_is_answered_and_its_label_is_a_dead_letter():
    rig = Rig()
    outputs = rig.feed([*S, {"id": 1, "text": "", "label": "ham"}, {"label": "ham"}])
    assert [output["reason"] for output in outputs[2:]] == ["no_fields", "no_fields"]
    assert rig.causes() == ["bad_message", "bad_message"]


def test_keep_and_explain():
    rig = Rig(output=OutputOptions(keep=("user.name", "absent"), explain=1))
    *_, output = rig.feed([*S, {"text": "win win mum", "user": {"name": "ann", "age": 3}, "label": "ham"}])
    assert output["message"] == {"user.name": "ann"}
    [evidence] = output["evidence"]
    assert (output["prediction"], evidence["feature"]) == ("spam", "win")
    assert evidence["weight"] > 0


@given(st.lists(st.integers(1, 30), min_size=1, max_size=8))
def test_any_batching_gives_the_same_outputs_and_the_same_follower(sizes):
    records, rig, outputs = generated(sum(sizes)), Rig(), []
    for size in sizes:
        outputs += rig.feed(records[len(outputs) : len(outputs) + size])
    assert outputs == Rig().feed(records)
    assert counts(rig.model) == counts(rig.follower()) == counts(offline(records))
    assert counts(rig.follower(lambda lessons: lessons * 2)) == counts(rig.model)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_is_rebuilt_from_its_lessons_corrections_included(algorithm):
    rig = Rig(ALGORITHMS[algorithm]())
    records = [
        record | {"size": len(record["text"]), "paid": n % 3 == 0} for n, record in enumerate(generated(200))
    ]
    rig.feed(records)
    rig.feed([{"id": "m1", "label": "other"}, {"id": "m2", "forget": True}], LABELS)
    assert rig.statistics.lessons == {"learned": 200, "corrected": 1, "forgotten": 1}
    x = rig.stage.selector.select(records[5])
    assert rig.follower().predict_proba_one(x) == pytest.approx(rig.model.predict_proba_one(x), abs=1e-6)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"\xff\xfe", "unreadable"),
        (b"[1]", "unreadable"),
        (b"", "unreadable"),
        ({"n": "secret", "label": "spam"}, "bad_message"),
        ({"text": "secret", "label": ["spam"]}, "bad_label"),
        ({"text": "secret", "label": "spam", "forget": "yes"}, "bad_label"),
        ({"text": "secret", "label": "secret"}, "unknown_class"),
        ({"id": "secret", "label": "spam"}, "message_not_found"),
        ({"text": "secret", "forget": True}, "message_not_found"),
        ({"text": "secret " * 2000, "extra": "new field", "label": "spam"}, "too_large"),
    ],
)
def test_a_refused_record_changes_nothing_and_its_error_quotes_nothing(value, cause):
    rig = Rig(classes=("spam", "ham"), fields=("text", "extra", "n:number"), limits=Limits(lessons=10_000))
    rig.feed(S)
    before = rig.model.to_bytes()
    assert rig.feed([value]) == []
    assert rig.causes() == [cause]
    assert "secret" not in rig.batch.dead_letters[0].error
    assert rig.model.to_bytes() == before


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["topic", "partition", "offset", "text"]), inner)
    ),
    max_leaves=5,
)
names = st.sampled_from(
    [
        "id",
        "text",
        "label",
        "forget",
        "source",
        "message",
        "prediction",
        "probabilities",
        "labels_learned",
        "n",
    ]
)


@given(st.lists(st.tuples(st.dictionaries(names, json_values | st.just("a")), st.booleans()), max_size=20))
def test_any_record_is_answered_learned_or_set_aside(records):
    rig = Rig(output=OutputOptions(keep=("all",)))
    for record, is_label in records:
        outputs = rig.feed([record], LABELS if is_label else INPUT)
        assert outputs or rig.batch.lessons or rig.batch.dead_letters
        assert not (rig.batch.lessons and rig.batch.dead_letters)
    assert rig.follower().labels_learned == rig.model.labels_learned


def test_lessons_hold_only_the_fields_in_use_and_fit_their_topic():
    rig = Rig(fields=("text",), limits=Limits(lessons=5000))
    records = [record | {"private": "secret"} for record in generated(500)]
    rig.feed([*records, last := {"text": "é" * 2300, "label": "spam"}])
    assert all(record.size() <= 5000 and b"secret" not in record.value for record in rig.lessons)
    assert counts(rig.follower()) == counts(offline([*records, last]))


@given(st.integers(0, 9000), st.integers(0, 9000), st.integers(0, 9000))
def test_a_dead_letter_is_cut_to_fit_and_says_so(value, key, header):
    record = Record(b"v" * value, b"k" * key, [("h", b"h" * header)])
    letter = DeadLetter(INPUT, record, "too_large", "why" * 500).fitted(4096)
    is_whole = (letter.value, letter.key, letter.headers[0]) == (record.value, record.key, record.headers[0])
    assert letter.size() <= 4096
    assert is_whole != ("streamnb.cut" in dict(letter.headers))


def test_spam_spam_ham_ham_is_one_ham():
    rig = Rig()
    rig.feed([*S, {"id": 7, "text": "hello"}])
    rig.feed([{"id": "7", "label": label} for label in ("spam", "spam", "ham", "ham")], LABELS)
    assert rig.batch.outcomes == ["learned", "duplicate", "corrected", "duplicate"]
    assert (
        counts(rig.model)
        == counts(rig.follower())
        == counts(offline([*S, {"text": "hello", "label": "ham"}]))
    )


@given(st.permutations(list(enumerate(["spam", "ham", None, "spam", "ham", "ham"], 1))))
def test_of_labels_from_different_partitions_the_latest_stands_in_whatever_order_they_come(labels):
    rig = Rig()
    rig.feed([*S, {"id": "m", "text": "hello"}])
    for timestamp, label in labels:
        origin = Origin("labels", timestamp, LABELS.topic_id, is_labels=True)
        rig.feed([{"id": "m", "label": label, "forget": label is None}], origin, timestamp)
    assert counts(rig.model) == counts(offline([*S, {"text": "hello", "label": "ham"}]))


def test_a_correction_takes_back_only_what_is_left_of_the_lesson():
    rig = Rig(MultinomialNB(half_life=10))
    rig.feed(
        [
            {"id": "old", "text": "a", "label": "spam"},
            *[{"text": "b", "label": "ham"}] * 9,
            {"text": "a", "label": "spam"},
        ]
    )
    rig.feed([{"id": "old", "forget": True}])
    assert counts(rig.model)[0]["spam"] == pytest.approx(1)


def test_a_label_that_contradicts_a_certain_prediction_is_learned():
    rig = Rig()
    *_, output = rig.feed([*S, {"text": "win " * 30, "label": "ham"}])
    assert output["probabilities"]["spam"] > 0.9999
    assert counts(rig.model)[1]["ham", "win"] == 30


def test_a_labels_notes_never_become_fields():
    rig = Rig()
    rig.feed([{"id": "m", "text": "hello"}, {"id": "m", "label": "ham", "by": "ann"}])
    rig.feed([{"id": "typo", "label": "ham", "by": "ann"}], LABELS)
    assert rig.causes() == ["message_not_found"]
    assert list(rig.model.fields) == ["text"]


@pytest.mark.parametrize("origin", [INPUT, LABELS], ids=["input", "labels"])
@pytest.mark.parametrize("notes", [{"user": "bob"}, {"user": "ann"}, {"by": "ann"}, {"text": None}])
def test_a_label_with_some_of_the_fields_is_still_about_its_message(origin, notes):
    rig, message = Rig(), {"id": "a", "text": "win cash", "user": "bob"}
    rig.feed([message | {"label": "ham"}])
    assert rig.feed([{"id": "a", "label": "spam"} | notes], origin) == []
    assert rig.batch.outcomes == ["corrected"]
    if origin is LABELS or "by" in notes:
        rig.feed([{"id": "typo", "label": "spam"} | notes], origin)
        assert rig.causes() == ["message_not_found"]
    assert list(rig.model.fields) == ["text", "user"]


@pytest.mark.parametrize("earlier", [[], S], ids=["first label", "later"])
def test_a_label_in_full_teaches_its_own_text_though_another_message_has_its_id(earlier):
    rig, label = Rig(), {"id": 1, "text": "cheap pills", "label": "spam"}
    rig.feed([*earlier, {"id": 1, "text": "see you"}])
    rig.feed([label], LABELS)
    assert counts(rig.model) == counts(offline([*earlier, label]))


def test_classes_follow_a_rename():
    learner = Learner(MultinomialNB())
    learner.progress.renames = {"spam": "junk"}
    rig = Rig(learner=learner, classes=("ham", "spam"))
    rig.feed([*S, {"text": "pills", "label": "junk"}])
    assert counts(rig.model)[0] == {"ham": 1, "junk": 2}


def test_an_output_sent_back_with_its_message_is_learned_in_full():
    [output] = Rig(output=OutputOptions(keep=("all",))).feed([{"id": "m", "text": "hello"}])
    rig = Rig()
    rig.feed([output | {"label": "ham"}], LABELS)
    assert counts(rig.model) == counts(offline([{"text": "hello", "label": "ham"}]))


def test_accuracy_is_that_of_the_prediction_really_made():
    rig = Rig()
    rig.feed([*S, {"id": "m", "text": "win"}])
    rig.feed([{"text": "win " * 9, "label": "ham"}], LABELS)  # by now it would be right
    rig.feed([{"id": "m", "label": "ham"}] * 2, LABELS)
    assert (rig.statistics.scored, rig.statistics.recent_accuracy) == (1, 0)
    assert rig.statistics.recent_log_loss == pytest.approx(1.0986, abs=1e-4)


def test_the_window_is_bounded_by_count_and_by_size():
    window = Window(3, max_bytes=10_000)
    for offset, id in enumerate("abcad"):
        window.add(SeenMessage(id, INPUT, offset, b"{}"))
    assert [window.get(id) and window.get(id).offset for id in "abcd"] == [3, None, 2, 4]
    window.add(SeenMessage("e", INPUT, 5, b" " * 9500))
    assert [message.id for message in window] == ["e"]
