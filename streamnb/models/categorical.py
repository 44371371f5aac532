from collections.abc import Sequence
from typing import Any

import numpy as np

from streamnb.engine.batch import batches
from streamnb.engine.batch.columns import Columns
from streamnb.engine.batch.labels import Labels
from streamnb.engine.batch.matrix import Matrix
from streamnb.engine.batch.one_hot import OneHot, place_codes
from streamnb.engine.kernels.categorical import CategoricalKernel
from streamnb.errors import BadSetting
from streamnb.models.counting import CountModel
from streamnb.models.inputs import Table
from streamnb.models.online import locked


class CategoricalNB(CountModel[CategoricalKernel]):
    """Naive Bayes for fields that each hold one of a set of values: strings, numbers or booleans.

    A field's categories are the values that it has had. In a bare array of whole numbers, as in scikit-learn,
    they run from 0 to the column's largest, or to `min_categories`. The other parameters are MultinomialNB's.

    >>> model = CategoricalNB()
    >>> model.learn_one({"country": "FR", "card": "visa"}, "ok")
    >>> model.learn_one({"country": "XX", "card": "visa"}, "fraud")
    >>> model.explain_one({"country": "XX", "card": "visa"}).top(1)[0][0]
    'country=XX'
    """

    algorithm = "categorical"
    roles = ("category",)
    _kernel_class = CategoricalKernel
    _settings_that_shape_counts = ()

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
        half_life: float | None = None,
        max_features: int | None = None,
    ) -> None:
        self.alpha, self.force_alpha, self.fit_prior, self.class_prior = (
            alpha,
            force_alpha,
            fit_prior,
            class_prior,
        )
        self.min_categories, self.half_life, self.max_features = min_categories, half_life, max_features

    def _read_codes(
        self, kernel: CategoricalKernel, table: Table, names: Sequence[Any]
    ) -> tuple[np.ndarray | None, Any]:
        if table.values.dtype.kind not in "iuf":
            return None, None
        pins = not kernel.max_features and (isinstance(names, range) or self.min_categories is not None)
        if kernel.columns is None or (kernel.columns.names, kernel.columns.pins) != (names, pins):
            kernel.columns = OneHot(names, pins)
        return kernel.columns.read(table.dense(), self._least_sizes(len(names)))

    def _as_matrix(
        self, kernel: CategoricalKernel, table: Table, names: Sequence[Any]
    ) -> tuple[Matrix, Columns] | None:
        if table.values.shape[0] * len(names) <= 64:
            return None
        return one_hot_matrix(kernel, *self._read_codes(kernel, table, names))

    def _learn_table(
        self, kernel: CategoricalKernel, table: Table, names: Sequence[Any], lessons: Labels
    ) -> None:
        codes, sizes = self._read_codes(kernel, table, names)
        if (prepared := one_hot_matrix(kernel, codes, sizes)) is not None:
            self._matrices.learn_matrix(kernel, *prepared, lessons)
        elif sizes is not None and kernel.columns.pins:
            batches.learn_messages(
                kernel, table.records(names), lessons, kernel.columns.columns_for(kernel, sizes)
            )
        else:
            batches.learn_messages(kernel, table.records(names), lessons)
            return
        kernel.columns.learned_sizes = sizes

    def _least_sizes(self, width: int) -> np.ndarray | None:
        if self.min_categories is None:
            return None
        sizes = np.asarray(self.min_categories)
        if sizes.dtype.kind not in "iu" or sizes.shape not in ((), (width,)) or sizes.min() < 1:
            raise BadSetting(f"min_categories must be a whole number from 1 up, or {width} of them")
        return sizes

    def _by_field(self, by_feature: np.ndarray) -> list[np.ndarray]:
        return [by_feature[:, list(places.values())] for places in self._layout().values()]

    @locked
    def _layout(self) -> dict[Any, dict[str, int]]:
        kernel = self._prepared_kernel()
        fields, columns = kernel.layout(), kernel.column_names or []
        order = range(columns) if isinstance(columns, int) else columns
        return {name: fields[name] for name in order if name in fields} | fields

    @property
    def categories_(self) -> dict[Any, list[str]]:
        """Each field's categories, in the order of the other attributes."""
        return {field: list(places) for field, places in self._layout().items()}

    @property
    def n_categories_(self) -> np.ndarray:
        return np.array([len(categories) for categories in self.categories_.values()])

    @property
    @locked
    def category_count_(self) -> list[np.ndarray]:
        """For each field, the counts by class and category."""
        return self._by_field(self.feature_count_)

    @property
    @locked
    def feature_log_prob_(self) -> list[np.ndarray]:
        """For each field, the log probabilities by class and category."""
        return self._by_field(super().feature_log_prob_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical, tags.input_tags.positive_only = True, False
        return tags


def one_hot_matrix(
    kernel: CategoricalKernel, codes: np.ndarray | None, sizes: Any
) -> tuple[Matrix, Columns] | None:
    """Codes become a matrix with a column for each category, unless they are too few to repay that."""
    if codes is None or not kernel.columns.is_worthwhile(codes, sizes):
        return None
    return Matrix(place_codes(codes, sizes)), kernel.columns.columns_for(kernel, sizes)
