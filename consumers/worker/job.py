"""What a worker is asked to do."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from streamnb.classifier import Classifier
from streamnb.consumers.errors import Interrupted
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.options import StageOptions
from streamnb.consumers.state.topics import Plan

BATCH_RECORDS = 10_000


@dataclass(frozen=True)
class Job:
    """`seed` gives the model of a group that has none. `check` may refuse the model that a group has."""

    plan: Plan
    options: StageOptions
    seed: Callable[[], Classifier]
    check: Callable[[Learner], None] = lambda learner: None
    batch_size: int = BATCH_RECORDS
    from_latest: bool = False
    exit_at_end: bool = False


class BatchSize:
    """Halves when a transaction fails, so that none can time out for ever, and grows back."""

    def __init__(self, most: int) -> None:
        self.most = self.records = most

    def failed(self, records: int) -> None:
        self.records = max(1, min(self.records, records) // 2)

    @contextlib.contextmanager
    def trying(self, records: int) -> Iterator[None]:
        try:
            yield
        except Interrupted:
            self.failed(records)
            raise

    def succeeded(self) -> None:
        self.records = min(self.most, self.records + self.records // 2 + 1)
