"""Text to tokens: NFKC, case folding and splitting in one pass. Changing this changes the model file format."""

import unicodedata
from collections.abc import Iterable

import cython
import numpy as np
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.features.hashing import EMPTY_KEY, extend_key
from cython.cimports.streamnb.engine.features.vocabulary import Vocabulary

from streamnb.engine.arrays import struct_type
from streamnb.engine.features import characters
from streamnb.errors import BadMessage
from streamnb.limits import MAX_MESSAGE_BYTES

TOKEN = struct_type(("key", "u8"), ("start", "i4"), ("end", "i4"), ("kind", "i4"), ("capitals", "i4"))
KINDS = {
    "space": SPACE,
    "word": WORD,
    "ideograph": IDEOGRAPH,
    "symbol": SYMBOL,
    "punctuation": PUNCTUATION,
    "mark": MARK,
    "invisible": INVISIBLE,
}
LONGEST_TEXT = cython.declare(cython.Py_ssize_t, MAX_MESSAGE_BYTES)

# A character's traits, worked out when it is first met: its folded form, these flags, and its kind on top.
TRAITS = cython.declare(cython.uint[::1], np.zeros(0x110000, np.uint32))
FOLDED = cython.declare(cython.const[cython.uint], (1 << 21) - 1)
CAPITAL = cython.declare(cython.const[cython.uint], 1 << 21)
NEEDS_NFKC = cython.declare(cython.const[cython.uint], 1 << 22)
FOLDS_LONG = cython.declare(cython.const[cython.uint], 1 << 23)
KIND_SHIFT = cython.declare(cython.const[cython.int], 24)


def traits_of(character: str) -> int:
    flags = 0
    normal = unicodedata.normalize("NFKC", character)
    if not characters.normalises_alone(character) or len(normal.casefold()) > 1:
        flags, normal = NEEDS_NFKC, character
    folded = normal.casefold()
    if len(folded) > 1:
        flags, folded = flags | FOLDS_LONG, normal
    return ord(folded) | flags | CAPITAL * normal.isupper() | KINDS[characters.kind_of(folded)] << KIND_SHIFT


class Scanner:
    def __init__(
        self, ngrams: int = 1, stop_words: Iterable[str] = (), binary: bool = False, punctuation: bool = False
    ) -> None:
        self.ngrams, self.binary, self.punctuation = 1, binary, punctuation
        self.tokens = np.zeros(256, TOKEN)
        self.stop_words: Vocabulary = None
        if stop_words:
            bag = Bag()
            self.count(" ".join(stop_words), bag)
            self.stop_words = Vocabulary()
            self.stop_words.reserve_for(bag)
            self.stop_words.admit(bag)
        self.ngrams = ngrams

    def scan(self, text: str, bag: Bag) -> cython.int:
        """Writes the folded tokens into the bag's characters, and describes them in `tokens`."""
        if len(text) > LONGEST_TEXT:
            raise BadMessage(f"a text is longer than {MAX_MESSAGE_BYTES:,} characters")
        if self.tokens.shape[0] > 1 << 20:
            self.tokens = np.zeros(256, TOKEN)
        # Most texts need no more than a look-up for each character. The others are prepared, and split again.
        if self.split(text, bag, NEEDS_NFKC):
            text = unicodedata.normalize("NFKC", text)
            if len(text) > LONGEST_TEXT:
                raise BadMessage(f"a text expands to more than {MAX_MESSAGE_BYTES:,} characters")
            if self.split(text, bag, FOLDS_LONG):
                self.split(characters.expand_long_folds(text), bag, 0)
        return 0 if self.stop_words is None else self.drop_stop_words(bag)

    def split(self, text: str, bag: Bag, unprepared: cython.uint) -> cython.int:
        """Gives up, returning 1, at a character that has the `unprepared` flag."""
        bag.reserve_characters(2 * len(text) + 2)
        if len(text) + 1 >= self.tokens.shape[0]:
            self.tokens = np.empty(2 * len(text) + 2, TOKEN)
        # Where a word ends is unpredictable, so nothing branches on it. Each character rewrites the open token,
        # and masks choose between going on and starting afresh.
        kept_kinds: cython.uint = ~(1 << SPACE | (0 if self.punctuation else 1 << PUNCTUATION))
        key: cython.ulonglong = 0
        size: cython.Py_ssize_t = 0
        end: cython.Py_ssize_t = bag.written
        capitals: cython.int = 0
        open_kind: cython.int = 0
        character: cython.Py_UCS4
        for character in text:
            traits: cython.uint = TRAITS[ord(character)]
            if not traits:
                traits = TRAITS[ord(character)] = traits_of(character)
            if traits & unprepared:
                return 1
            kind: cython.int = traits >> KIND_SHIFT
            going_on: cython.Py_ssize_t = (kind == WORD) & (open_kind == WORD)
            if kind >= MARK:
                if kind == INVISIBLE:
                    continue
                kind, going_on = open_kind or WORD, open_kind != 0
            token = cython.address(self.tokens[size])
            token.key, token.end, token.kind, token.capitals = key, end, open_kind, capitals
            closing: cython.Py_ssize_t = (open_kind != 0) - going_on
            size += closing
            end += closing
            key = extend_key(key & -going_on, traits & FOLDED ^ EMPTY_KEY & (going_on - 1))
            capitals += traits & CAPITAL != 0
            bag.characters[end] = traits & FOLDED
            kept: cython.int = kept_kinds >> kind & 1
            end += kept
            open_kind = kind & -kept
        self.tokens[size] = Token(key, 0, end, open_kind, capitals)
        self.size = size + (open_kind != 0)
        return self.close_tokens(bag)

    def close_tokens(self, bag: Bag) -> cython.int:
        """Does once a token what `split` leaves out to save work on each character."""
        start = bag.written
        capitals_before: cython.int = 0
        for index in range(self.size):
            token = cython.address(self.tokens[index])
            token.start, start = start, token.end + 1
            token.capitals, capitals_before = token.capitals - capitals_before, token.capitals
            bag.characters[token.end] = ord(" ")
        bag.written = start
        return 0

    def drop_stop_words(self, bag: Bag) -> cython.int:
        """Closes the gaps too, because an n-gram is spelled as one span of characters."""
        size: cython.int = 0
        end = self.tokens[0].start
        for index in range(self.size):
            token = self.tokens[index]
            if self.stop_words.find(token.key) < 0:
                for offset in range(token.end + 1 - token.start):
                    bag.characters[end + offset] = bag.characters[token.start + offset]
                token.start, token.end = end, end + token.end - token.start
                self.tokens[size] = token
                size, end = size + 1, token.end + 1
        self.size = size
        return 0

    def count(self, text: str, bag: Bag) -> cython.int:
        """Adds the text's tokens and n-grams to the bag, under its open field if it has one."""
        self.scan(text, bag)
        bag.reserve(min(self.size * self.ngrams, 1 << 12))
        for first in range(self.size):
            token = self.tokens[first]
            key = bag.key_of(token.start, token.end, bag.prefix_key) if bag.prefix_end else token.key
            for last in range(first, min(first + self.ngrams, self.size)):
                if last > first:
                    key = bag.key_of(self.tokens[last - 1].end, self.tokens[last].end, key)
                index = bag.add(key, 1.0, token.start, self.tokens[last].end)
                if self.binary:
                    bag.entries[index].value = 1.0
        return 0

    def tally(self, text: str, bag: Bag) -> dict[str, int]:
        bag.clear()
        self.count(text, bag)
        return {
            bag.spelling(index): cython.cast(cython.long, bag.entries[index].value)
            for index in range(bag.size)
        }
