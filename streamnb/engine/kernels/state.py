"""A kernel's whole state, out and in. Saving, loading, merging and relabelling are all these two steps.

Absorbing can fail half-way, so it fills only a kernel that no model uses yet.
"""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np

from streamnb.engine.arrays import State, as_part, checked, part, require
from streamnb.engine.features.main_text import place_of
from streamnb.engine.features.names import (
    MAIN_TEXT,
    WORD_OF_FIELD,
    any_starts_with,
    from_plain,
    plain,
    quoted,
)
from streamnb.engine.kernels.kernel import Kernel
from streamnb.engine.tables.classes import Classes
from streamnb.errors import BadMessage, BadSetting

DROPPED = object()


def export(kernel: Kernel) -> State:
    """It leaves the kernel untouched."""
    classes, columns, rows = kernel.classes, kernel.column_names, kernel.vocabulary.live_rows()
    return {
        "labels": list(classes.labels),
        "declared": sorted(classes.declared),
        "class_weights": classes.stored_weights(),
        "scale": kernel.scale,
        "labels_learned": kernel.labels_learned,
        "approximate": kernel.approximate,
        "columns": [plain(name) for name in columns] if isinstance(columns, list) else columns,
        "fields": dict(kernel.fields),
        "bare_field": kernel.bare_field,
        **as_part(kernel.vocabulary.only(rows).export(), "vocabulary"),
        **kernel.export_tables(rows),
    }


def restore(kernel: Kernel, state: State) -> None:
    """Fills a new kernel."""
    require(isinstance(state["scale"], float) and 1e-30 < state["scale"] < 1e160, "weights")
    require(len(set(state["labels"])) == len(state["labels"]), "labels")
    require(isinstance(state["columns"], int | list | None), "columns")
    if state["labels"]:
        kernel.prepare()
    kernel.scale = state["scale"]
    absorb(kernel, state, {})


def blank_like[K: Kernel](kernel: K) -> K:
    """A kernel with the same settings, which has learned nothing."""
    blank = type(kernel)()
    blank.take_settings(kernel.settings)
    return blank


def copy_of[K: Kernel](kernel: K) -> K:
    copy = blank_like(kernel)
    restore(copy, export(kernel))
    return copy


def merged[K: Kernel](kernel: K, state: State) -> K:
    result = copy_of(kernel)
    result.prepare()
    absorb(result, state, {})
    result.evict()
    return result


def relabelled[K: Kernel](kernel: K, renamed: Mapping[Any, Any]) -> K:
    """`renamed` maps labels to new ones, or to DROPPED."""
    result = blank_like(kernel)
    result.scale = kernel.scale
    absorb(result, export(kernel), renamed)
    if any(label is DROPPED for label in renamed.values()):
        result.drop_unused()
    return result


def renamed_prior(classes: Classes, renamed: Mapping[Any, Any]) -> dict[Any, float] | None:
    """A fixed prior follows its classes. A list would not, because renaming changes their order."""
    prior = classes.prior
    if prior is None or (isinstance(prior, list) and len(prior) != classes.size):
        return None
    shares: dict[Any, float] = {}
    for label, share in (
        prior.items() if isinstance(prior, dict) else zip(classes.sorted_labels(), prior, strict=True)
    ):
        if (new := renamed.get(label, label)) is not DROPPED and isinstance(new, Hashable):
            shares[new] = shares.get(new, 0.0) + share
    total = sum(shares.values())
    return {label: share / total for label, share in shares.items()} if total else {}


def new_labels(classes: Classes, labels: list[Any]) -> list[Any]:
    """Those that would become classes, checked."""
    new: list[Any] = []
    seen = {DROPPED, *classes.labels}
    for label in labels:
        if not isinstance(label, Hashable) or label not in seen:
            new.append(classes.check_new(label, new))
            seen.add(label)
    return new


def absorb(kernel: Kernel, state: State, renamed: Mapping[Any, Any]) -> None:
    """Adds a state to the kernel."""
    labels = [renamed.get(label, label) for label in state["labels"]]
    arriving, columns = new_labels(kernel.classes, labels), state["columns"]
    column_names = joined_columns(
        kernel.column_names, list(from_plain(columns)) if isinstance(columns, list) else columns
    )
    check_fields_agree(kernel, state)

    kernel.add_classes(arriving)
    classes = kernel.classes
    codes = np.array([-1 if label is DROPPED else classes.code_of(label) for label in labels], np.intc)
    factor = kernel.scale / state["scale"]
    kernel.absorb_tables(state, kernel.vocabulary.absorb(part(state, "vocabulary")), codes, factor)
    added = checked(state, "class_weights", float, codes.shape)[codes >= 0] * factor
    classes.set_weights(classes.stored_weights() + np.bincount(codes[codes >= 0], added, classes.size))
    classes.declared.update(set(classes.labels) & {renamed.get(label, label) for label in state["declared"]})
    kernel.labels_learned += state["labels_learned"]
    kernel.approximate |= state["approximate"]
    kernel.column_names = column_names
    kernel.copy_fields(state["fields"], state["bare_field"])


def joined_columns(ours: int | list[Any] | None, theirs: int | list[Any] | None) -> int | list[Any] | None:
    """The columns of a model that has learned from both kinds of batch: a width, or names."""
    if ours is None or theirs is None or ours == theirs:
        return theirs if ours is None else ours
    if isinstance(ours, int) and isinstance(theirs, int):
        raise BadMessage(f"one model learned arrays of {ours} columns, and the other of {theirs}")
    names = [range(columns) if isinstance(columns, int) else columns for columns in (ours, theirs)]
    return list(dict.fromkeys([*names[0], *names[1]]))


def check_fields_agree(kernel: Kernel, state: State) -> None:
    for path, role in state["fields"].items():
        roles = {role, kernel.fields.get(path, role)}
        if len(roles) > 1 and "any" not in roles:
            raise BadSetting(
                f"the field {quoted(path)} is {kernel.fields[path]} in one model and {role} in the other"
            )
    ours, theirs = kernel.bare_field, state["bare_field"]
    if MAIN_TEXT in (ours, theirs):
        fields, bare_field = (state["fields"], theirs) if ours == MAIN_TEXT else (kernel.fields, ours)
        if not is_always_main(bare_field, fields):
            raise BadSetting(
                "one model finds the main text in each record, as a stream's does, and the other "
                f"{'has none' if bare_field is None else f'takes {quoted(bare_field)}'}: "
                "start the stream from that model, or learn both from files"
            )
    elif ours != theirs and (
        None not in (ours, theirs) or ours in state["fields"] or theirs in kernel.fields
    ):
        raise BadSetting(f"the models' first text fields differ: {quoted(ours)} and {quoted(theirs)}")
    if not kernel.classes.size and not kernel.fields:
        return
    their_starts = np.concatenate([[0], np.cumsum(state["vocabulary.lengths"], dtype=np.int64)])
    they_have = partial(any_starts_with, state["vocabulary.spellings"], their_starts)
    for fields, bare_field, others, other_has in (
        (state["fields"], theirs, kernel.fields, kernel.vocabulary.has_prefix),
        (kernel.fields, ours, state["fields"], they_have),
    ):
        for path, role in fields.items():
            if (
                (role == "category" and others.get(path, "any") == "any")
                or (path == bare_field and path not in others)
            ) and other_has(path + WORD_OF_FIELD):
                raise BadSetting(
                    f"only one of the models declared the field {quoted(path)}, so they count it differently"
                )


def is_always_main(bare_field: str | None, fields: dict[str, str]) -> bool:
    """Whether choosing a main text in each record would choose this field, and so find what was counted."""
    texts = [path for path, role in fields.items() if role == "text" or (role == "any" and bare_field)]
    named = [path for path in texts if place_of(path) is not None]
    return bare_field == MAIN_TEXT or (named or texts) == ([] if bare_field is None else [bare_field])
