from typing import Any, ClassVar

import numpy as np

from streamnb.engine.batch import gaussian_batches
from streamnb.engine.kernels.gaussian import GaussianKernel
from streamnb.models.numeric import NumericModel
from streamnb.models.online import locked


class GaussianNB(NumericModel[GaussianKernel]):
    """Naive Bayes for measurements: a running mean and variance for each feature in each class.

    `var_smoothing` times a feature's variance over all classes is added to its variance in each. `priors` fixes
    the classes' probabilities. A lesson's weight halves over `half_life` labels. Past `max_features`, the
    rarest features are evicted.

    >>> model = GaussianNB().partial_fit([[1], [2], [3], [4], [6], [8]], list("aaabbb"))
    >>> model.theta_.tolist()
    [[2.0], [6.0]]
    >>> model.predict_proba([[3.5]]).round(3).tolist()
    [[0.544, 0.456]]
    """

    algorithm = "gaussian"
    roles = ("number",)
    _kernel_class = GaussianKernel
    _matrices: ClassVar[Any] = gaussian_batches

    def __init__(
        self,
        *,
        priors: Any = None,
        var_smoothing: float = 1e-9,
        half_life: float | None = None,
        max_features: int | None = None,
    ) -> None:
        self.priors, self.var_smoothing = priors, var_smoothing
        self.half_life, self.max_features = half_life, max_features

    @locked
    def _moments(self, name: str) -> np.ndarray:
        kernel = self._prepared_kernel()
        return kernel.distributions(kernel.vocabulary.live_rows())[name].T[kernel.classes.sorted_codes()]

    @property
    def theta_(self) -> np.ndarray:
        """The means, by class and feature."""
        return self._moments("mean")

    @property
    def var_(self) -> np.ndarray:
        """The variances with `epsilon_` added, by class and feature."""
        return self._moments("variance")

    @property
    @locked
    def epsilon_(self) -> np.ndarray:
        """What is added to each feature's variances."""
        kernel = self._prepared_kernel()
        return kernel.smoothing * kernel.pooled_variances()[kernel.vocabulary.live_rows()]

    @property
    @locked
    def class_prior_(self) -> np.ndarray:
        kernel = self._prepared_kernel()
        return np.exp(kernel.classes.log_prior()[kernel.classes.sorted_codes()])
