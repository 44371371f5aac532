"""One seeded run of real workers on the fake cluster, and the model that they must all end with."""

import json
import random
from collections import Counter
from unittest import mock

from streamnb import MultinomialNB
from streamnb.consumers.errors import Interrupted
from streamnb.consumers.logic.options import StageOptions
from streamnb.consumers.record import Partition, Record
from streamnb.consumers.state import repair
from streamnb.consumers.state.group import Group
from streamnb.consumers.state.topics import MissingTopic, Plan
from streamnb.consumers.worker import worker
from streamnb.errors import StreamNBError
from streamnb.models import from_bytes
from streamnb.records import Fields, Selector
from tests.stage.commands import counts, untidy
from tests.stage.fake_kafka import Cluster, Process, Scheduler, Transaction

PARTITIONS, WORKERS, WINDOW, SECONDS = 3, 3, 16, 4.0
CLASSES = ("ham", "spam")
SLOW, FAST = -600_000, 1_800_000  # milliseconds


class Miscounted(AssertionError):
    """A label is lost or doubled."""


class WatchedSession(worker.Session):
    def run(self):
        self.host.session = self
        try:
            super().run()
        finally:
            self.host.session = None


class Simulation:
    """With `feedback`, labels also come later, in every way. `repair` is None, "skip" or "rename".

    An `untidy` stream has several shapes of record, fields that come, go and change type, records that are sent
    twice, ids that are used again, and producers whose clocks are wrong. Its window holds all its messages: where
    one overflows, wrong stamps and mistyped ids together leave a lane only a guess (see test_clocks.py).
    """

    def __init__(self, seed, feedback=False, repair=None, untidy=False, messages=60):
        self.random = random.Random(seed)
        self.scheduler = Scheduler(self.random)
        self.cluster = Cluster(self.scheduler, self.random.choice((4096, 1_000_000)))
        self.feedback, self.repair, self.untidy, self.count = feedback, repair, untidy, messages
        history = 100 if repair == "skip" else self.random.choice((1.5, 3, 100))
        self.plan = Plan("g", ("in",), "out", "labels" if feedback else None, history)
        for topic in "in", "labels", "out":
            self.cluster.create(topic, PARTITIONS)
        self.processes, self.events = [], Counter()
        self.messages, self.places, self.inline, self.answers = {}, {}, set(), []
        self.labels, self.mistyped = [], 0  # (timestamp, message's name, label), in the order sent
        self.bad_period, self.pending, self.stamp = None, 0, 0

    def start_worker(self):
        process = Process(self.cluster)
        process.session = None
        job = worker.Job(
            self.plan,
            StageOptions(window=self.count if self.untidy else WINDOW),
            MultinomialNB,
            batch_size=self.random.choice((2, 5, 40)),
        )

        def supervise():
            while True:
                try:
                    return worker.Worker(process.connect, job, process).run()
                except Interrupted:  # at its very first request
                    continue

        process.in_background(supervise)
        self.processes.append(process)

    def start(self, job):
        def counted():
            job()
            self.pending -= 1

        self.pending += 1
        self.scheduler.spawn(counted)

    def send(self, topic, number, value, skews=()):
        """Sometimes in a transaction, and sometimes after an aborted one that must never be learned."""
        self.stamp = max(self.stamp + 1, int(self.scheduler.now * 1000))
        log, chance = self.cluster.logs[Partition(topic, number)], self.random.random()
        if chance < 0.05:
            log.append(Record(b'{"text": "aborted", "label": "aborted"}'), aborted := Transaction())
            self.cluster.end(aborted, "aborted")
        transaction = Transaction() if chance > 0.8 else None
        skew = self.random.choice((0, 0, *skews)) if self.untidy else 0
        offset = log.append(Record(json.dumps(value).encode(), timestamp=self.stamp + skew), transaction)
        self.cluster.end(transaction, "committed")
        return offset

    def traffic(self):
        for index in range(self.count):
            self.scheduler.sleep(self.random.choice((0, 0, 3 * SECONDS / self.count)))
            if index == self.count // 3:
                bad_start = self.stamp + 1
            self.send_message(index)
            while self.feedback and index > 4 and self.random.random() < 0.5:
                self.send_label(index)
            if index == self.count // 2:
                self.bad_period = bad_start, self.stamp

    def send_message(self, index):
        name, number = f"m{index}", self.random.randrange(PARTITIONS)
        # Its own word is repeated, so that a model which had learned it would be all but certain.
        message = {"id": name, "text": f"{name} " * 40 + f"shared{index % 4}"}
        if self.untidy:
            message = untidy(message | {"id": "used again"} if index < 4 else message, self.random)
        self.messages[name], skews = message, (SLOW, FAST)
        if not self.feedback or index < 4 or self.random.random() < 0.4:
            message, skews = message | {"label": CLASSES[index % 2]}, (SLOW,)
            self.inline.add(name)
        for _ in range(1 + (self.untidy and self.random.random() < 0.15)):
            self.places[name] = number, self.send("in", number, message, skews)
            self.answers.append(message["id"])
        if "label" in message:
            self.labels.append((self.stamp, name, message["label"]))

    def send_label(self, latest):
        way = self.random.choice(("source", "id", "id", "full", "mistyped"))
        id = f"m{self.random.randint(max(4, latest - (5 if self.untidy else 8)) if way == 'id' else 4, latest)}"
        label = self.random.choice((*CLASSES, *CLASSES, None))
        value = {"id": id, "label": label} if label else {"id": id, "forget": True}
        (number, offset), anywhere = self.places[id], self.random.randrange(PARTITIONS)
        if way == "source":
            value["source"] = {"topic": "in", "partition": number, "offset": offset}
        elif way == "full":
            value |= self.messages[id]
        elif way == "mistyped":
            value["id"] = "no such message"
        # Between partitions only the clocks can tell which label is the later, so wrong ones stay within one.
        skews = (FAST,) if id in self.inline else (SLOW, FAST)
        self.send("labels", number if way == "id" or self.untidy else anywhere, value, skews)
        if way == "mistyped":
            self.mistyped += 1
        else:
            self.labels.append((self.stamp, id, label))

    def chaos(self):
        self.cluster.error_rate, end = 0.004, self.scheduler.now + SECONDS
        while self.scheduler.now < end:
            self.scheduler.sleep(self.random.expovariate(2))
            process = self.random.choice(self.processes)
            event = self.random.choice(("kill", "freeze", "stop", "rebalance"))
            self.events[event] += 1
            if event == "freeze":
                process.silence(self.random.uniform(0.1, 2))
            elif event == "rebalance":
                self.cluster.is_rebalancing = True
            else:
                process.kill() if event == "kill" else process.stop.set()
                self.processes.remove(process)
                self.start_worker()
        self.cluster.error_rate = 0

    def operator(self):
        def has_learned_the_bad_period():
            unread = [
                record
                for partition, log in self.cluster.logs.items()
                if partition.topic in self.plan.sources
                for record in log.read(self.cluster.committed.get(partition, (0,))[0])[0]
            ]
            return self.bad_period and all(record.timestamp > self.bad_period[1] for record in unread)

        while not has_learned_the_bad_period():
            self.scheduler.sleep(0.1)
        process = Process(self.cluster)
        while True:
            try:
                skip = [self.bad_period] if self.repair == "skip" else []
                exported = repair.export(Group(process.connect(), "g", process), skip, before_replace=True)
                model = through_a_file(exported)
                process.sleep(self.random.uniform(0, 0.5))
                renames = {"spam": "junk"} if self.repair == "rename" else {}
                repair.replace(Group(process.connect(), "g", process), model, renames)
                return
            except Interrupted, MissingTopic:
                continue
            except StreamNBError as error:  # an earlier try that seemed to fail, or a trim since the export
                assert "came first" in str(error) or "--history" in str(error)

    def is_settled(self):
        cluster = self.cluster
        if self.pending or cluster.is_rebalancing or len(cluster.members) != WORKERS:
            return False
        end = cluster.logs[Partition("g-lessons", 0)].edge("high")
        return all(p.session and p.session.learner.progress.position == end for p in self.processes) and all(
            cluster.committed.get(partition, (0,))[0] == log.edge("high")
            for partition, log in cluster.logs.items()
            if partition.topic in self.plan.sources
        )

    def run(self):
        with mock.patch.object(worker, "Session", WatchedSession):
            for _ in range(WORKERS):
                self.start_worker()
            for job in self.traffic, self.chaos, *([self.operator] if self.repair else []):
                self.start(job)
            self.scheduler.run_until(self.is_settled, 120)
            models = [process.session.learner.model for process in self.processes]
            outsider = Process(self.cluster)
            self.start(lambda: models.append(repair.export(Group(outsider.connect(), "g", outsider)).model))
            for process in self.processes:
                process.kill()
            self.scheduler.run_until(lambda: not self.pending and not self.scheduler._queue, 120)
        self.events["trims"] += self.cluster.logs[Partition("g-lessons", 0)].start > 0
        self.check(models)
        return self.events

    def expected_model(self):
        """One pass over the labels that stand. A message that was forgotten leaves only its fields' names."""
        first, last = self.bad_period if self.repair == "skip" else (0, 0)
        kept = [(name, label) for stamp, name, label in self.labels if not (label and first <= stamp <= last)]
        model = MultinomialNB()
        selector = Selector(Fields(model))
        for name, label in dict(kept).items():
            selection = selector.read(self.messages[name], True)
            selector.fields.join(selection.new or {})
            if label:
                model.learn_one(selection.x, "junk" if (label, self.repair) == ("spam", "rename") else label)
        return model

    def check(self, models):
        expected = self.expected_model()
        for model in models:
            if counts(model) != counts(expected):
                raise Miscounted
            assert model.fields == expected.fields
        outputs = [json.loads(record.value) for record in self.cluster.records("out")]
        assert sorted(output["id"] for output in outputs) == sorted(self.answers)
        assert len(self.cluster.records("g-dead-letters")) == self.mistyped
        labelled = Counter(name for _, name, _ in self.labels)
        for output in () if self.untidy else outputs:  # a large number alone can make it certain
            if output["id"] in self.inline and labelled[output["id"]] == 1:
                assert (output["confidence"] or 0) < 0.9999, "scored by a model that knew its label"


def through_a_file(learner):
    return from_bytes(learner.to_bytes())
