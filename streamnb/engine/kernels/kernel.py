# cython: binding=False
"""What every model does with one message. A subclass says how to count and how to score.

Invariants:
- An update first checks and reserves, which may raise but changes nothing that a user can see. Then it
  writes, which allocates nothing and runs no Python code, so neither a signal nor a lack of memory can stop it.
- What cannot be written so, such as tables with fewer rows, is built aside and taken up by assignment.
- Weights and counts are stored times `scale`. Forgetting raises the scale, and so touches no table.
- `version` rises with each change, and dates all that is worked out from the tables.
- Callers hold the lock of its `SharedKernel`.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.features.last_message import LastMessage
from cython.cimports.streamnb.engine.features.vocabulary import Vocabulary
from cython.cimports.streamnb.engine.kernels.walker import Walker
from cython.cimports.streamnb.engine.softmax import normalise
from cython.cimports.streamnb.engine.tables.classes import Classes
from cython.cimports.streamnb.engine.tables.counts import less

from streamnb.engine.arrays import Array, State, array_of, grown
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
        self.classes = Classes()
        self.settings: dict[str, Any] = {}
        self.configured = self.eviction_due = False
        self.scale = self.growth = 1.0
        self.labels_learned, self.version = 0, 1
        self.approximate = False  # whether forgetting or eviction has made exact unlearning impossible
        self.column_names: int | list[Any] | None = None  # the width of its arrays, or its frames' names
        self.columns: Any = None  # of the last matrix, kept for the next with the same names
        self.last_message = LastMessage()
        self.scores, self.probabilities = np.zeros(2), np.zeros(2)

    # What a subclass provides.

    def configure(self) -> None:
        """Checks `settings`, and takes them up."""
        self.growth = settings.growth(self.settings["half_life"])
        self.max_features = settings.feature_limit(self.settings["max_features"])

    def reserve_classes(self, classes: cython.int) -> cython.int:
        """Makes room for this many, in the tables and in all that scoring needs."""
        if classes > self.scores.shape[0]:
            self.scores, self.probabilities = grown(self.scores, classes), grown(self.probabilities, classes)
        return 0

    def widen(self) -> cython.int:
        """Tells the tables how many classes there now are."""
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

    def reserve_rows(self, bag: Bag) -> cython.int:
        """Makes room for `admit`."""
        raise NotImplementedError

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

    def reserve_count(self, code: cython.int, classes: cython.int) -> cython.int:
        """Makes room for `count`, by when there will be this many classes."""
        return self.reserve_rows(self.bag)

    def count(self, code: cython.int, amount: float) -> cython.int:
        raise NotImplementedError

    def reserve_discount(
        self, code: cython.int, amount: float, age: float, strict: cython.bint
    ) -> cython.int:
        """Makes room for `discount`. If `strict`, it refuses what cannot be undone exactly."""
        raise NotImplementedError

    def discount(self, code: cython.int, amount: float, age: float) -> cython.int:
        """Undoes the `count` of `age` labels ago."""
        raise NotImplementedError

    def rescale(self, factor: float) -> cython.int:
        self.scale *= factor
        return self.classes.rescale(factor)

    def row_totals(self) -> Array:
        """How common each feature is."""
        raise NotImplementedError

    def keep(self, rows: Array) -> None:
        """Drops the other features. A subclass builds its new tables, calls this, and then takes them up."""
        self.vocabulary: Vocabulary = self.vocabulary.only(rows)
        self.changed()

    def is_over_limit(self) -> cython.bint:
        return 0 < self.max_features < self.vocabulary.size

    def evict(self) -> None:
        """Brings each vocabulary within its limit. If that is cut short, calling it again does the rest."""
        if 0 < self.max_features < self.vocabulary.size:
            self.keep(self.vocabulary.commonest_rows(self.row_totals(), self.max_features))
            self.approximate = True

    def compact(self) -> cython.int:
        """Frees the rows that unlearning has emptied, once they are many. No answer depends on it."""
        if self.vocabulary.is_mostly_removed():
            self.keep(self.vocabulary.live_rows())
        return 0

    def distinctiveness(self, code: int) -> Array:
        """How far each feature sets this class apart; NaN for one that is not to be listed."""
        raise NotImplementedError

    def export_tables(self, rows: Array) -> State:
        """The state of these rows, which are all the live ones."""
        raise NotImplementedError

    def absorb_tables(self, state: State, rows: Array, codes: Array, factor: float) -> None:
        """Adds a state's tables, times `factor`. Its features go to `rows`, its classes to `codes` (or -1)."""
        raise NotImplementedError

    # Shared steps.

    def add_field(self, path: Any, role: Any) -> cython.int:
        Walker.add_field(self, path, role)
        self.columns = None  # a field's role decides how its column is read
        return self.changed()

    def use_main_texts(self) -> None:
        Walker.use_main_texts(self)
        self.changed()

    def take_settings(self, settings: dict[str, Any]) -> cython.int:
        """They are checked, and apply, at the next `prepare`."""
        self.settings, self.configured = settings, False
        return 0

    def prepare(self) -> cython.int:
        if self.eviction_due:
            self.finish_eviction()
        if not self.configured:
            self.configure()
            self.changed()
            self.configured = True
        return 0

    def changed(self) -> cython.int:
        self.version += 1
        self.last_message.forget()
        return 0

    def empty_bag(self) -> cython.int:
        self.last_message.forget()
        return self.bag.clear()

    def read(self, x: Any, learning: cython.bint) -> cython.int:
        """Encodes the message, unless the bag still holds it from predicting it."""
        self.prepare()
        if not self.last_message.matches(x):
            self.encode(x, learning)
            if self.reusable:
                self.last_message.note(x)
        return 0

    def classes_with(self, new_labels: list[Any], declared: list[Any]) -> Classes:
        """The classes that an update will leave, for `take_classes`. Room is made for them."""
        classes = self.classes.extended(new_labels, declared)
        if new_labels:
            self.changed()  # reserving may replace the buffers that hold scores
            self.reserve_classes(classes.size)
        return classes

    def take_classes(self, classes: Classes) -> cython.int:
        if classes is not self.classes:
            self.classes = classes
            self.widen()
            self.changed()
        return 0

    def add_classes(self, new_labels: list[Any]) -> None:
        self.take_classes(self.classes_with(new_labels, []))

    def learn_label(self, label: Any, weight: float) -> cython.int:
        code = self.classes.find(label)
        if code >= 0:
            return self.learn(self.classes, code, weight)
        return self.learn(
            self.classes_with([self.classes.check_new(label, [])], []), self.classes.size, weight
        )

    def learn(self, classes: Classes, code: cython.int, weight: float) -> cython.int:
        """Learns the bag. `classes` are the kernel's own, or those of `classes_with` if the class is new."""
        if weight == 0:
            classes.declared.add(classes.labels[code])
            return self.take_classes(classes)
        self.reserve_count(code, classes.size)
        self.take_classes(classes)
        self.write_lesson(code, weight)
        self.eviction_due = self.is_over_limit()
        return self.finish_eviction()

    def write_lesson(self, code: cython.int, weight: float) -> cython.int:
        if self.growth != 1:
            self.approximate = True
            self.scale *= self.growth
            if self.scale > LARGEST_SCALE:
                self.rescale(1 / LARGEST_SCALE)
        self.count(code, weight * self.scale)
        self.classes.set_weight(code, self.classes.weights[code] + weight * self.scale)
        self.labels_learned += 1
        return self.changed()

    def finish_eviction(self) -> cython.int:
        """Eviction must follow its lesson, and allocates. So if it is cut short it stays due, and every call
        on the model starts with it."""
        if self.eviction_due:
            self.eviction_due = False  # or a signal handler that saves the model would start it again
            try:
                self.evict()
            finally:
                self.eviction_due = self.is_over_limit()
        return 0

    def drop_unused(self) -> None:
        """After a class is dropped, the features that only it had go too."""
        for row in np.flatnonzero(self.row_totals() == 0):
            self.vocabulary.remove(row)
        self.keep(self.vocabulary.live_rows())

    def unlearn(
        self, x: Any, label: Any, weight: Any, age: float, strict: cython.bint, may_empty: cython.bint
    ) -> bool:
        """Returns whether the lesson empties its class, which the caller must then drop. Unless `may_empty`,
        such a lesson is left in."""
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
            if self.growth != 1:
                # It is older than was said, and one lesson must not wipe out the class's others.
                amount = self.classes.weights[code] / 2
        self.reserve_discount(code, amount, age, strict)
        left = less(self.classes.weights[code], amount)
        empties: cython.bint = left == 0 and label not in self.classes.declared and self.classes.prior is None
        if may_empty or not empties:
            self.discount(code, amount, age)
            self.classes.set_weight(code, left)
            self.labels_learned = max(self.labels_learned - 1, 0)
            self.changed()
            self.compact()
        return empties

    def ensure_scored(self) -> cython.int:
        if not self.last_message.scored:
            self.score()
            self.last_message.scored = True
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
        self.last_message.forget()  # its scores are overwritten
        scores = array_of(self.scores)[: self.classes.size]
        evidence: dict[Any, Array] = {}
        for index in range(self.bag.size):
            if self.bag.entries[index].row >= 0:
                scores.fill(0)
                self.add_evidence(index, index + 1)
                name = name_of(self.bag.spelling(index))
                evidence[name] = evidence.get(name, 0) + scores
        self.write_baseline()
        return scores.copy(), evidence

    def knows_number(self, name: Any) -> bool:
        self.empty_bag()
        return self.vocabulary.find(self.bag.write_name(name)) >= 0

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
