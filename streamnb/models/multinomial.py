from typing import Any

from streamnb.engine.kernels.multinomial import MultinomialKernel
from streamnb.limits import MAX_COUNT
from streamnb.models.counting import CountModel
from streamnb.tokenizer import Tokenizer


class MultinomialNB(CountModel[MultinomialKernel]):
    """Naive Bayes for counts, such as a text's words.

    `alpha` is added to every count. `class_prior` fixes the classes' probabilities, and `fit_prior=False`
    makes them equal. A count halves over `half_life` labels. Past `max_features`, the rarest features are
    evicted. `tokenizer` splits raw texts.

    >>> model = MultinomialNB()
    >>> model.learn_one("win cash", "spam")
    >>> model.learn_one({"hi": 1, "mum": 1}, "ham")
    >>> model.predict_one("You WIN!")
    'spam'
    >>> model.predict_proba(["win", "mum"]).round(2).tolist()
    [[0.33, 0.67], [0.67, 0.33]]
    """

    algorithm = "multinomial"
    number_range = 0, MAX_COUNT
    _kernel_class = MultinomialKernel

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        force_alpha: bool = True,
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
        self.half_life, self.max_features, self.tokenizer = half_life, max_features, tokenizer
