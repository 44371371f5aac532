from typing import Any

from streamnb.engine.message import MessageKernel
from streamnb.models.base import Model


class MessageClassifier(Model):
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags
