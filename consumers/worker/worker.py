"""One worker of a group: a session, and another after each interruption.

If anything fails, the model may hold lessons that were never committed. So it is thrown away with the
connections, and restored before the group is joined again: a long restore holds up no other worker.
"""

import contextlib
import logging
import uuid
from collections.abc import Callable

from streamnb.consumers.clients.client import Client
from streamnb.consumers.errors import Interrupted
from streamnb.consumers.host import Host, Stopping
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.record import Partition
from streamnb.consumers.state.group import Group, NewEpoch
from streamnb.consumers.state.keeper import Keeper
from streamnb.consumers.state.topics import Layout, MissingTopic, existing, prepare
from streamnb.consumers.worker.job import BatchSize, Job
from streamnb.consumers.worker.session import Session

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, connect: Callable[[], Client], job: Job, host: Host) -> None:
        self.connect, self.job, self.host = connect, job, host
        self.statistics, self.keeper = host.monitor.statistics, Keeper(connect, job.plan, host)
        self.transactional_id = f"{job.plan.group}-{uuid.uuid4().hex}"
        self.batch_size = BatchSize(job.batch_size)
        self.has_connected = False
        self.first_ends: dict[str, int] | None = None  # of each origin, when this worker started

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
                try:
                    self._open(client).run()
                finally:
                    self.statistics.is_ready = False
            return True
        except NewEpoch as news:
            log.info("The group's model was replaced: restoring epoch %d.", news.epoch.number)
        except (Interrupted, MissingTopic) as error:
            if not self.has_connected:
                raise
            log.warning("Starting afresh: %s.", error)
            self.host.sleep(0.5)
        return False

    def _open(self, client: Client) -> Session:
        plan = self.job.plan
        existing(client, [*plan.sources, plan.output])
        self.has_connected = True
        layout = prepare(client, plan, self.host, may_create=self.first_ends is None)
        # Before the restore, which would wait for a transaction that the last session left open.
        sizes = layout.limits.output, layout.limits.lessons, layout.limits.dead_letters
        member = client.member(plan.group, self.transactional_id, min(sizes) // 2, max(sizes))
        group = Group(client, plan.group, self.host)
        learner = self._restore(group, layout)
        if self.first_ends is None:
            self.job.check(learner)
            ends = client.offsets(list(layout.origins), "stable")
            self.first_ends = {origin.name: ends[partition] for partition, origin in layout.origins.items()}
            if plan.labels and len({layout.topics[topic].partitions for topic in plan.sources}) > 1:
                log.warning("The input and %s differ in partitions, so labels by id will miss.", plan.labels)
        backlog: dict[Partition, int] = {
            partition: self.first_ends.get(origin.name, 0) for partition, origin in layout.origins.items()
        }
        return Session(self.job, layout, member, group, learner, self.keeper, self.batch_size, backlog)

    def _restore(self, group: Group, layout: Layout) -> Learner:
        began = self.host.now()
        while (learner := group.restore()) is None:
            seed = Learner.from_model(self.job.seed())
            self.job.options.selector(seed.fields)  # what would refuse it must do so before it is stored
            topic_ids = {origin.topic: origin.topic_id for origin in layout.origins.values()}
            seed.progress = seed.progress.for_new_group(topic_ids)
            group.propose(seed)
        self.keeper.last = group.restored_from
        self.statistics.measure(model := learner.model)
        labels, seconds = f"{model.labels_learned:,}", self.host.now() - began
        log.info("Restored a %s model of %s labels in %.1f s.", model.algorithm, labels, seconds)
        return learner
