from typing import Any

import numpy as np

from streamnb.engine.kernels.bernoulli import BernoulliKernel
from streamnb.models.counting import CountModel
from streamnb.models.online import locked
from streamnb.tokenizer import Tokenizer


class BernoulliNB(CountModel[BernoulliKernel]):
    """Naive Bayes for features that are present or absent. An absent feature is evidence too.

    A number is present if it is above `binarize`. None and NaN are neither present nor absent. The other
    parameters are MultinomialNB's.

    >>> model = BernoulliNB().fit([{"link": 1, "greeting": 0}, {"link": 0, "greeting": 1}], ["spam", "ham"])
    >>> round(model.predict_proba_one({"link": 1})["spam"], 2)
    0.8
    >>> round(model.predict_proba_one({"link": 1, "greeting": None})["spam"], 2)
    0.67
    """

    algorithm = "bernoulli"
    _kernel_class = BernoulliKernel
    _settings_that_shape_counts = ("tokenizer", "binarize")

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
        half_life: float | None = None,
        max_features: int | None = None,
        tokenizer: Tokenizer | None = None,
    ) -> None:
        self.alpha, self.force_alpha, self.fit_prior, self.class_prior = (
            alpha,
            force_alpha,
            fit_prior,
            class_prior,
        )
        self.binarize, self.half_life, self.max_features, self.tokenizer = (
            binarize,
            half_life,
            max_features,
            tokenizer,
        )

    @property
    @locked
    def feature_log_prob_(self) -> np.ndarray:
        """The log probability that a feature is present, by class and feature."""
        kernel = self._prepared_kernel()
        return kernel.log_chances(kernel.vocabulary.live_rows()).T[kernel.classes.sorted_codes()]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        return tags
