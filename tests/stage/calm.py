"""One worker on the simulated cluster, with no faults."""

import json
import random

from streamnb import MultinomialNB
from streamnb.consumers.logic.options import StageOptions
from streamnb.consumers.record import Partition, Record
from streamnb.consumers.state import repair
from streamnb.consumers.state.group import Group
from streamnb.consumers.state.topics import DAY, Plan
from streamnb.consumers.worker.job import Job
from streamnb.consumers.worker.worker import Worker
from tests.stage.fake_kafka import Cluster, Process, Scheduler
from tests.stage.simulation import through_a_file


class Calm:
    """A group whose one worker runs each time that input is given."""

    def __init__(self):
        self.scheduler = Scheduler(random.Random(0))
        self.cluster = Cluster(self.scheduler)
        for topic in "in", "more", "labels", "out":
            self.cluster.create(topic)

    def do(self, job):
        process, results = Process(self.cluster), []
        self.scheduler.spawn(lambda: results.append(job(process)))
        self.scheduler.run_until(lambda: results, 60)
        return results[0]

    def feed(self, records, days_later=0, **options):
        """Returns the period that they are stamped in."""
        self.scheduler.now += 100 + days_later * DAY
        stamp = int(self.scheduler.now * 1000)
        for record in records:
            self.put("in", record, stamp)
        self.run(**options)
        return stamp, stamp + 1

    def put(self, topic, record, timestamp):
        self.cluster.logs[Partition(topic, 0)].append(
            Record(json.dumps(record).encode(), timestamp=timestamp)
        )

    def run(self, inputs=("in",), labels=None, window=100, **options):
        plan, stage = Plan("g", inputs, "out", labels), StageOptions(window=window)
        job = Job(plan, stage, MultinomialNB, exit_at_end=True, **options)
        self.do(lambda process: Worker(process.connect, job, process).run())

    def call(self, function, *arguments, **options):
        return self.do(
            lambda process: function(Group(process.connect(), "g", process), *arguments, **options)
        )

    def export(self, *skip, **options):
        return through_a_file(self.call(repair.export, skip, **options))

    def replace(self, model, renames=None, **options):
        self.call(repair.replace, model, renames or {}, **options)
