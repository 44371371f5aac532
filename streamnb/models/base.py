"""What every model does with batches, by scikit-learn's conventions. scikit-learn itself is never imported first."""

import contextlib
import copy
import functools
import sys
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from streamnb.engine.batch import batches
from streamnb.engine.batch.labels import Labels
from streamnb.engine.batch.scorer import score_row
from streamnb.engine.features.names import NOT_A_STRING
from streamnb.engine.kernels import state
from streamnb.engine.softmax import LOG_PROBABILITIES, PROBABILITIES, SCORES
from streamnb.errors import BadMessage, NotFitted
from streamnb.models.inputs import Table, as_batch, as_labels, as_weights, size_of
from streamnb.models.online import OnlineModel


@functools.cache
def not_fitted_like(theirs: type) -> type[NotFitted]:
    return type("NotFitted", (NotFitted, theirs), {"__reduce__": lambda self: (NotFitted, self.args)})


class Model(OnlineModel):
    """A subclass names its kernel, and may give tables of numbers a faster way than one record at a time."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learns a batch: an array, sparse matrix, data frame, or list of dicts or texts. All of it, or none.

        `classes` is never needed. It declares labels that have yet to appear, and others may still follow.
        """
        with self._kernel.lock:
            self._learn(self._kernel, as_batch(X), y, sample_weight, [] if classes is None else list(classes))
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forgets everything, and learns this batch."""
        batch = as_batch(X)
        if size_of(batch) == 0:
            raise BadMessage("X has 0 sample(s), while a minimum of 1 is required")
        kernel: Any = type(self)._kernel_class()
        kernel.settings.update(self._kernel.settings)
        kernel.copy_fields(self._kernel.fields, self._kernel.bare_field)
        self._learn(kernel, batch, y, sample_weight, [])
        if kernel.classes.total == 0:
            raise BadMessage("sample_weight must contain at least one non-zero number: all weights are zero")
        if isinstance(prior := kernel.classes.prior, list) and len(prior) != kernel.classes.size:
            raise BadMessage(
                f"Number of priors must match number of classes: {len(prior)}, {kernel.classes.size}"
            )
        with self._kernel.lock:
            kernel.lock, self._kernel = self._kernel.lock, kernel
        return self

    def predict(self, X: Any) -> np.ndarray:
        with self._kernel.lock:
            best = self._predict(X, SCORES).argmax(axis=1)
            return self._kernel.classes.sorted_array()[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row for each message, and a column for each of `classes_`."""
        return self._predict(X, PROBABILITIES)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return self._predict(X, LOG_PROBABILITIES)

    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """The scores, before they are normalised."""
        return self._predict(X, SCORES)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy."""
        predicted = self.predict(X).astype(object)
        labels = np.array(as_labels(y, len(predicted)), object)
        return float(np.average(predicted == labels, weights=as_weights(sample_weight, len(labels))))

    def _learn(
        self, kernel: Any, batch: list[Any] | Table, y: Any, sample_weight: Any, declared: list[Any]
    ) -> None:
        kernel.prepare()
        rows = size_of(batch)
        lessons = Labels(kernel, as_labels(y, rows), as_weights(sample_weight, rows), declared)
        lessons.refuse_continuous()
        if isinstance(batch, list):
            batches.learn_messages(kernel, batch, lessons)
            return
        names = self._column_names(kernel, batch)
        self._learn_table(kernel, batch, names, lessons)
        learned: Any = len(names) if isinstance(names, range) else names
        if learned != kernel.column_names:
            kernel.column_names = state.joined_columns(kernel.column_names, learned)
            kernel.row_columns = None

    def _predict(self, X: Any, output: int) -> np.ndarray:
        if (ready := score_row(self._kernel, X, output)) is not None:
            return ready
        with self._kernel.lock:
            kernel = self._fitted_kernel()
            kernel.prepare()
            batch = as_batch(X)
            results = np.empty(size_of(batch) * kernel.classes.size)
            if isinstance(batch, list):
                known = batches.score_messages(kernel, batch, results, output)
                if (
                    not known
                    and kernel.column_names
                    and batch
                    and all(isinstance(x, str) and x for x in batch)
                ):
                    raise BadMessage(
                        "this model learned a table and knows none of these words: pass the same kind of X"
                    )
            elif (
                batch.names is None
                and kernel.column_names is None
                and not kernel.vocabulary.has_prefix(NOT_A_STRING)
            ):
                raise BadMessage(
                    "this model learned named features, so X must be a data frame, dicts or texts"
                )
            else:
                self._score_table(kernel, batch, self._column_names(kernel, batch), results, output)
            return results.reshape(-1, kernel.classes.size)

    def _column_names(self, kernel: Any, table: Table) -> Sequence[Any]:
        """A frame's columns are matched by name. Where either side has no names, they go by position."""
        learned, width = kernel.column_names, table.values.shape[1]
        if table.names is not None and not isinstance(learned, int):
            return table.names
        expected = width if learned is None else learned if isinstance(learned, int) else len(learned)
        if width != expected:
            raise BadMessage(
                f"X has {width} features, but {type(self).__name__} is expecting {expected} features as input"
            )
        return learned if isinstance(learned, list) else range(width)

    def _learn_table(self, kernel: Any, table: Table, names: Sequence[Any], lessons: Labels) -> None:
        self._learn_records(kernel, table, names, lessons)

    def _learn_records(self, kernel: Any, table: Table, names: Sequence[Any], lessons: Labels) -> None:
        batches.learn_messages(kernel, table.records(names), lessons)

    def _score_table(
        self, kernel: Any, table: Table, names: Sequence[Any], results: np.ndarray, output: int
    ) -> None:
        known = batches.score_messages(kernel, table.records(names), results, output)
        texts = (
            not known
            and table.values.dtype == object
            and any(isinstance(cell, str) for cell in table.values.flat)
        )
        if texts and kernel.column_names is None and not kernel.fields and "text" in self.roles:
            raise BadMessage(
                "this model knows none of the frame's columns: if it learned bare texts, pass one column"
            )

    def _fitted_kernel(self) -> Any:
        if self._kernel.classes.total == 0:
            theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
            error = NotFitted if theirs is None else not_fitted_like(theirs)
            raise error(f"This {type(self).__name__} is not fitted yet: it has learned no label")
        return self._kernel

    @property
    def classes_(self) -> np.ndarray:
        if not self._kernel.classes.size:
            self._fitted_kernel()
        with self._kernel.lock:
            return self._kernel.classes.sorted_array().copy()

    @property
    def class_count_(self) -> np.ndarray:
        """The weight that each class has learned, less what has been forgotten."""
        with self._fitted() as kernel:
            return kernel.classes.stored_weights()[kernel.classes.sorted_codes()] / kernel.scale

    @property
    def n_features_in_(self) -> int:
        """The number of columns, or, for a model that learned no table, of features."""
        learned = self._fitted_kernel().column_names
        return self.n_features if learned is None else learned if isinstance(learned, int) else len(learned)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns of the data frames that it has learned."""
        names = self._fitted_kernel().column_names
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise AttributeError(
                "feature_names_in_ exists only after learning a data frame with named columns"
            )
        return np.array(names, object)

    @property
    def features_(self) -> list[Any]:
        """The name of each feature, in the order of the attributes that have a column for each."""
        with self._fitted() as kernel:
            return kernel.vocabulary.names(kernel.vocabulary.live_rows())

    @contextlib.contextmanager
    def _fitted(self) -> Iterator[Any]:
        with self._kernel.lock:
            kernel = self._fitted_kernel()
            kernel.prepare()
            yield kernel

    def __sklearn_clone__(self) -> Self:
        """The same parameters and declared fields, and nothing learned."""
        clone = type(self)(**copy.deepcopy(self.get_params()))
        clone._kernel.copy_fields(self._kernel.fields, self._kernel.bare_field)
        return clone

    def __sklearn_is_fitted__(self) -> bool:
        return self._kernel.classes.total > 0

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(sparse=True, allow_nan=True, dict=True)
        return Tags(
            "classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), input_tags=inputs
        )
