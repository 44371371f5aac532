"""One worker of a group: it owns the loop, and the order in which things are committed.

A turn of the loop:

1. Poll. On a new assignment, first read the lessons topic to its high watermark, then the group's offsets.
2. Process a batch. The model learns at once. No transaction is open, so look-ups may take their time.
3. In one transaction: write the outputs, dead letters and lessons, and wait for the brokers to have them;
4. send the offsets, which the group fences if this worker has lost its partitions;
5. commit.
6. Apply the other workers' lessons. Perhaps copy the model for a snapshot.

If anything fails, the model may hold lessons that were never committed. So it is thrown away with the
connections, and a new session restores it before it joins the group again.
"""

import contextlib
import itertools
import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from streamnb.consumers.batch import Batch
from streamnb.consumers.client import Client, Interrupted, Write
from streamnb.consumers.group import Group, NewEpoch
from streamnb.consumers.host import Host, Stopping
from streamnb.consumers.inbox import Inbox, starting_offsets
from streamnb.consumers.keeper import Keeper
from streamnb.consumers.lane import Feed, Lane
from streamnb.consumers.learner import REPLAYED, Learner
from streamnb.consumers.lookups import Lookups
from streamnb.consumers.reading import Archive
from streamnb.consumers.record import Origin, Partition
from streamnb.consumers.stage import Stage, StageOptions
from streamnb.consumers.topics import MissingTopic, Plan, existing, prepare
from streamnb.consumers.window import MAX_WINDOW_BYTES

BATCH_RECORDS, BATCH_SECONDS = 10_000, 0.5
POLL_SECONDS, FOLLOW_SECONDS, REFRESH_SECONDS = 0.1, 0.05, 1.0
# A topic cannot be deleted, made and refilled unseen between two small batches that follow this closely.
CHECKED_BATCH, CHECK_SECONDS = 50, 0.1
OBSERVED_TAIL = 2000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """`seed` gives the model of a group that has none. `check` may refuse the model that a group has."""

    plan: Plan
    options: StageOptions
    seed: Callable[[], Any]
    check: Callable[[Any], None] = lambda model: None
    batch_size: int = BATCH_RECORDS
    from_latest: bool = False
    exit_at_end: bool = False


class Worker:
    def __init__(self, connect: Callable[[], Client], job: Job, host: Host) -> None:
        self.connect, self.job, self.host = connect, job, host
        self.statistics, self.keeper = host.monitor.statistics, Keeper(connect, job.plan, host)
        self.transactional_id = f"{job.plan.group}-{uuid.uuid4().hex}"
        self.batch_size = job.batch_size
        self.has_connected = self.has_started = False
        self.backlog: dict[Partition, int] | None = None  # where --exit-at-end stops

    def run(self) -> None:
        """Until stopped. An outage is waited out, but brokers that never answered are an error."""
        with contextlib.suppress(Stopping):
            while not self._run_session():
                self.statistics.restores += 1
            while self.keeper.is_busy:
                self.host.pulse()
                self.host.sleep(0.05)

    def _run_session(self) -> bool:
        try:
            self.host.pulse()
            with contextlib.closing(self.connect()) as client:
                Session(self, client).run()
            return True
        except NewEpoch as news:
            log.info("The group's model was replaced: restoring epoch %d.", news.epoch.number)
        except (Interrupted, MissingTopic) as error:
            if not self.has_connected:
                raise
            log.warning("Starting afresh: %s.", error)
            self.statistics.is_ready = False
            self.host.sleep(0.5)
        finally:
            self.statistics.is_ready = False
        return False


class Session:
    """A worker's life between two interruptions."""

    def __init__(self, worker: Worker, client: Client) -> None:
        self.worker, self.client, self.job, self.host = worker, client, worker.job, worker.host
        plan = self.plan = self.job.plan
        existing(client, [*plan.sources, plan.output])
        worker.has_connected = True
        self.topics, self.limits = prepare(client, plan, self.host, may_create=not worker.has_started)
        sizes = self.limits.output, self.limits.lessons, self.limits.dead_letters
        self.member = client.member(plan.group, worker.transactional_id, min(sizes) // 2, max(sizes))
        self.origins = {
            Partition(topic, number): Origin(topic, number, self.topics[topic].id, topic == plan.labels)
            for topic in plan.sources
            for number in range(self.topics[topic].partitions)
        }
        self.group, self.archive = Group(client, plan.group, self.host), Archive(client, self.host)
        self.learner = self._restore()
        self.stage = Stage(self.learner, self.job.options, self.limits)
        if not worker.has_started:
            self._check_start()
        self.assignment: list[Partition] | None = None
        self.inbox = Inbox(self.member, [], {})
        self._has_observed = False
        self._followed_at = self._refreshed_at = self._checked_at = 0.0
        self._fetched_since_refresh = self._lessons_end = 0

    def _restore(self) -> Learner:
        began = self.host.now()
        while (learner := self.group.restore()) is None:
            seed = Learner.from_model(self.job.seed())
            self.job.options.selector(seed.model)  # what would refuse it must do so before it is stored
            seed.progress = seed.progress.for_new_group(
                {name: self.topics[name].id for name in self.plan.sources}
            )
            self.group.propose(seed)
        self.worker.keeper.note(self.group.restored_from)
        self.worker.statistics.measure(learner.model)
        model, seconds = learner.model, self.host.now() - began
        log.info(
            "Restored a %s model of %s labels in %.1f s.",
            model.algorithm,
            f"{model.labels_learned:,}",
            seconds,
        )
        return learner

    def _check_start(self) -> None:
        self.job.check(self.learner.model)
        if len({self.topics[topic].partitions for topic in self.plan.sources}) > 1 and self.plan.labels:
            log.warning("The input and %s differ in partitions, so labels by id will miss.", self.plan.labels)
        if self.job.exit_at_end:
            self.worker.backlog = self.client.offsets(list(self.origins), "stable")
        self.worker.has_started = True

    def run(self) -> None:
        """Returns once the backlog is done, if the job is to exit then."""
        self.member.subscribe(self.plan.sources)
        done = 0
        while True:
            self.host.pulse()
            fetched = self.member.poll(self.worker.batch_size, 0 if done else POLL_SECONDS)
            if self.member.assignment is None:
                done = 0
            elif self.member.assignment is not self.assignment:
                self._take_up(self.member.assignment)
            else:
                self.inbox.add(fetched)
                self._refresh(sum(map(len, fetched.values())))
                done = self._process_batch()
                self._keep_up()
                if not done and self._is_at_end():
                    return

    def _take_up(self, assignment: list[Partition]) -> None:
        if not self.origins.keys() >= set(assignment):
            raise Interrupted("a topic has gained partitions")
        self.group.catch_up(self.learner)
        self.stage.notice_fields()
        origins, statistics = [self.origins[partition] for partition in assignment], self.worker.statistics
        committed, starts = {}, {}
        if assignment:
            committed, known_ids = self.member.committed(assignment), self.learner.progress.topic_ids
            starts = starting_offsets(
                self.client, origins, committed, known_ids, self.job.from_latest, statistics
            )
        self.member.start(starts)
        feeds = [Feed(origin, starts[origin.partition]) for origin in origins]
        self.assignment, self.inbox = assignment, Inbox(self.member, self._lanes(feeds), committed)
        self._observe_tail([feed for feed in feeds if not feed.origin.is_labels])
        self._refreshed_at, statistics.is_ready = 0.0, True
        log.info(
            "Reading %s.", ", ".join(f"{topic}[{number}]" for topic, number in assignment) or "no partition"
        )

    def _lanes(self, feeds: list[Feed]) -> list[Lane]:
        inputs = {partition: origin for partition, origin in self.origins.items() if not origin.is_labels}
        lookups = Lookups(self.archive, inputs, self.job.options.decode)
        numbers = sorted({feed.origin.number for feed in feeds})
        lanes, window_bytes = [], MAX_WINDOW_BYTES // max(1, len(numbers))
        for number in numbers:
            own = [feed for feed in feeds if feed.origin.number == number]
            lanes.append(Lane(own, self.stage, self.archive, lookups, self.job.options.window, window_bytes))
        for lane, old in itertools.product(lanes, self.inbox.lanes):
            lane.take_over(old)
        return lanes

    def _observe_tail(self, inputs: list[Feed]) -> None:
        """A restored model has seen no traffic lately, and would judge the mix of classes by its labels."""
        if inputs and not self._has_observed and self.stage.model.algorithm == "message":
            for feed in inputs:
                count = OBSERVED_TAIL // len(inputs) + 1
                self.stage.observe(self.archive.tail(feed.origin.partition, feed.offset, count))
            self._has_observed = True

    def _refresh(self, fetched: int) -> None:
        """Asks where the partitions end: a lane must know of labels before it leaves them behind."""
        self._fetched_since_refresh += fetched
        is_stale = self.host.now() - self._refreshed_at >= REFRESH_SECONDS
        if is_stale or (self.plan.labels and self._fetched_since_refresh > self.job.options.window // 4):
            if is_stale:
                self._check_topics()
            ends = self.client.offsets([*self.inbox.feeds, self.group.lessons], "stable")
            for partition, feed in self.inbox.feeds.items():
                feed.end = ends[partition]
            self._lessons_end, self._fetched_since_refresh = ends[self.group.lessons], 0
            if is_stale:
                self._refreshed_at = self.host.now()

    def _check_topics(self) -> None:
        """The clients read on into a recreated topic, whose records would pass for the old one's."""
        if existing(self.client, list(self.topics)) != self.topics:
            raise Interrupted("a topic was recreated, or has gained partitions")
        self._checked_at = self.host.now()

    def _process_batch(self) -> int:
        worker, began = self.worker, self.host.now()
        done = self.inbox.drain(worker.batch_size, lambda: self.host.now() - began > BATCH_SECONDS)
        self.inbox.throttle(self.job.batch_size)
        if offsets := self.inbox.uncommitted():
            if done >= CHECKED_BATCH or self.host.now() - self._checked_at >= CHECK_SECONDS:
                self._check_topics()
            batch, size = self.stage.take_batch(), worker.batch_size
            worker.batch_size = max(1, min(size, done) // 2)  # stands if the commit fails
            self.member.commit(self._writes(batch), offsets)
            worker.batch_size = min(self.job.batch_size, size + size // 4 + 1)
            self.inbox.committed.update(offsets)
            self._report(batch, began)
        worker.statistics.lag = self.inbox.lag()
        return done

    def _writes(self, batch: Batch) -> list[Write]:
        output, partitions = self.plan.output, self.topics[self.plan.output].partitions
        writes = [
            Write(output, origin.number % partitions, records) for origin, records in batch.outputs.items()
        ]
        letters = [letter.fitted(self.limits.dead_letters) for letter in batch.dead_letters]
        lessons = list(batch.lesson_records(self.stage.model.fields, self.limits.lessons))
        return [*writes, Write(self.plan.dead_letters, 0, letters), Write(*self.group.lessons, lessons)]

    def _report(self, batch: Batch, began: float) -> None:
        statistics, now = self.worker.statistics, self.host.now()
        replayed = statistics.lessons[REPLAYED]
        statistics.add(batch)
        statistics.batch_seconds = now - began
        if batch.outputs:
            statistics.latency = now - min(records[0].timestamp for records in batch.outputs.values()) / 1000
        if replayed := statistics.lessons[REPLAYED] - replayed:
            log.warning("%d labels were learned before, and not again: were the offsets reset?", replayed)
        if batch.dead_letters:
            first = batch.dead_letters[0]
            place = f"{first.origin.partition}, offset {first.record.offset}"
            log.warning(
                "Dead letters: %d. The first is from %s: %s.", len(batch.dead_letters), place, first.error
            )

    def _keep_up(self) -> None:
        if self.host.now() - self._followed_at >= FOLLOW_SECONDS:
            self.group.follow(self.learner, self._lessons_end)
            self.stage.notice_fields()
            self.worker.statistics.measure(self.stage.model)
            self._followed_at = self.host.now()
            if Partition(self.plan.sources[0], 0) in self.inbox.feeds:
                self.worker.keeper.tend(self.learner)

    def _is_at_end(self) -> bool:
        """The whole group's, so that a worker stays to take over from one that dies."""
        backlog = self.worker.backlog
        if backlog is None or any(feed.offset < backlog.get(p, 0) for p, feed in self.inbox.feeds.items()):
            return False
        others = [partition for partition in backlog if partition not in self.inbox.feeds]
        committed = self.member.committed(others) if others else {}
        return all(
            partition in committed and committed[partition].offset >= backlog[partition]
            for partition in others
        )
