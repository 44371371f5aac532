"""Each kind of update is made to fail at each point where it allocates, or where a signal's handler can run.

The model must then be, byte for byte, one that stopped between two messages, and must go on as that one does.
"""

import itertools
import random
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from streamnb.engine.batch import matrix
from streamnb.models import from_bytes
from tests.models import faults
from tests.models.samples import MODELS, every_model, lessons, taught, trained

type Step = Callable[[Any], object]

ROWS = np.array([[2.0, 2, 2], [0, 1, 2], [1, 0, 0], [2, 1, 0], [0, 0, 1], [1, 2, 1]])
ROWS_WITH_A_GAP = np.where(np.arange(18).reshape(6, 3) == 13, np.nan, ROWS)
LABELS = ["c0", "new", "c1", "c0", "newer", "new"]


class Case(NamedTuple):
    update: Step
    params: dict[str, Any] | None = None
    history: int = 12  # lessons that the model has had
    first: Step = lambda model: None
    warm: bool = True  # whether it has predicted since, which takes up its settings and fills its caches
    block_values: int = 9  # so that a small matrix is learned in several blocks
    stops: tuple[Step, ...] = ()  # updates that go only part of the way, and may be all that is done


def wide(model_class, size=40, stem="w"):
    """A message of new features, which makes every table grow."""
    return (
        {f"{stem}{index}": 1 + index % 3 for index in range(size)}
        | {f"{stem}gap{index}": None for index in range(size // 2)}
        | ({"text": "Some new ｗords"} if model_class.algorithm == "message" else {})
    )


def batch(X, y=LABELS, weights=None, **case):
    """A batch may stop after any row. It takes up its classes and columns first, as a row of weight 0 does."""

    def rows(model, end):
        model.partial_fit(X[:end], y[:end], ["c0", "declared"], None if weights is None else weights[:end])

    def then_opening(model, end):
        if end:
            rows(model, end)
        model.partial_fit(X[:1], ["c0"], ["c0", "declared"], [0])

    ends = range(len(y)) if len(y) < 10 else [0]
    stops = [lambda model, end=end: rows(model, end) for end in ends[1:]]
    stops += [lambda model, end=end: then_opening(model, end) for end in ends]
    return Case(lambda model: rows(model, len(y)), stops=tuple(stops), **case)


@cache
def cases(model_class):
    x, stream = wide(model_class), lessons(model_class, 12, classes=2)
    other = trained(model_class, 8, seed=1)
    numbers, role = {"a": 1, "b": 2}, model_class.roles[-1]
    known = stream[0]
    changes = {"half_life": (50, 5, 2) if model_class.algorithm == "message" else 50, "max_features": 9}
    prior = {"priors" if model_class.algorithm == "gaussian" else "class_prior": [0.3, 0.7]}
    tall = np.resize(ROWS, (7000, 3))

    def learn_x(model):
        model.learn_one(x, "c0")

    def learn_and_unlearn_x(model):
        model.learn_one(x, "c0"), model.unlearn_one(x, "c0")

    huge = wide(model_class, 1200, "h")
    return {
        "first lesson": Case(learn_x, history=0),
        "new features": Case(learn_x),
        "new class": Case(lambda model: model.learn_one(x, "a")),
        "new class of weight 0": Case(lambda model: model.learn_one(x, "a", 0)),
        "blending": Case(lambda model: model.classify_one(known[0], "c1"), history=60),
        "large message": Case(lambda model: model.classify_one(huge, "c1"), history=60),
        "observing": Case(lambda model: model.observe_one(known[0])),
        "eviction": Case(learn_x, {"max_features": 12}),
        "rescaling": Case(lambda model: model.learn_one(x, "c1"), {"half_life": 0.01}),
        "unlearning": Case(lambda model: model.unlearn_one(x, "c0"), first=learn_x),
        "taking back": Case(lambda model: model.take_back(*known, age=11), {"half_life": 20}),
        "compaction": Case(
            lambda model: model.unlearn_one(huge, "c0"), first=lambda model: model.learn_one(huge, "c0")
        ),
        "unlearning a class": Case(
            lambda model: model.unlearn_one(x, "a"), first=lambda model: model.learn_one(x, "a")
        ),
        "list": batch([x for x, _ in stream[:5]] + [x], weights=[1, 0, 2, 1, 1, 1]),
        "matrix": batch(ROWS, weights=[1, 0, 2, 1, 1, 1]),
        "matrix with a gap": batch(ROWS_WITH_A_GAP),
        "matrix that evicts": batch(ROWS, params={"max_features": 8}, history=0),
        "tall matrix": batch(tall, np.resize(LABELS, 7000).tolist(), block_values=9000)
        if model_class.algorithm != "message"
        else None,
        "sparse matrix": batch(
            sparse.csr_array(ROWS), first=lambda model: model.partial_fit(ROWS[:1], ["c1"])
        ),
        "frame": batch(pd.DataFrame(ROWS, columns=list("pqr"))),
        "fit": Case(lambda model: model.fit([numbers, x], ["a", "b"])),
        "merge": Case(lambda model: model.merge(other), {"max_features": 30}),
        "rename": Case(
            lambda model: model.rename_class("c0", "z"),
            {} if model_class.algorithm in ("message", "complement") else prior,
        ),
        "drop": Case(lambda model: model.drop_class("c1")),
        "add_field": Case(lambda model: model.add_field("a", role)),
        "add a text field": Case(lambda model: model.add_field("body", model_class.roles[0])),
        "set_params": Case(lambda model: model.set_params(**changes)),
        "new settings apply": Case(learn_x, first=lambda model: model.set_params(**changes), warm=False),
        "saving": Case(lambda model: model.to_bytes(), first=learn_and_unlearn_x),
        "predicting": Case(lambda model: (model.predict_proba_one(huge), model.explain_one(known[0]))),
        "predicting rows": Case(
            lambda model: [model.predict_proba(rows) for rows in (ROWS[:1], ROWS, ROWS[1:2])],
            first=lambda model: model.partial_fit(ROWS, LABELS),
        ),
        "attributes": Case(lambda model: (model.class_count_, model.features_, model.top_features("c0"))),
    }


class Trial:
    def __init__(self, model_class, name, monkeypatch):
        case = cases(model_class)[name]
        monkeypatch.setattr(matrix, "BLOCK_VALUES", case.block_values)
        params = ({"norm": True} if model_class.algorithm == "complement" else {}) | (case.params or {})
        self.name, self.case = name, case
        self.start = taught(model_class(**params), lessons(model_class, case.history, classes=2)).to_bytes()
        self.later = [(lessons(model_class, 1, seed=2)[0][0], "c1"), ({"a": 1, "w3": 2, "fresh": 1}, "c1")]
        self.futures = {}
        for step in (lambda model: None, *case.stops, case.update):
            model = self.model()
            step(model)
            self.futures[model.to_bytes()] = self.future_of(from_bytes(model.to_bytes()))

    def model(self):
        """A loaded model has no room to spare."""
        model = from_bytes(self.start)
        self.case.first(model)
        if self.case.warm:
            model.predict_one(self.later[0][0])
        return model

    def future_of(self, model):
        answers = [model.predict_proba_one({})] + [model.classify_one(x, y) for x, y in self.later]
        if model.n_features_in_ == ROWS.shape[1]:
            answers.append(model.predict_proba(ROWS[2:3]).round(12).tolist())
        return answers, model.to_bytes()

    def assert_whole(self, model, chance):
        """By turns it saves first, or goes straight on. Another thread does that, so the lock must be free."""
        found, where = [], f"{self.name}, chance {chance}"

        def save_and_go_on():
            found.extend([model.to_bytes() if chance % 2 else None, self.future_of(model)])

        other = threading.Thread(target=save_and_go_on, daemon=True)
        other.start(), other.join(30)
        assert found, f"the lock is still held, or the model is broken, after a fault at {where}"
        saved, future = found
        is_whole = future in self.futures.values() if saved is None else future == self.futures.get(saved)
        assert is_whole, f"half an update is left by a fault at {where}"

    def fail_at(self, chances, fault, patience=1):
        """Goes on until the update has come through that many times in a row. Returns how often it failed."""
        failures = successes = 0
        for chance in chances:
            model = self.model()
            failed = fault(partial(self.case.update, model), chance)
            self.assert_whole(model, chance)
            failures, successes = failures + failed, 0 if failed else successes + 1
            if successes == patience:
                break
        return failures


def names(model_class):
    return [name for name, case in cases(model_class).items() if case is not None]


@every_model
def test_a_fault_at_a_sample_of_points_leaves_the_model_whole(model_class, monkeypatch):
    rng, failures = random.Random(0), 0
    for name in names(model_class):
        trial = Trial(model_class, name, monkeypatch)
        for fault in (faults.ctrl_c, faults.no_memory):
            # Ever longer strides, as the short updates are the common ones.
            chances = itertools.accumulate(rng.randrange(1, 40 << step) for step in itertools.count())
            failures += trial.fail_at(chances, fault)
    assert failures > 100


@pytest.mark.long
@pytest.mark.parametrize(("model_class", "name"), [(each, name) for each in MODELS for name in names(each)])
def test_a_fault_at_any_point_leaves_the_model_whole(model_class, name, monkeypatch):
    trial = Trial(model_class, name, monkeypatch)
    assert trial.fail_at(itertools.count(), faults.ctrl_c) > 0
    assert trial.fail_at(itertools.count(), faults.no_memory, patience=30) > 0  # numpy gets over some


@every_model
@pytest.mark.parametrize("stride", [23, pytest.param(1, marks=pytest.mark.long)])
def test_a_signals_handler_may_save_in_the_middle_of_an_update(model_class, stride, monkeypatch):
    for name in ("new class", "eviction"):
        trial = Trial(model_class, name, monkeypatch)
        finished = list(trial.futures)[-1]
        for chance in itertools.count(0, stride):
            model, saved = trial.model(), []
            update = partial(trial.case.update, model)
            if not faults.with_handler(
                update, chance, lambda model=model, saved=saved: saved.append(model.to_bytes())
            ):
                break
            assert from_bytes(saved[0]).labels_learned - trial.case.history in (0, 1)
            assert model.to_bytes() == finished
        assert chance > 0
