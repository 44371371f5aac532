# cython: binding=False
"""What every model does with one message. A subclass says how to count and how to score.

Invariants:
- A message and its label are checked in full before any table changes.
- Weights and counts are stored times `scale`. Forgetting raises the scale, and so touches no table.
- The `_one` methods take the lock. Callers of any other method hold it.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.features.last_message import LastMessage
from cython.cimports.streamnb.engine.features.vocabulary import Vocabulary
from cython.cimports.streamnb.engine.kernels.walker import Walker
from cython.cimports.streamnb.engine.lock import Lock
from cython.cimports.streamnb.engine.softmax import normalise
from cython.cimports.streamnb.engine.tables.classes import Classes
from cython.cimports.streamnb.engine.tables.counts import less

from streamnb.engine.arrays import Array, State, grown
from streamnb.engine.features.names import name_of, quoted
from streamnb.engine.kernels import settings
from streamnb.errors import BadMessage
from streamnb.limits import MAX_COUNT

LARGEST_WEIGHT = cython.declare(cython.double, MAX_COUNT)
LARGEST_SCALE = cython.declare(cython.double, 2.0**400)


def checked_weight(weight: Any) -> float:
    try:
        number: float = weight
    except (TypeError, OverflowError):
        number = -1
    if not 0 <= number <= LARGEST_WEIGHT:
        raise BadMessage(f"a weight must be a number from 0 to {MAX_COUNT:g}, not {quoted(weight)}")
    return number


class Kernel(Walker):
    def __init__(self) -> None:
        Walker.__init__(self)
        self.lock = Lock()
        self.settings: dict[str, Any] = {}
        self.scale = self.growth = 1.0
        self.labels_learned = self.version = self.numbering = 0
        self.approximate = False  # whether forgetting or eviction has made exact unlearning impossible
        self.column_names: int | list[Any] | None = None  # the width of its arrays, or its frames' names
        self.columns: Any = None  # of the last matrix
        self.row_columns: Any = None  # the same, if that was one bare row to predict
        self.last_message = LastMessage()
        self.scores = np.zeros(2)
        self.probabilities = np.zeros(2)
        self.clear()

    # What a subclass provides.

    def configure(self) -> None:
        """Checks `settings`, and takes them up."""
        self.growth = settings.growth(self.settings["half_life"])
        self.max_features = settings.feature_limit(self.settings["max_features"])

    def clear(self) -> None:
        """Makes empty tables."""
        self.classes = Classes()
        self.vocabulary = Vocabulary()
        self.configured = False
        self.numbering += 1
        self.changed()

    def widen(self) -> None:
        """Makes room in the tables for a new class."""
        raise NotImplementedError

    def encode(self, x: Any, learning: cython.bint) -> cython.int:
        self.walk(x, learning)
        return self.finish_encoding()

    def finish_encoding(self) -> cython.int:
        return self.vocabulary.look_up(self.bag)

    def take_column(self, columns: Bag, index: cython.int, value: float) -> cython.int:
        """Takes a checked value of an array's row."""
        if value == value:
            self.bag.add_copy(columns, index, value)
        return 0

    def admit(self, bag: Bag) -> cython.int:
        """Gives rows to the bag's new features."""
        raise NotImplementedError

    def write_baseline(self) -> cython.int:
        """Sets `scores` to those of a message with no features."""
        return self.classes.write_log_prior(self.scores)

    def add_evidence(self, first: cython.int, last: cython.int) -> cython.int:
        """Adds to `scores` what these entries of the bag say."""
        raise NotImplementedError

    def score(self) -> cython.int:
        self.write_baseline()
        return self.add_evidence(0, self.bag.size)

    def observe(self) -> cython.int:
        """Learns what it can from the bag without a label."""
        return 0

    def count(self, code: cython.int, amount: float) -> cython.int:
        raise NotImplementedError

    def discount(self, code: cython.int, amount: float, strict: cython.bint) -> cython.int:
        """Undoes `count`. If `strict`, it first refuses what it cannot undo exactly."""
        raise NotImplementedError

    def rescale(self, factor: float) -> None:
        self.scale *= factor
        self.classes.set_weights(self.classes.stored_weights() * factor)

    def row_totals(self) -> Array:
        """How common each feature is."""
        raise NotImplementedError

    def keep(self, rows: Array) -> None:
        self.vocabulary.keep(rows)
        self.numbering += 1
        self.changed()

    def distinctiveness(self, code: int) -> Array:
        """How far each feature sets this class apart; NaN for one that is not to be listed."""
        raise NotImplementedError

    def export_tables(self) -> State:
        raise NotImplementedError

    def absorb_tables(self, state: State, rows: Array, codes: Array, factor: float) -> None:
        """Adds a state's tables, times `factor`. Its features go to `rows`, its classes to `codes` (or -1)."""
        raise NotImplementedError

    # Shared steps.

    def change_setting(self, name: str, value: Any) -> None:
        with self.lock:
            self.settings[name] = value
            self.configured = False

    def prepare(self) -> cython.int:
        if not self.configured:
            self.configure()
            self.changed()
            self.configured = True
        return 0

    def changed(self) -> cython.int:
        """Marks all that was worked out from the tables or the bag as stale."""
        self.version += 1
        return self.drop_message()

    def drop_message(self) -> cython.int:
        """Says that `bag` and `scores` no longer stand for the message last read."""
        self.scored, self.last_message.size = False, -1
        return 0

    def read(self, x: Any, learning: cython.bint) -> cython.int:
        """Encodes the message, unless the bag still holds it from predicting it."""
        self.prepare()
        if not self.last_message.matches(x):
            self.drop_message()
            self.encode(x, learning)
            if self.reusable:
                self.last_message.note(x)
        return 0

    def add_class(self, label: Any) -> cython.int:
        code = self.classes.admit(label)
        if code >= self.scores.shape[0]:
            self.scores = grown(self.scores, code + 1)
            self.probabilities = grown(self.probabilities, code + 1)
        self.widen()
        self.changed()
        return code

    def learn_label(self, label: Any, weight: float) -> cython.int:
        code = self.classes.find(label)
        return self.learn(code if code >= 0 else self.add_class(self.classes.check_new(label, [])), weight)

    def learn(self, code: cython.int, weight: float) -> cython.int:
        if weight == 0:
            self.classes.declared.add(self.classes.labels[code])
            return 0
        if self.growth != 1:
            self.approximate = True
            self.scale *= self.growth
            if self.scale > LARGEST_SCALE:
                self.rescale(1 / LARGEST_SCALE)
        self.count(code, weight * self.scale)
        self.classes.set_weight(code, self.classes.weights[code] + weight * self.scale)
        self.labels_learned += 1
        if 0 < self.max_features < self.vocabulary.size:
            self.enforce_limit()
        return self.changed()

    def enforce_limit(self) -> None:
        if 0 < self.max_features < self.vocabulary.size:
            self.approximate = True
            self.keep(self.vocabulary.commonest_rows(self.row_totals(), self.max_features))

    def drop_unused(self) -> None:
        """After a class is dropped, the features that only it had go too."""
        for row in np.flatnonzero(self.row_totals() == 0):
            self.vocabulary.remove(row)
        self.keep(self.vocabulary.live_rows())

    def unlearn(self, x: Any, label: Any, weight: Any, age: float, strict: cython.bint) -> bool:
        """Returns whether that emptied the class, which its caller then drops."""
        self.read(x, True)
        amount = checked_weight(weight) * self.scale * self.growth**-age
        code: cython.int = self.classes.code_of(label) if strict else self.classes.find(label)
        if code < 0 or amount == 0:
            return False
        if less(amount, self.classes.weights[code]) > 0:
            if strict and not self.approximate:
                raise BadMessage(f"cannot unlearn more than the class {quoted(label)} has learned")
            if self.classes.weights[code] == 0:
                return False
            if (
                self.growth != 1
            ):  # it is older than was said, and one lesson must not wipe out the class's others
                amount = self.classes.weights[code] / 2
        self.discount(code, amount, strict)
        self.classes.set_weight(code, less(self.classes.weights[code], amount))
        self.labels_learned = max(self.labels_learned - 1, 0)
        self.changed()
        if self.vocabulary.rows > 2 * self.vocabulary.size + 1000:
            self.keep(self.vocabulary.live_rows())
        expected = label in self.classes.declared or self.classes.prior is not None
        return self.classes.weights[code] == 0 and not expected

    def ensure_scored(self) -> cython.int:
        if not self.scored:
            self.score()
            self.scored = True
        return 0

    def write_probabilities(self) -> cython.int:
        """Sets `probabilities`, in the order of the sorted labels."""
        self.ensure_scored()
        for rank in range(self.classes.size):
            self.probabilities[rank] = self.scores[self.classes.order[rank]]
        return normalise(self.probabilities, 0, self.classes.size)

    def likeliest(self) -> cython.int:
        """Of equals, the first in sorted order."""
        self.ensure_scored()
        highest = self.scores[0]
        for code in range(1, self.classes.size):
            highest = max(highest, self.scores[code])
        rank: cython.int = 0
        while self.scores[self.classes.order[rank]] < highest:
            rank += 1
        return self.classes.order[rank]

    def explain(self, x: Any) -> tuple[Array, dict[Any, Array]]:
        """The baseline, and what each known feature adds to it, by class code."""
        self.read(x, False)
        self.scored = False
        scores = np.asarray(self.scores)[: self.classes.size]
        evidence: dict[Any, Array] = {}
        for index in range(self.bag.size):
            if self.bag.entries[index].row >= 0:
                scores.fill(0)
                self.add_evidence(index, index + 1)
                name = name_of(self.bag.spelling(index))
                evidence[name] = evidence.get(name, 0) + scores
        self.write_baseline()
        return scores.copy(), evidence

    def top_features(self, code: int, count: int) -> list[tuple[Any, float]]:
        values = self.distinctiveness(code)
        rows = np.flatnonzero(~np.isnan(values))
        rows = rows[np.argsort(-self.strength(values[rows]), kind="stable")[: max(count, 0)]]
        return list(zip(self.vocabulary.names(rows), values[rows].tolist(), strict=True))

    def strength(self, distinctiveness: Array) -> Array:
        return distinctiveness

    @property
    def n_features(self) -> int:
        return self.vocabulary.size

    # One message.

    def learn_one(self, x: Any, label: Any, weight: Any) -> None:
        brief = self.lock.acquire()
        try:
            self.read(x, True)
            self.learn_label(label, checked_weight(weight))
        finally:
            self.lock.release(brief)

    def predict_one(self, x: Any) -> Any:
        brief = self.lock.acquire()
        try:
            self.read(x, False)
            return self.classes.labels[self.likeliest()] if self.classes.total > 0 else None
        finally:
            self.lock.release(brief)

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        brief = self.lock.acquire()
        try:
            self.read(x, False)
            if self.classes.total == 0:
                return {}
            self.write_probabilities()
            labels = self.classes.labels
            return {labels[self.classes.order[rank]]: self.probabilities[rank] for rank in range(len(labels))}
        finally:
            self.lock.release(brief)

    def classify_one(
        self, x: Any, label: Any, top: cython.Py_ssize_t, observe: cython.bint
    ) -> dict[Any, float]:
        brief = self.lock.acquire()
        try:
            self.read(x, label is not None)
            likeliest: dict[Any, float] = {}
            if self.classes.total > 0:
                self.write_probabilities()
                for _ in range(min(top, self.classes.size)):
                    best: cython.int = 0
                    for rank in range(1, self.classes.size):
                        if self.probabilities[rank] > self.probabilities[best]:
                            best = rank
                    likeliest[self.classes.labels[self.classes.order[best]]] = self.probabilities[best]
                    self.probabilities[best] = -1
            if label is not None:
                self.learn_label(label, 1.0)
            elif observe:
                self.observe()
            return likeliest
        finally:
            self.lock.release(brief)
