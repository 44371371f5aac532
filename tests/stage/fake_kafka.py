"""Kafka in memory, on a simulated clock: transactions, one consumer group, and faults at every call."""

import heapq
import itertools
from dataclasses import dataclass, field

from greenlet import getcurrent, greenlet

from streamnb.consumers.clients.client import Topic
from streamnb.consumers.errors import Interrupted
from streamnb.consumers.host import Host
from streamnb.consumers.record import Partition, Record

SESSION_SECONDS = TRANSACTION_SECONDS = 0.6


class Scheduler:
    """Runs each thread of each process in turn, in the order of a simulated clock."""

    def __init__(self, random):
        self.random, self.now = random, 1000.0
        self._queue, self._tickets, self._main = [], itertools.count(), getcurrent()

    def after(self, seconds, action):
        heapq.heappush(self._queue, (self.now + seconds, next(self._tickets), action))

    def spawn(self, job, delay=0.0):
        self.after(delay, greenlet(job, self._main).switch)

    def sleep(self, seconds):
        self.after(seconds, getcurrent().switch)
        self._main.switch()

    def run_until(self, is_done, seconds):
        deadline = self.now + seconds
        while not is_done():
            assert self._queue and self.now < deadline, "the simulation is stuck"
            self.now, _, action = heapq.heappop(self._queue)
            action()


class Killed(BaseException):
    pass


class Process(Host):
    def __init__(self, cluster):
        super().__init__()
        self.cluster, self.scheduler = cluster, cluster.scheduler
        self.is_alive, self.frozen_until = True, 0.0

    def now(self):
        return self.scheduler.now

    def sleep(self, seconds):
        if self.is_alive:
            self.scheduler.sleep(seconds)
        while self.is_alive and self.now() < self.frozen_until:
            self.scheduler.sleep(self.frozen_until - self.now())
        if not self.is_alive:
            raise Killed

    def in_background(self, job):
        def until_killed():
            try:
                job()
            except Killed:
                return

        self.scheduler.spawn(until_killed)

    def call(self):
        """A round trip, in which anything may happen."""
        random = self.scheduler.random
        self.sleep(random.expovariate(200))
        if random.random() < self.cluster.error_rate:
            raise Interrupted("timed out")

    def silence(self, seconds):
        self.frozen_until = max(self.frozen_until, self.now() + seconds)
        if seconds > SESSION_SECONDS:
            self.scheduler.after(SESSION_SECONDS, lambda: self.cluster.evict(self))

    def kill(self):
        self.is_alive = False
        self.scheduler.after(SESSION_SECONDS, lambda: self.cluster.evict(self))

    def connect(self):
        return FakeClient(self)


@dataclass(eq=False)
class Transaction:
    state: str = "open"
    logs: list = field(default_factory=list)
    offsets: dict = field(default_factory=dict)


class Log:
    def __init__(self):
        self.entries, self.start, self.open = [], 0, {}

    def append(self, record, transaction=None):
        offset = len(self.entries)
        stored = record and Record(record.value, record.key, record.headers, record.timestamp, offset)
        self.entries.append((stored, transaction))
        if transaction and self.open.setdefault(transaction, offset) == offset:
            transaction.logs.append(self)
        return offset

    def edge(self, edge):
        if edge == "earliest":
            return self.start
        return min(self.open.values()) if edge == "stable" and self.open else len(self.entries)

    def read(self, offset, count=10**9):
        """Committed records, and the position after them."""
        if not self.start <= offset <= len(self.entries):
            raise Interrupted("offset out of range")
        end = max(offset, min(offset + count, self.edge("stable")))
        entries = self.entries[offset:end]
        return [record for record, by in entries if record and (not by or by.state == "committed")], end


class Cluster:
    def __init__(self, scheduler, record_limit=1_000_000):
        self.scheduler, self.record_limit, self.error_rate = scheduler, record_limit, 0.0
        self.topics, self.configs, self.logs = {}, {}, {}
        self.transactions, self.committed = {}, {}
        self.members, self.joined, self.assignments = [], set(), {}
        self.generation, self.is_rebalancing = 0, False
        self._ids = itertools.count()

    def create(self, name, partitions=1, config=None, replicas=1):
        self.topics[name] = Topic(f"{next(self._ids):032x}", partitions, replicas)
        self.configs[name] = {"max.message.bytes": self.record_limit, "cleanup.policy": "delete"} | (
            config or {}
        )
        self.logs |= {Partition(name, number): Log() for number in range(partitions)}

    def records(self, topic):
        return [
            r
            for partition, log in self.logs.items()
            if partition.topic == topic
            for r in log.read(log.start)[0]
        ]

    def end(self, transaction, state):
        if transaction and transaction.state == "open":
            transaction.state = state
            for log in transaction.logs:
                del log.open[transaction]
                log.append(None)
            if state == "committed":
                self.committed |= transaction.offsets

    def evict(self, process):
        for member in [member for member in self.members if member.process is process]:
            self.leave(member)

    def leave(self, member):
        if member in self.members:
            self.members.remove(member)
            self.is_rebalancing = True

    def join(self, member):
        if member not in self.members:
            self.members.append(member)
            self.is_rebalancing = True
        if self.is_rebalancing:
            self.joined.add(member)
            if self.joined >= set(self.members):
                self.generation, self.is_rebalancing, self.joined = self.generation + 1, False, set()
                self.scheduler.random.shuffle(self.members)
                self.assignments = {
                    each: [
                        p
                        for p in self.logs
                        if p.topic in each.topics and p.number % len(self.members) == place
                    ]
                    for place, each in enumerate(self.members)
                }


class FakeReader:
    def __init__(self, process):
        self.process = process

    def seek(self, partition, offset):
        self.log, self.offset = self.process.cluster.logs[partition], offset

    def poll(self, timeout):
        self.process.call()
        before = self.offset
        records, self.offset = self.log.read(before, self.process.scheduler.random.choice((1, 5, 50)))
        if self.offset == before and timeout:
            self.process.sleep(timeout)
        return records

    def position(self):
        return self.offset


class FakeMember:
    def __init__(self, process, transactional_id):
        self.process, self.cluster, self.id = process, process.cluster, transactional_id
        self.assignment, self.generation, self.positions, self.paused = None, -1, {}, set()
        self.outcomes = [None]
        self.cluster.end(self.cluster.transactions.get(self.id), "aborted")

    def subscribe(self, topics):
        self.topics = topics

    def poll(self, limit, timeout):
        self.process.call()
        cluster, random, fetched = self.cluster, self.process.scheduler.random, {}
        # A zombie goes on fetching for a while before it hears that it is out.
        if self.assignment is None or random.random() < 0.5:
            cluster.join(self)
            if cluster.is_rebalancing:
                self.assignment, self.positions = None, {}
            elif self.generation != cluster.generation:
                self.assignment, self.positions = list(cluster.assignments[self]), {}
                self.generation = cluster.generation
        for partition, position in self.positions.items():
            if partition not in self.paused and random.random() < 0.7:
                count = random.randint(1, limit)
                records, self.positions[partition] = cluster.logs[partition].read(position, count)
                fetched |= {partition: records} if records else {}
        if not fetched and timeout:
            self.process.sleep(timeout)
        return fetched

    def committed(self, partitions):
        self.process.call()
        transactions = self.cluster.transactions
        while any(t.state == "open" and t.offsets.keys() & set(partitions) for t in transactions.values()):
            self.process.sleep(0.05)
        return {p: self.cluster.committed[p] for p in partitions if p in self.cluster.committed}

    def start(self, offsets):
        self.positions, self.paused = dict(offsets), set()

    def position(self, partition):
        return self.positions[partition]

    def pause(self, partition):
        self.paused.add(partition)

    def resume(self, partition):
        self.paused.discard(partition)

    def commit(self, writes, offsets):
        """It goes on beside the worker, even one that rejoins the group or starts afresh meanwhile."""
        assert self.outcomes, "the last transaction was not settled"
        outcomes = self.outcomes = []
        transaction = self.cluster.transactions[self.id] = Transaction()
        generation = self.generation

        def finish():
            try:
                outcomes.append(self.finish(transaction, generation, writes, offsets))
            except Interrupted as error:
                outcomes.append(error)

        self.process.in_background(finish)

    def settle(self):
        while not self.outcomes:
            self.process.sleep(0.005)
        if isinstance(outcome := self.outcomes[0], Interrupted):
            raise outcome
        return outcome

    def finish(self, transaction, generation, writes, offsets):
        cluster = self.cluster
        cluster.scheduler.after(TRANSACTION_SECONDS, lambda: cluster.end(transaction, "aborted"))

        def step():
            self.process.call()
            if transaction.state != "open":
                raise Interrupted("the transaction timed out")

        for topic, number, records in writes:
            if records:
                step()
            for record in records:
                assert record.size() <= cluster.record_limit
                cluster.logs[Partition(topic, number)].append(record, transaction)
        step()
        if self not in cluster.members or generation != cluster.generation:
            raise Interrupted("fenced")
        transaction.offsets = offsets
        step()
        cluster.end(transaction, "committed")
        self.process.call()  # the answer may be lost, though the commit stands
        return self.process.now()


class FakeClient:
    def __init__(self, process):
        self.process, self.cluster, self.members = process, process.cluster, []

    def topics(self, names):
        self.process.call()
        return {name: self.cluster.topics[name] for name in names if name in self.cluster.topics}

    def config(self, topic):
        return self.cluster.configs[topic]

    def create(self, topic, config, replicas):
        self.process.call()
        if topic not in self.cluster.topics:
            self.cluster.create(topic, 1, config, replicas or 1)

    def offsets(self, partitions, edge):
        self.process.call()
        return {partition: self.cluster.logs[partition].edge(edge) for partition in partitions}

    def append(self, partition, record):
        self.process.call()
        offset = self.cluster.logs[partition].append(record)
        self.process.call()
        return offset

    def trim(self, partition, before):
        self.process.call()
        log = self.cluster.logs[partition]
        log.start = max(log.start, before)

    def reader(self, group, fetch_bytes):
        return FakeReader(self.process)

    def member(self, group, transactional_id, batch_bytes, record_bytes):
        self.process.call()
        self.members.append(FakeMember(self.process, transactional_id))
        return self.members[-1]

    def close(self):
        for member in self.members if self.process.is_alive else ():
            self.cluster.leave(member)
