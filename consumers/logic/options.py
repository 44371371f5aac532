"""What shapes the stage's logic: the user's choices, and what the topics take."""

import sys
from dataclasses import dataclass, field

from streamnb.consumers.decoding.values import Decoder, decode_json
from streamnb.consumers.logic.outputs import OutputOptions
from streamnb.consumers.logic.window import WINDOW
from streamnb.records import Fields, Selector

# Six labels of 256 characters, each escaped as six bytes, and the rest of an output record.
_OVERHEAD = 10_000
# How much longer a value can get as it is decoded and encoded again, with its fields' roles.
_GROWTH = 16


@dataclass(frozen=True)
class StageOptions:
    label: str = "label"
    id: str = "id"
    fields: tuple[str, ...] | None = None
    classes: tuple[str, ...] = ()
    window: int = WINDOW
    output: OutputOptions = field(default_factory=OutputOptions)
    decode: Decoder = decode_json
    keeps_lessons: bool = True  # False where nothing would store them

    def selector(self, fields: Fields) -> Selector:
        return Selector(fields, self.label, self.id, self.fields)


@dataclass(frozen=True)
class Limits:
    """The largest record that each topic takes, and whether outputs need a key."""

    output: int = sys.maxsize
    lessons: int = sys.maxsize
    dead_letters: int = sys.maxsize
    needs_key: bool = False
    # How far, in milliseconds, the output topic lets a timestamp lie before and after its own clock.
    before: int = sys.maxsize
    after: int = sys.maxsize

    @staticmethod
    def surely_fits(limit: int) -> int:
        """What is made from a value of at most this size need not be measured."""
        return (limit - _OVERHEAD) // _GROWTH
