"""The progress and the ledger that travel in a model file's metadata."""

import base64
import contextlib
import math
from collections.abc import Iterator

from streamnb.classifier import Classifier
from streamnb.consumers.logic.stored import BadState, Snapshot, pack, unpack

METADATA_KEY = "stage"


@contextlib.contextmanager
def put_saved(model: Classifier, snapshot: Snapshot) -> Iterator[None]:
    model.metadata[METADATA_KEY] = base64.b64encode(pack(snapshot)).decode()
    try:
        yield
    finally:
        del model.metadata[METADATA_KEY]


def take_saved(model: Classifier) -> Snapshot | None:
    """Removes it from the model's metadata, and returns it."""
    saved, what = model.metadata.pop(METADATA_KEY, None), "the model file's ledger"
    try:
        return saved and unpack(base64.b64decode(saved), what)
    except ValueError, TypeError:
        raise BadState(f"{what} is damaged") from None


def class_counts(model: Classifier) -> dict[str, float]:
    return dict(zip(model.labels, map(float, model.class_count_), strict=True)) if model.labels else {}


def renames_made(snapshot: Snapshot | None, model: Classifier) -> dict[str, str]:
    """Renames made since it was saved: a class has gone, and one other has gained its count, with no lesson."""
    if snapshot is None or snapshot.labels_learned != model.labels_learned:
        return {}
    saved, counts, renames = snapshot.class_counts, class_counts(model), {}
    for label in sorted(saved.keys() - counts.keys()):
        heirs = [heir for heir in counts if math.isclose(counts[heir], saved.get(heir, 0) + saved[label])]
        if len(heirs) == 1:
            renames[label] = heirs[0]
    return renames
