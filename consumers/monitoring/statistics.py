"""The stage's running statistics. A batch counts once it is committed."""

import time
from collections import Counter
from dataclasses import dataclass, field

from streamnb.classifier import Classifier
from streamnb.consumers.logic.batch import Batch
from streamnb.consumers.logic.learner import LEARNED, told
from streamnb.consumers.record import Partition

RECENT_LABELS = 1000


@dataclass
class Statistics:
    # Totals since the process started.
    records: int = 0
    outputs: int = 0
    tombstones: int = 0
    batches: int = 0
    restores: int = 0
    expired_offsets: int = 0
    recreated_topics: int = 0
    late_fields: int = 0
    unfit_values: int = 0
    dead_letters: Counter[str] = field(default_factory=Counter)  # by cause
    abstentions: Counter[str] = field(default_factory=Counter)  # by reason
    predictions: Counter[str] = field(default_factory=Counter)  # by class
    labels: Counter[str] = field(default_factory=Counter)  # by class
    lessons: Counter[str] = field(default_factory=Counter)  # by outcome, as `learner` names them
    scored: int = 0
    right: int = 0
    # Over about the last RECENT_LABELS labels whose prediction is known; None before the first.
    recent_accuracy: float | None = None
    recent_log_loss: float | None = None
    # The latest batch: seconds from the timestamp of its oldest answered message to its commit, and of work.
    latency: float | None = None
    batch_seconds: float = 0.0
    # The present.
    lag: dict[Partition, int] = field(default_factory=dict)
    labels_learned: int = 0
    model_features: int = 0
    model_bytes: int = 0
    snapshot_time: float | None = None  # time.time() of the last save; on Kafka, only where they are taken
    heartbeat: float = field(default_factory=time.time)  # the loop's latest turn, even with the broker down
    is_ready: bool = False
    _recent_weight: float = 0.0

    def add(self, batch: Batch) -> None:
        self.batches += 1
        self.records += batch.records
        self.outputs += len(batch.predictions) + len(batch.abstentions)
        self.tombstones += batch.tombstones
        self.late_fields += batch.late_fields
        self.unfit_values += len(batch.unfit)
        self.dead_letters.update(letter.cause for letter in batch.dead_letters)
        self.abstentions.update(batch.abstentions)
        self.predictions.update(batch.predictions)
        self.labels.update(batch.labels)
        self.lessons.update(batch.outcomes)
        if batch.scored:
            self.scored += batch.scored
            self.right += batch.right
            earlier = self._recent_weight * (1 - 1 / RECENT_LABELS) ** batch.scored
            self._recent_weight = total = earlier + batch.scored
            self.recent_accuracy = (earlier * (self.recent_accuracy or 0) + batch.right) / total
            self.recent_log_loss = (earlier * (self.recent_log_loss or 0) + batch.loss) / total

    def measure(self, model: Classifier) -> None:
        self.labels_learned = model.labels_learned
        self.model_features, self.model_bytes = model.n_features, model.nbytes

    def summary(self) -> str:
        parts = [f"{self.outputs:,} answered", f"{self.lessons[LEARNED]:,} learned", *told(self.lessons)]
        if self.scored:
            accuracy = self.right / self.scored
            parts.append(f"accuracy {accuracy:.1%} of {self.scored:,} ({self.recent_accuracy:.1%} lately)")
        counts = {
            "dead letters": self.dead_letters.total(),
            "unfit values": self.unfit_values,
            "tombstones": self.tombstones,
        }
        parts += [f"{name} {count:,}" for name, count in counts.items() if count]
        if self.lag:
            parts.append(f"lag {sum(self.lag.values()):,}")
        return ", ".join(parts)
