"""What the models that count features share."""

from typing import Any, ClassVar

import numpy as np

from streamnb.engine.batch import count_batches
from streamnb.engine.kernels.counting import CountKernel
from streamnb.models.numeric import NumericModel
from streamnb.models.online import locked


class CountModel[K: CountKernel](NumericModel[K]):
    _matrices: ClassVar[Any] = count_batches
    _settings_that_shape_counts: ClassVar[tuple[str, ...]] = ("tokenizer",)
    roles: ClassVar[tuple[str, ...]] = ("text", "number", "category")

    @property
    @locked
    def class_log_prior_(self) -> np.ndarray:
        kernel = self._prepared_kernel()
        return kernel.classes.log_prior()[kernel.classes.sorted_codes()]

    @property
    @locked
    def feature_count_(self) -> np.ndarray:
        """By class and feature."""
        kernel = self._prepared_kernel()
        rows = kernel.vocabulary.live_rows()
        return (
            np.array([kernel.table.column(code)[rows] for code in kernel.classes.sorted_codes()])
            / kernel.scale
        )

    @property
    @locked
    def feature_log_prob_(self) -> Any:
        """What one occurrence adds to a score, by class and feature."""
        kernel = self._prepared_kernel()
        return kernel.feature_weights(kernel.vocabulary.live_rows()).T[kernel.classes.sorted_codes()]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.positive_only = tags.classifier_tags.poor_score = True
        return tags
