"""Models as an evaluation drives them: a list of messages in, their probabilities out."""

import time
from collections import deque

from streamnb.classifier import Classifier
from streamnb.errors import BadMessage
from streamnb.limits import MAX_CLASSES

Answer = dict[str, float] | BadMessage  # probabilities, highest first


class Contender:
    """Predicts each message, and learns its label `delay` messages later; never, if `delay` is None."""

    def __init__(self, model: Classifier, delay: int | None) -> None:
        self.model, self.delay = model, delay
        self.seconds = 0.0
        self._waiting: deque[tuple[dict, str]] = deque()

    def answer(self, xs: list[dict], labels: list[str]) -> list[Answer]:
        start = time.perf_counter()
        answers: list[Answer] = []
        for x, label in zip(xs, labels, strict=True):
            try:
                answers.append(self._step(x, label))
            except BadMessage as error:
                answers.append(error)
        self.seconds += time.perf_counter() - start
        return answers

    def _step(self, x: dict, label: str) -> dict[str, float]:
        if not self.delay:
            return self.model.classify_one(x, label if self.delay == 0 else None, MAX_CLASSES)
        if len(self._waiting) > self.delay:
            self.model.learn_one(*self._waiting.popleft())
        # Until its label comes it is unlabelled traffic, which the stage observes too.
        probabilities = self.model.classify_one(x, None, MAX_CLASSES, True)
        self._waiting.append((x, label))
        return probabilities
