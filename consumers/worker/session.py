"""A worker's loop, and the order in which things are committed. Each turn:

1. Poll. On a new assignment, first read the lessons topic to its high watermark, then the group's offsets.
2. Process a batch. The model learns at once. No transaction is open, so look-ups may take their time.
3. Once the previous transaction has committed, begin another: write the outputs, dead letters and lessons,
   and wait for the brokers to have them;
4. send the offsets, which the group fences if this worker has lost its partitions;
5. commit.
6. Apply the other workers' lessons. Perhaps copy the model for a snapshot.

While input is waiting, the next turn begins during steps 3 to 5. Any failure ends the session, and with it a
model that may hold the lessons of two uncommitted batches.
"""

import itertools
import logging

from streamnb.consumers.clients.client import Member, Offset, Write
from streamnb.consumers.decoding.values import labels_decoder
from streamnb.consumers.errors import Interrupted
from streamnb.consumers.logic.batch import Batch
from streamnb.consumers.logic.learner import REPLAYED, Learner
from streamnb.consumers.logic.stage import Stage
from streamnb.consumers.logic.window import MAX_WINDOW_BYTES
from streamnb.consumers.record import Partition
from streamnb.consumers.state.archive import Archive
from streamnb.consumers.state.group import Group, position_records
from streamnb.consumers.state.keeper import Keeper
from streamnb.consumers.state.topics import Layout, existing
from streamnb.consumers.worker.feed import Feed
from streamnb.consumers.worker.finder import InputFinder
from streamnb.consumers.worker.inbox import Inbox, starting_offsets
from streamnb.consumers.worker.job import BatchSize, Job
from streamnb.consumers.worker.lane import Lane, most_lead
from streamnb.consumers.worker.lookups import Lookups
from streamnb.consumers.worker.partitioner import restamp, spread
from streamnb.consumers.worker.recall import observe
from streamnb.records.fields import MOST_NOTES

BATCH_SECONDS, POLL_SECONDS, FOLLOW_SECONDS, REFRESH_SECONDS = 0.5, 0.1, 0.05, 1.0
# A topic cannot be deleted, made and refilled unseen between two small batches that follow this closely.
CHECKED_BATCH, CHECK_SECONDS = 50, 0.1
OBSERVED_TAIL = 2000

log = logging.getLogger(__name__)


class Session:
    """`backlog` holds where each partition ended when the worker started."""

    def __init__(
        self,
        job: Job,
        layout: Layout,
        member: Member,
        group: Group,
        learner: Learner,
        keeper: Keeper,
        batch_size: BatchSize,
        backlog: dict[Partition, int],
    ) -> None:
        self.job, self.plan, self.layout, self.backlog = job, job.plan, layout, backlog
        self.member, self.group, self.client, self.host = member, group, group.client, group.host
        self.learner, self.keeper, self.batch_size = learner, keeper, batch_size
        self.stage = Stage(learner, job.options, layout.limits)
        self.archive = Archive(self.client, group.name, self.host)
        self.statistics = self.host.monitor.statistics
        self.assignment: list[Partition] | None = None
        self.inbox = Inbox(member, [], {})
        self._unsettled: tuple[Batch, float] | None = None  # a batch being committed, and when it was begun
        self._has_observed = False
        self._followed_at = self._refreshed_at = self._checked_at = 0.0
        self._fetched_since_refresh = self._lessons_end = 0

    def run(self) -> None:
        """Returns once the backlog is done, if the job is to exit then."""
        self.member.subscribe(self.plan.sources)
        try:
            self._take_turns()
        except Exception:  # the last transaction may yet commit, and then it counts
            try:
                self._settle()
            except Interrupted as error:
                log.warning("The last batch is left for the next start: %s.", error)
            raise

    def _take_turns(self) -> None:
        done = 0
        while True:
            self.host.pulse()
            fetched = self.member.poll(self.batch_size.records, 0 if done else POLL_SECONDS)
            if self.member.assignment is not self.assignment:
                self._settle()
            if self.member.assignment is None:
                done = 0
            elif self.member.assignment is not self.assignment:
                self._take_up(self.member.assignment)
            else:
                self.inbox.add(fetched)
                self._refresh(sum(map(len, fetched.values())))
                done = self._process_batch()
                self._keep_up()
                if self.job.exit_at_end and self._is_at_end():
                    return

    def _take_up(self, assignment: list[Partition]) -> None:
        if not self.layout.origins.keys() >= set(assignment):
            raise Interrupted("a topic has gained partitions")
        self.group.catch_up(self.learner)
        origins, committed, starts = [self.layout.origins[partition] for partition in assignment], {}, {}
        if assignment:
            committed, progress = self.member.committed(assignment), self.learner.progress
            unread = self.backlog if self.job.from_latest else {}
            starts = starting_offsets(self.client, origins, committed, progress, unread, self.statistics)
        self.member.start(starts)
        feeds = [Feed(origin, starts[origin.partition]) for origin in origins]
        # An offset that the lessons topic lacks is committed again, so that it has it.
        read = self.learner.progress.read
        stored = {p: at for p, at in committed.items() if read.get(self.layout.origins[p].name) == at.offset}
        self.assignment, self.inbox = assignment, Inbox(self.member, self._lanes(feeds, committed), stored)
        self._observe_tail([feed for feed in feeds if not feed.origin.is_labels])
        self._refreshed_at, self.statistics.is_ready = 0.0, True
        log.info("Reading %s.", ", ".join(f"{topic}[{number}]" for topic, number in assignment) or "nothing")

    def _lanes(self, feeds: list[Feed], committed: dict[Partition, Offset]) -> list[Lane]:
        inputs = {
            partition: origin for partition, origin in self.layout.origins.items() if not origin.is_labels
        }
        lookups = Lookups(
            self.archive,
            inputs,
            [feed for feed in feeds if feed.origin.is_labels],
            labels_decoder(self.job.options.decode),
            self.learner.progress,
        )
        numbers = sorted({feed.origin.number for feed in feeds})
        lanes, window, window_bytes = [], self.job.options.window, MAX_WINDOW_BYTES // max(1, len(numbers))
        for number in numbers:
            own = [feed for feed in feeds if feed.origin.number == number]
            finder = InputFinder(
                own, self.stage, self.archive, lookups, window + most_lead(window), window_bytes
            )
            lead = sum(at.lead for partition, at in committed.items() if partition.number == number)
            lanes.append(Lane(own, self.stage, finder, self.client, window, lead))
        for lane, old in itertools.product(lanes, self.inbox.lanes):
            lane.take_over(old)
        return lanes

    def _observe_tail(self, inputs: list[Feed]) -> None:
        """A restored model has seen no traffic lately, and would judge the mix of classes by its labels."""
        if inputs and not self._has_observed and self.stage.model.algorithm == "message":
            for feed in inputs:
                count = OBSERVED_TAIL // len(inputs) + 1
                observe(self.stage, self.archive.tail(feed.origin.partition, feed.offset, count))
            self._has_observed = True

    def _refresh(self, fetched: int) -> None:
        """Asks where the partitions end: a lane must know of labels before it leaves them behind."""
        self._fetched_since_refresh += fetched
        if is_stale := self.host.now() - self._refreshed_at >= REFRESH_SECONDS:
            self._check_topics()
            self._refreshed_at = self.host.now()
        if is_stale or (self.plan.labels and self._fetched_since_refresh > self.job.options.window // 4):
            ends = self.client.offsets([*self.inbox.feeds, self.group.lessons], "stable")
            for partition, feed in self.inbox.feeds.items():
                feed.end = ends[partition]
            self._lessons_end, self._fetched_since_refresh = ends[self.group.lessons], 0

    def _check_topics(self) -> None:
        """The clients read on into a recreated topic, whose records would pass for the old one's."""
        if existing(self.client, list(self.layout.topics)) != self.layout.topics:
            raise Interrupted("a topic was recreated, or has gained partitions")
        self._checked_at = self.host.now()

    def _process_batch(self) -> int:
        began = self.host.now()
        done = self.inbox.drain(
            self.batch_size.records, int(began * 1000), lambda: self.host.now() - began > BATCH_SECONDS
        )
        self.inbox.throttle(self.job.batch_size)
        if offsets := self.inbox.uncommitted():
            if done >= CHECKED_BATCH or self.host.now() - self._checked_at >= CHECK_SECONDS:
                self._check_topics()
            batch = self.stage.take_batch()
            writes = self._writes(batch, offsets)
            self._settle()
            with self.batch_size.trying(done):
                self.member.commit(writes, offsets)
            self._unsettled = batch, began
            self.inbox.committed.update(offsets)
        if done < self.batch_size.records:
            self._settle()
        self.statistics.lag = self.inbox.lag()
        return done

    def _settle(self) -> None:
        """Afterwards, all that the model has learned is committed, unless a batch is in hand."""
        if self._unsettled:
            (batch, began), self._unsettled = self._unsettled, None
            with self.batch_size.trying(batch.records):
                ended = self.member.settle()
            self.batch_size.succeeded()
            self._report(batch, began, ended)

    def _writes(self, batch: Batch, offsets: dict[Partition, Offset]) -> list[Write]:
        output, limits = self.plan.output, self.layout.limits
        partitions: list[list] = [[] for _ in range(self.layout.topics[output].partitions)]
        for origin, records in batch.outputs.items():
            restamp(records, int(self.host.now() * 1000), limits.before, limits.after)
            spread(records, partitions, origin.number)
        writes = [Write(output, number, records) for number, records in enumerate(partitions) if records]
        letters = [letter.fitted(limits.dead_letters) for letter in batch.dead_letters]
        lessons = batch.lesson_records(self.learner.fields.roles, limits.lessons) + position_records(offsets)
        # The lessons go first: they are few and large, so they travel while the outputs are being handed over.
        return [Write(*self.group.lessons, lessons), *writes, Write(self.plan.dead_letters, 0, letters)]

    def _report(self, batch: Batch, began: float, ended: float) -> None:
        statistics = self.statistics
        replayed = statistics.lessons[REPLAYED]
        statistics.add(batch)
        statistics.batch_seconds = ended - began
        if stamps := [records[0].timestamp for records in batch.outputs.values() if records[0].timestamp]:
            statistics.latency = ended - min(stamps) / 1000
        if replayed := statistics.lessons[REPLAYED] - replayed:
            log.warning(
                "%d labels were passed before, and are not learned: were the offsets reset?", replayed
            )
        for origin, offset in batch.unforgotten[:3]:
            log.warning(
                "%s, offset %d, forgets nothing: the ledger has no earlier label.", origin.partition, offset
            )
        if batch.unfit and statistics.unfit_values - len(batch.unfit) < MOST_NOTES:
            origin, offset, error = batch.unfit[0]
            log.warning("A value at %s, offset %d, is passed over: %s.", origin.partition, offset, error)
        if letters := batch.dead_letters:
            place = f"{letters[0].origin.partition}, offset {letters[0].record.offset}"
            log.warning("Dead letters: %d. The first is from %s: %s.", len(letters), place, letters[0].error)

    def _keep_up(self) -> None:
        if self.host.now() - self._followed_at >= FOLLOW_SECONDS:
            self.group.follow(self.learner, self._lessons_end)
            self.statistics.measure(self.stage.model)
            self._followed_at, self.statistics.snapshot_time = self.host.now(), None
            if Partition(self.plan.sources[0], 0) in self.inbox.feeds:
                self.keeper.tend(self.learner, self._settle)
                self.statistics.snapshot_time = self.keeper.last.taken_at / 1000 if self.keeper.last else None

    def _is_at_end(self) -> bool:
        """The whole group's, so that a worker stays to take over from one that dies."""
        if any(feed.offset < self.backlog[partition] for partition, feed in self.inbox.feeds.items()):
            return False
        self._settle()
        others = [p for p, end in self.backlog.items() if end and p not in self.inbox.feeds]
        committed = self.member.committed(others) if others else {}
        return all(p in committed and committed[p].offset >= self.backlog[p] for p in others)
