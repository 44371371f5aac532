from typing import Any

import numpy as np

from streamnb.engine.kernels.complement import ComplementKernel
from streamnb.limits import MAX_COUNT
from streamnb.models.counting import CountModel
from streamnb.tokenizer import Tokenizer


class ComplementNB(CountModel[ComplementKernel]):
    """Naive Bayes for counts that judges each class by all the others' counts, which suits unequal classes.

    `norm` divides each class's weights by their sum. The scores have no prior, so a `class_prior` is refused.
    The other parameters are MultinomialNB's.

    >>> model = ComplementNB().fit(["win cash", "hi mum", "hi dad"], ["spam", "ham", "ham"])
    >>> model.predict_one("cash")
    'spam'
    """

    algorithm = "complement"
    number_range = 0, MAX_COUNT
    _kernel_class = ComplementKernel

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        norm: bool = False,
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
        self.norm, self.half_life, self.max_features, self.tokenizer = (
            norm,
            half_life,
            max_features,
            tokenizer,
        )

    @property
    def feature_all_(self) -> np.ndarray:
        """Each feature's count over all classes."""
        return self.feature_count_.sum(axis=0)
