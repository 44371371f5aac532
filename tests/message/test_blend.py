"""The blend, forgetting and observing, on generated streams. These run without the public data sets."""

import copy
import random

import numpy as np
import pytest

from streamnb import MessageClassifier
from streamnb.models import from_bytes
from tests.message import protocols
from tests.message.protocols import error_on, prequential, trained
from tests.message.samples import counts_of, records, texts


def swapping(count, period):
    """A number whose meaning is reversed after each period."""
    chance = random.Random(0)
    labels = chance.choices([0, 1], k=count)
    return [({"x": chance.gauss(4 * (y ^ index // period % 2), 1)}, y) for index, y in enumerate(labels)]


@pytest.mark.parametrize("purity", [0.0, 0.4, 0.85])
def test_confidence_means_what_it_says_however_weak_the_evidence(purity):
    _, calibration = prequential(texts(8000, purity=purity, ham=3, spam=2, work=1))
    assert calibration < 0.03


def test_repeating_the_evidence_does_not_inflate_confidence():
    lessons = [({f"copy {index}": text for index in range(6)}, y) for text, y in texts(4000, purity=0.5)]
    assert prequential(lessons)[1] < 0.03


def test_predicting_first_does_not_change_what_is_learned():
    model = MessageClassifier()
    for index, (x, y) in enumerate(texts(300)):
        model.predict_one(x if index % 2 else "something else")
        model.explain_one(x) if index % 3 else None
        model.learn_one(x, y)
    assert model.to_bytes() == trained(texts(300)).to_bytes()


def test_training_sorted_by_class_is_about_as_good():
    shuffled, by_class = protocols.sorted_training(texts(5000, purity=0.6, ham=3, spam=2, work=1))
    assert by_class < shuffled + 3


def test_wrong_labels_leave_no_harm_once_undone():
    never_had, unlearned, had_right, corrected = protocols.flipped_labels(texts(4000, ham=6, spam=1))
    assert unlearned < never_had + 1.5
    assert corrected < had_right + 1.5


def test_shorter_half_lives_follow_numbers_that_drift():
    lessons = swapping(8000, period=400)
    assert (
        prequential(lessons, half_life=(None, 500, 30, 3))[0]
        < 10
        < 30
        < prequential(lessons, half_life=None)[0]
    )


def test_text_fades_only_at_the_longest_half_life():
    def count_after_100_labels(half_life):
        model = trained(
            [("prize", "spam")] + [("lunch", "ham")] * 100, MessageClassifier(half_life=half_life)
        )
        return counts_of(model)["prize", "spam"] / model._kernel.scale

    assert count_after_100_labels((None, 500)) == 2
    assert count_after_100_labels(100) == count_after_100_labels([3, 100]) == pytest.approx(1)


def test_half_lives_may_change_and_differ_between_merged_models():
    model = trained(records(300))
    model.set_params(half_life=(None, 30, 3))
    model = copy.deepcopy(model).merge(trained(records(300, seed=1), MessageClassifier(half_life=None)))
    assert error_on(trained(records(100, seed=2), model), records(500, seed=3)) < 4


def test_the_blend_learns_under_a_short_half_life_and_small_weights():
    noise = texts(1500, purity=0)
    for model in (
        trained(noise, MessageClassifier(half_life=20)),
        MessageClassifier().fit(*zip(*noise, strict=True), 0.03),
    ):
        assert model.predict_proba([x for x, _ in texts(200, seed=1, purity=0)]).max(axis=1).mean() < 0.62


def test_taking_back_an_old_lesson_takes_only_what_is_left_of_it():
    lessons = swapping(900, period=300)
    model = trained([({"x": 40.0}, 0), *lessons], MessageClassifier(half_life=(None, 100)))
    model.take_back({"x": 40.0}, 0, age=len(lessons))
    never_had = trained(lessons, MessageClassifier(half_life=(None, 100)))._export()
    for name in ("numbers.memory0.mean", "numbers.memory1.mean", "numbers.memory1.variance"):
        assert np.sort(model._export()[name]) == pytest.approx(np.sort(never_had[name]))


def one_sided_model():
    return trained(texts(330, purity=0.6, spam=10, ham=1))


def test_observing_moves_the_prior_to_the_traffic():
    traffic = texts(4000, seed=1, purity=0.6, ham=9, spam=1)
    model = one_sided_model()
    before, after = protocols.observing(model, traffic[:2000], traffic[2000:])
    assert after < before / 2
    assert model.predict_proba_one("")["ham"] > 0.6
    assert counts_of(model) == counts_of(one_sided_model())


def test_observing_goes_on_the_same_after_saving_and_through_classify_one():
    model = one_sided_model()
    traffic = [x for x, _ in texts(200, seed=1, ham=9, spam=1)]
    for x in traffic[:100]:
        model.observe_one(x)
    restored = from_bytes(model.to_bytes())
    for x in traffic[100:]:
        assert restored.classify_one(x, observe=True) == model.predict_proba_one(x)
        model.observe_one(x)
    assert restored.to_bytes() == model.to_bytes()


def test_a_class_absent_from_the_traffic_can_still_be_predicted():
    model = trained(texts(1000))
    for _ in range(20_000):
        model.observe_one("see you at home for dinner tomorrow mum")
    assert model.predict_one("urgent winner claim your cash prize") == "spam"


def test_a_shift_fades_once_only_labels_arrive():
    model = one_sided_model()
    for x, _ in texts(1000, seed=1, ham=1):
        model.observe_one(x)
    later = texts(4000, seed=2)
    assert trained(later, model).predict_proba_one("") == trained(later, one_sided_model()).predict_proba_one(
        ""
    )


def test_observing_waits_for_two_classes_and_for_a_message_with_features():
    for model, message in [
        (MessageClassifier(), "hi"),
        (trained([("hi", "ham")]), "hi"),
        (one_sided_model(), {}),
    ]:
        before = model.to_bytes()
        model.observe_one(message)
        assert model.to_bytes() == before


def test_renaming_a_class_keeps_its_bias_and_its_share_of_the_traffic():
    model = one_sided_model()
    for x, _ in texts(300, seed=1, ham=1):
        model.observe_one(x)
    before = model.predict_proba_one("free lunch")
    model.rename_class("ham", "wanted")
    assert model.predict_proba_one("free lunch") == {"spam": before["spam"], "wanted": before["ham"]}
