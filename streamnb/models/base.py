"""What every model does with batches, by scikit-learn's conventions. scikit-learn itself is never imported first."""

import copy
import functools
import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from streamnb.engine.batch import batches
from streamnb.engine.batch.labels import Labels
from streamnb.engine.batch.scorer import score_row
from streamnb.engine.features.names import NOT_A_STRING
from streamnb.engine.kernels import state
from streamnb.engine.kernels.kernel import Kernel
from streamnb.engine.softmax import LOG_PROBABILITIES, PROBABILITIES, SCORES
from streamnb.errors import BadMessage, NotFitted
from streamnb.models.inputs import Table, as_batch, as_labels, as_weights, size_of
from streamnb.models.online import OnlineModel, locked


@functools.cache
def not_fitted_like(theirs: type) -> type[NotFitted]:
    return type("NotFitted", (NotFitted, theirs), {"__reduce__": lambda self: (NotFitted, self.args)})


class Model[K: Kernel = Any](OnlineModel[K]):
    """A subclass names its kernel, and may give tables of numbers a faster way than one record at a time."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learns a batch: an array, sparse matrix, data frame, or list of dicts or texts.

        A batch that is refused changes nothing. One that is interrupted stops between two rows.
        `classes` is never needed. It declares labels that have yet to appear, and others may still follow.
        """
        self._shared.run(self._learn, as_batch(X), y, sample_weight, [] if classes is None else list(classes))
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forgets everything, and learns this batch."""
        batch = as_batch(X)
        if size_of(batch) == 0:
            raise BadMessage("X has 0 sample(s), while a minimum of 1 is required")
        kernel = state.blank_like(self._kernel)
        kernel.copy_fields(self._kernel.fields, self._kernel.bare_field)
        self._learn(kernel, batch, y, sample_weight, [])
        if kernel.classes.total == 0:
            raise BadMessage("sample_weight must contain at least one non-zero number: all weights are zero")
        if isinstance(prior := kernel.classes.prior, list) and len(prior) != kernel.classes.size:
            raise BadMessage(
                f"Number of priors must match number of classes: {len(prior)}, {kernel.classes.size}"
            )
        self._shared.replace(kernel, self, {})
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._shared.run(self._likeliest, X)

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
        self, kernel: K, batch: list[Any] | Table, y: Any, sample_weight: Any, declared: list[Any]
    ) -> None:
        kernel.prepare()
        rows, column_names = size_of(batch), kernel.column_names
        labels, weights = as_labels(y, rows), as_weights(sample_weight, rows)
        if isinstance(batch, list):
            batches.learn_messages(kernel, batch, Labels(kernel, labels, weights, declared, column_names))
            return
        names = self._column_names(kernel, batch)
        learned: Any = len(names) if isinstance(names, range) else names
        if learned != column_names:
            column_names = state.joined_columns(column_names, learned)
        self._learn_table(kernel, batch, names, Labels(kernel, labels, weights, declared, column_names))

    def _likeliest(self, kernel: K, X: Any) -> np.ndarray:
        best = self._predict(X, SCORES).argmax(axis=1)
        return kernel.classes.sorted_array()[best]

    def _predict(self, X: Any, output: int) -> np.ndarray:
        ready = score_row(self._shared, X, output)
        return self._shared.run(self._score_batch, X, output) if ready is None else ready

    def _score_batch(self, kernel: K, X: Any, output: int) -> np.ndarray:
        self._require_fitted(kernel).prepare()
        batch = as_batch(X)
        results = np.empty(size_of(batch) * kernel.classes.size)
        if isinstance(batch, list):
            known = batches.score_messages(kernel, batch, results, output)
            if not known and kernel.column_names and batch and all(isinstance(x, str) and x for x in batch):
                raise BadMessage(
                    "this model learned a table and knows none of these words: pass the same kind of X"
                )
        elif (
            batch.names is None
            and kernel.column_names is None
            and not kernel.vocabulary.has_prefix(NOT_A_STRING)
        ):
            raise BadMessage("this model learned named features, so X must be a data frame, dicts or texts")
        else:
            self._score_table(kernel, batch, self._column_names(kernel, batch), results, output)
        return results.reshape(-1, kernel.classes.size)

    def _column_names(self, kernel: K, table: Table) -> Sequence[Any]:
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

    def _learn_table(self, kernel: K, table: Table, names: Sequence[Any], lessons: Labels) -> None:
        batches.learn_messages(kernel, table.records(names), lessons)

    def _score_table(
        self, kernel: K, table: Table, names: Sequence[Any], results: np.ndarray, output: int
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

    def _require_fitted(self, kernel: K) -> K:
        if kernel.classes.total == 0:
            theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
            error = NotFitted if theirs is None else not_fitted_like(theirs)
            raise error(f"This {type(self).__name__} is not fitted yet: it has learned no label")
        return kernel

    def _prepared_kernel(self) -> K:
        """For a fitted attribute, which holds the lock."""
        kernel = self._require_fitted(self._kernel)
        kernel.prepare()
        return kernel

    @property
    @locked
    def classes_(self) -> np.ndarray:
        if not self._kernel.classes.size:
            self._require_fitted(self._kernel)
        return self._kernel.classes.sorted_array().copy()

    @property
    @locked
    def class_count_(self) -> np.ndarray:
        """The weight that each class has learned, less what has been forgotten."""
        kernel = self._prepared_kernel()
        return kernel.classes.stored_weights()[kernel.classes.sorted_codes()] / kernel.scale

    @property
    def n_features_in_(self) -> int:
        """The number of columns, or, for a model that learned no table, of features."""
        learned = self._require_fitted(self._kernel).column_names
        return self.n_features if learned is None else learned if isinstance(learned, int) else len(learned)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns of the data frames that it has learned."""
        names = self._require_fitted(self._kernel).column_names
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise AttributeError(
                "feature_names_in_ exists only after learning a data frame with named columns"
            )
        return np.array(names, object)

    @property
    @locked
    def features_(self) -> list[Any]:
        """The name of each feature, in the order of the attributes that have a column for each."""
        kernel = self._prepared_kernel()
        return kernel.vocabulary.names(kernel.vocabulary.live_rows())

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
