"""Feeds the stage's logic directly."""

import json

import msgspec

from streamnb import MultinomialNB
from streamnb.consumers.logic.learner import Learner
from streamnb.consumers.logic.options import StageOptions
from streamnb.consumers.logic.stage import Stage
from streamnb.consumers.logic.stored import Lessons
from streamnb.consumers.logic.window import Finder, Window
from streamnb.consumers.monitoring.statistics import Statistics
from streamnb.consumers.record import Origin, Record

INPUT, LABELS = Origin("in", 0, "a" * 32), Origin("labels", 0, "b" * 32, is_labels=True)
NOW = 1_800_000_000_000


class Rig:
    def __init__(self, model=None, limits=None, learner=None, **options):
        learner = learner or Learner(MultinomialNB() if model is None else model)
        self.model, self.stage = learner.model, Stage(learner, StageOptions(**options), limits)
        self.finder, self.statistics, self.offset, self.lessons = Finder(Window(1000)), Statistics(), 0, []

    def feed(self, values, origin=INPUT, timestamp=None, now=NOW):
        """Returns the outputs."""
        records = []
        for value in values:
            self.offset += 1
            value = value if isinstance(value, bytes) else json.dumps(value).encode()
            records.append(Record(value, timestamp=timestamp or self.offset, offset=self.offset))
        assert self.stage.process(origin, records, self.finder, now) == len(records)
        self.batch = self.stage.take_batch()
        self.statistics.add(self.batch)
        roles = self.stage.learner.fields.roles
        self.lessons += self.batch.lesson_records(roles, min(self.stage.limits.lessons, 512_000))
        return [json.loads(output.value) for output in self.batch.outputs.get(origin, ())]

    def causes(self):
        return [letter.cause for letter in self.batch.dead_letters]

    def follower(self, order=list):
        """The model of another worker, which has only the lessons."""
        learner = Learner(type(self.model)(**self.model.get_params()))
        for record in order(self.lessons):
            learner.replay(msgspec.json.decode(record.value, type=Lessons))
        return learner.model
