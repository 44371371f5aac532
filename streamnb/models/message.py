from collections.abc import Sequence
from typing import Any

import numpy as np

from streamnb.engine.message.kernel import MessageKernel
from streamnb.errors import BadMessage
from streamnb.models.base import Model
from streamnb.models.inputs import Table

MOST_SPARSE_CELLS = 10_000_000


class MessageClassifier(Model[MessageKernel]):
    """Naive Bayes for raw texts and JSON-like records, with calibrated probabilities and no set-up.

    Strings are text, numbers are measurements, and booleans and declared fields are categories. Each kind of
    feature gives its own evidence, and a few weights, learned from the same labels, blend them.

    `half_life` is one half-life, in labels, or up to four. Everything fades at the longest; numbers are also
    remembered at each shorter one. Past `max_features`, the rarest features are evicted. `alpha` is added to
    every count.

    >>> model = MessageClassifier()
    >>> model.learn_one({"text": "WIN cash now!", "sender": {"age_days": 1, "known": False}}, "spam")
    >>> model.learn_one({"text": "see you at lunch", "sender": {"age_days": 900, "known": True}}, "ham")
    >>> model.predict_one({"text": "You are a winner: cash!", "sender": None})
    'spam'
    >>> model.predict_one({"sender": {"age_days": 700}})
    'ham'
    """

    algorithm = "message"
    roles = ("text", "number", "category")
    _kernel_class = MessageKernel

    def __init__(
        self,
        alpha: float = 0.05,
        *,
        half_life: float | tuple[float | None, ...] | None = (None, 500),
        max_features: int | None = 1_000_000,
    ) -> None:
        self.alpha, self.half_life, self.max_features = alpha, half_life, max_features

    @property
    def features_(self) -> list[Any]:
        """The words, pairs, categories and bands. Pieces and shapes have no names."""
        return [name for name in super().features_ if name != ""]

    def _column_names(self, kernel: MessageKernel, table: Table) -> Sequence[Any]:
        rows, width = table.values.shape
        if not isinstance(table.values, np.ndarray) and rows * width > MOST_SPARSE_CELLS:
            raise BadMessage(
                f"X is a sparse matrix of over {MOST_SPARSE_CELLS:,} cells, and MessageClassifier would read "
                "each zero as a measurement: give it the raw texts, or give the counts to MultinomialNB"
            )
        return super()._column_names(kernel, table)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags
