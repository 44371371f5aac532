"""What every model does a message at a time, and to itself as a whole."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Concatenate, Self

import numpy as np

from streamnb import model_file
from streamnb.classifier import Label, Message
from streamnb.engine.features.names import MAIN_TEXT
from streamnb.engine.kernels import state
from streamnb.engine.kernels.kernel import Kernel
from streamnb.engine.kernels.shared import SharedKernel
from streamnb.errors import BadSetting
from streamnb.limits import MAX_NUMBER
from streamnb.model_lock import refuse_if_locked
from streamnb.models.explanation import Explanation
from streamnb.models.parameters import Parameters, defaults_of, to_json
from streamnb.tokenizer import Tokenizer

PLAIN = {"tokenizer": Tokenizer(), "binarize": 0}  # what None stands for


def locked[M: OnlineModel[Any], **P, R](
    method: Callable[Concatenate[M, P], R],
) -> Callable[Concatenate[M, P], R]:
    """Makes a model's method take its turn with other threads' calls."""

    @functools.wraps(method)
    def in_turn(model: M, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return model._shared.run(lambda _: method(model, *args, **kwargs))

    return in_turn


class OnlineModel[K: Kernel](Parameters):
    """All that it has learned is in its compiled kernel.

    Python code can be interrupted anywhere, so no method changes the model in more than one call.
    """

    __slots__ = ("_metadata", "_shared")
    _shared: SharedKernel
    _metadata: dict[str, Any]
    _kernel_class: type[K]
    _settings_that_shape_counts: ClassVar[tuple[str, ...]] = ()
    algorithm: ClassVar[str]
    roles: ClassVar[tuple[str, ...]]
    """The kinds of field that it can use, of "text", "number" and "category"."""
    number_range: ClassVar[tuple[float, float]] = -MAX_NUMBER, MAX_NUMBER
    """The numbers that it can learn."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        model = super().__new__(cls)
        model._shared, model._metadata = SharedKernel(cls._kernel_class()), {}
        return model

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            self._change_settings({name: value})

    def _change_settings(self, changes: dict[str, Any]) -> None:
        self._shared.replace(None, self, changes)

    @property
    def _kernel(self) -> K:
        """It may be replaced at any time, unless the lock is held."""
        return self._shared.kernel

    def learn_one(self, x: Message, y: Label, w: float = 1.0) -> None:
        """Learns that the message `x` has the label `y`, with the weight of `w` messages."""
        self._shared.learn_one(x, y, w)

    def predict_one(self, x: Message) -> Label:
        """The likeliest label, or None before any is learned."""
        return self._shared.predict_one(x)

    def predict_proba_one(self, x: Message) -> dict[Label, float]:
        """Each label's probability, or {} before any is learned."""
        return self._shared.predict_proba_one(x)

    def classify_one(
        self, x: Message, y: Label = None, top: int = 5, observe: bool = False
    ) -> dict[Label, float]:
        """Predicts and then learns, in one call. Returns the `top` likeliest labels' probabilities, highest first.

        With no label it learns nothing, but with `observe` it does as `observe_one`.
        """
        return self._shared.classify_one(x, y, top, observe)

    def observe_one(self, x: Message) -> None:
        """Shows the model a message that has no label. Only MessageClassifier makes use of it."""
        self._shared.classify_one(x, None, 0, True)

    def unlearn_one(self, x: Message, y: Label, w: float = 1.0) -> None:
        """Undoes `learn_one`. A lesson that the counts show was never learned is refused."""
        self._shared.run(self._unlearn, x, y, w, 0, True)

    def take_back(self, x: Message, y: Label, age: int = 0) -> None:
        """Unlearns what is left of a lesson learned `age` labels ago. It stops at zero and is never refused."""
        self._shared.run(self._unlearn, x, y, 1.0, max(age, 0), False)

    def _unlearn(self, kernel: K, x: Message, y: Label, weight: float, age: int, strict: bool) -> None:
        empties_class = kernel.unlearn(x, y, weight, age, strict, False)
        if empties_class:  # the lesson and its class must go together, so both are taken from a copy
            copy = state.copy_of(kernel)
            copy.unlearn(x, y, weight, age, strict, True)
            self._shared.replace(state.relabelled(copy, {y: state.DROPPED}), self, {})

    @locked
    def explain_one(self, x: Message) -> Explanation:
        """The prediction, and what each feature contributed to each label's score."""
        probabilities = self.predict_proba_one(x)
        if not probabilities:
            return Explanation(None, {}, {}, {})
        order = self._kernel.classes.sorted_codes()

        def by_label(scores: np.ndarray) -> dict[Label, float]:
            return dict(zip(probabilities, scores[order].tolist(), strict=True))

        baseline, evidence = self._kernel.explain(x)
        features = {name: by_label(scores) for name, scores in evidence.items()}
        return Explanation(self.predict_one(x), probabilities, by_label(baseline), features)

    @locked
    def top_features(self, label: Label, n: int = 10) -> list[tuple[Any, float]]:
        """The features that most set this class apart from the rest, each with how much."""
        self._kernel.prepare()
        return self._kernel.top_features(self._kernel.classes.code_of(label), n)

    def merge(self, other: Self) -> Self:
        """Adds all that `other` has learned to this model."""
        if getattr(other, "algorithm", None) != self.algorithm:
            raise BadSetting(f"cannot merge a {type(other).__name__} into a {type(self).__name__}")
        for name in self._settings_that_shape_counts:
            ours, theirs = (getattr(model, name) or PLAIN[name] for model in (self, other))
            if ours != theirs:
                raise BadSetting(
                    f"cannot merge models that differ in {name}: their counts mean different things"
                )
        self._absorb(other._export())
        return self

    @locked
    def _absorb(self, learned: dict[str, Any]) -> None:
        self._shared.replace(state.merged(self._kernel, learned), self, {})

    def rename_class(self, old: Label, new: Label) -> None:
        """Renaming onto an existing class merges the two."""
        self.relabel({old: new})

    def drop_class(self, label: Label) -> None:
        """Removes a class, and the features that only it had."""
        self.relabel({label: state.DROPPED})

    @locked
    def relabel(self, renamed: Mapping[Label, Label]) -> None:
        """Renames several classes at once, so they can swap, or all change from numbers to text."""
        self._kernel.prepare()
        for old in renamed:
            self._kernel.classes.code_of(old)
        prior = state.renamed_prior(self._kernel.classes, renamed)
        name = "priors" if "priors" in defaults_of(type(self)) else "class_prior"
        changes = {} if prior is None else {name: prior or None}
        self._shared.replace(state.relabelled(self._kernel, renamed), self, changes)

    @property
    @locked
    def labels(self) -> list[Label]:
        """The classes, sorted."""
        return self._kernel.classes.sorted_labels()

    @property
    def labels_learned(self) -> int:
        return self._shared.kernel.labels_learned

    @property
    @locked
    def n_features(self) -> int:
        return self._kernel.n_features

    @property
    @locked
    def nbytes(self) -> int:
        """The memory that its tables take."""
        return self._kernel.nbytes

    @property
    def metadata(self) -> dict[str, Any]:
        """JSON values of the caller's own, saved with the model."""
        return self._metadata

    @property
    def fields(self) -> dict[str, str]:
        """The role of each record field that the command or the stage has used."""
        return dict(self._shared.kernel.fields)

    @locked
    def add_field(self, path: str, role: str) -> None:
        """Declares a field. The first text field's words are counted as a bare text's are."""
        if role not in (*self.roles, "any") or self._kernel.fields.get(path, role) != role:
            raise BadSetting(f"this {type(self).__name__} cannot take the field {path!r} as {role}")
        self._kernel.add_field(path, role)

    @locked
    def use_main_texts(self) -> bool:
        """Has each record's main text counted as bare text, unless one field already is. Returns whether it now is."""
        if "text" in self.roles:
            self._kernel.use_main_texts()
        return self._kernel.bare_field == MAIN_TEXT

    @locked
    def knows_number(self, path: str) -> bool:
        """Whether it has learned a number in that field."""
        return self._kernel.knows_number(path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces the file atomically. `streamnb.load` reads it."""
        refuse_if_locked(path)
        model_file.replace_atomically(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        """What `save` writes."""
        return model_file.pack(self._contents())

    @locked
    def _contents(self) -> dict[str, Any]:
        self._kernel.prepare()
        settings = {name: to_json(getattr(self, name)) for name in defaults_of(self._exported_class())}
        return {
            "algorithm": self.algorithm,
            "settings": settings,
            "metadata": self._metadata,
            **self._export(),
        }

    @classmethod
    def _exported_class(cls) -> type:
        """A user's subclass is saved as the model that it extends."""
        return next(base for base in reversed(cls.__mro__) if "algorithm" in vars(base))

    def _export(self) -> dict[str, Any]:
        return self._shared.run(state.export)

    @locked
    def __getstate__(self) -> dict[str, Any]:
        # The model file's format, so that a pickle is as portable as a file.
        return {**vars(self), "_learned": model_file.pack({"metadata": self._metadata, **self._export()})}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            if name != "_learned":
                setattr(self, name, value)
        self._restore(model_file.unpack(attributes["_learned"]))

    def _restore(self, contents: dict[str, Any]) -> None:
        self._metadata = dict(contents["metadata"])
        state.restore(self._kernel, contents)
