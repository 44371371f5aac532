"""The partitions of one number, from each input and from the labels topic, and the order of their records.

1. With a labels topic, records are taken in timestamp order, so a lane waits for a partition that has
   records not yet fetched.
2. A label whose message is not in the window waits while the input goes ahead, to the end that it had then.
   What is taken ahead in this way is the lane's lead.
3. Neither a timestamp nor a waiting label may cost another label its message. A label whose message is about to
   leave the window is taken at once, after those before it. And while some labels are out of sight, the lead is
   at most half a window, which the window holds on top of its stated size.
"""

import itertools

from streamnb.consumers.clients.client import Client
from streamnb.consumers.logic.stage import Stage
from streamnb.consumers.record import Partition, Record
from streamnb.consumers.worker.feed import Feed
from streamnb.consumers.worker.finder import InputFinder
from streamnb.consumers.worker.lookout import Lookout

STEP_AHEAD = 16


def most_lead(window: int) -> int:
    return max(1, window // 2)


class Lane:
    """`lead` is the one that was committed with the labels' offset."""

    def __init__(
        self, feeds: list[Feed], stage: Stage, finder: InputFinder, client: Client, window: int, lead: int
    ) -> None:
        self.feeds, self.finder, self.lead = feeds, finder, lead
        self._stage, self._client, self._most_lead = stage, client, most_lead(window)
        self._inputs = [feed for feed in feeds if not feed.origin.is_labels]
        self.labels = next((feed for feed in feeds if feed.origin.is_labels), None)
        self._lookout = None if self.labels is None else Lookout(self.labels, finder, stage)
        self._urgent: Record | None = None  # labels up to this one are due, whatever their stamps
        self._room = 0  # messages that may be taken before the next look
        self._gain = 0  # labels, from giving up on those that wait
        self._ends: dict[Partition, int] = {}
        self._ends_serve_before = 0  # labels fetched before the ends were asked for

    def take_over(self, old: Lane) -> None:
        """Keeps the window of a lane from before a rebalance, if this one goes on from just where it was."""
        ours, theirs = ([(feed.origin, feed.offset) for feed in lane.feeds] for lane in (self, old))
        if ours == theirs:
            self.finder.take_over(old.finder)

    def advance(self, limit: int, now: int) -> int:
        """Processes up to `limit` records, and returns how many."""
        done = 0
        while done < limit and (step := self._step(limit - done, now)):
            done += step
        return done

    def _step(self, limit: int, now: int) -> int:
        labels, lookout = self.labels, self._lookout
        inputs = sorted(filter(len, self._inputs), key=Feed.timestamp)
        if labels is None or lookout is None:
            return self._process(inputs[0], limit, now) if inputs else 0
        if any(feed.is_awaited for feed in self.feeds) or not (inputs or len(labels)):
            return 0
        if not len(labels):
            return self._take_input(inputs, limit, now)
        if inputs and (self._room <= 0 or (self._urgent and self._urgent.offset < labels.offset)):
            if not lookout.is_ready:
                return 0
            self._urgent, self._room, self._gain = lookout.look()
        if due := self._labels_due(labels, inputs[0], limit, now) if inputs else limit:
            return self._take_labels(labels, lookout, inputs, due, now)
        return self._take_input([*inputs, labels], min(limit, self._room), now)

    def _labels_due(self, labels: Feed, first_input: Feed, limit: int, now: int) -> int:
        """A stamp in the future is surely wrong, and so holds nothing back."""
        start, through = first_input.timestamp(), self._urgent.offset if self._urgent else -1
        due = itertools.takewhile(
            lambda r: not start <= r.timestamp <= now or r.offset <= through, labels.upcoming(limit)
        )
        return sum(1 for _ in due)

    def _take_input(self, feeds: list[Feed], limit: int, now: int) -> int:
        """From the first feed, until the time of any other."""
        first, *others = feeds
        if others:
            until = min(map(Feed.timestamp, others))
            limit = sum(1 for _ in itertools.takewhile(lambda r: r.timestamp <= until, first.upcoming(limit)))
        self.lead = 0
        return self._process(first, limit, now)

    def _take_labels(self, labels: Feed, lookout: Lookout, inputs: list[Feed], count: int, now: int) -> int:
        if done := self._process(labels, count, now, is_patient=True):
            self._shorten_lead(lookout, labels.records[labels.head - done : labels.head])
            return done
        label, urgent = labels.records[labels.head], self._urgent
        if inputs and self._room <= 0:  # one more message would cost a label behind this one its own
            if (
                urgent
                and self._gain <= 0
                and inputs[0].timestamp() <= label.timestamp <= min(urgent.timestamp, now)
            ):
                # By both their stamps it is the other that is too late, and no more are lost by believing them.
                self._urgent, self._room = None, self._most_lead // 4 + 1
                return self._take_input([*inputs, labels], 1, now)
        elif not lookout.is_ready:
            return 0
        elif self._may_lead(lookout, inputs) and self._has_more_input(labels, label):
            ahead = self._process(inputs[0], min(STEP_AHEAD, self._room), now) if inputs else 0
            self.lead += ahead
            return ahead
        return self._process(labels, 1, now)

    def _may_lead(self, lookout: Lookout, inputs: list[Feed]) -> bool:
        """Labels out of sight are at risk only once the window is full, and the input has passed some in sight."""
        if self.lead < self._most_lead or lookout.sees_all or not inputs:
            return True
        window = self.finder.window
        return not (
            window
            and window.is_full(min(STEP_AHEAD, self._room))
            and lookout.sees_any_before(inputs[0].timestamp())
        )

    def _shorten_lead(self, lookout: Lookout, taken: list[Record]) -> None:
        """Input up to a message that has had its label is no longer ahead."""
        for label in taken[-STEP_AHEAD:] if self.lead else ():
            if message := lookout.message_of(label):
                ahead = sum(
                    feed.offset - message.offset - 1 for feed in self._inputs if feed.origin is message.origin
                )
                self.lead = min(self.lead, ahead)

    def _has_more_input(self, labels: Feed, label: Record) -> bool:
        if self._inputs and label.offset >= self._ends_serve_before:
            self._ends = self._client.offsets([feed.origin.partition for feed in self._inputs], "high")
            self._ends_serve_before = labels.position
        return any(feed.offset < self._ends[feed.origin.partition] for feed in self._inputs)

    def _process(self, feed: Feed, count: int, now: int, is_patient: bool = False) -> int:
        done = self._stage.process(feed.origin, feed.upcoming(count), self.finder, now, is_patient)
        feed.head += done
        if feed is not self.labels:
            self._room -= done
        elif not len(feed) and feed.position >= feed.end:
            self.lead = 0
        return done
