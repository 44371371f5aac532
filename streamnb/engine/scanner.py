"""Text to tokens: NFKC, case folding and splitting in one pass. Changing this changes the model file format."""

import unicodedata
from collections.abc import Iterable

import cython
import numpy as np
from cython.cimports.streamnb.engine.bag import Bag
from cython.cimports.streamnb.engine.hashing import EMPTY_KEY, extend_key
from cython.cimports.streamnb.engine.vocabulary import Vocabulary

from streamnb.engine import characters
from streamnb.engine.arrays import grown
from streamnb.errors import BadMessage
from streamnb.limits import MAX_MESSAGE_BYTES

TOKEN = np.dtype([("key", "u8"), ("start", "i4"), ("end", "i4"), ("kind", "i4"), ("capitals", "i4")])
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
        self.stop_words = None
        if stop_words:
            bag = Bag()
            self.count(" ".join(stop_words), bag)
            self.stop_words = Vocabulary()
            self.stop_words.admit(bag)
        self.ngrams = ngrams

    def scan(self, text: str, bag: Bag) -> cython.int:
        """Writes the folded tokens into the bag's characters, and describes them in `tokens`."""
        if len(text) > LONGEST_TEXT:
            raise BadMessage(f"a text is longer than {MAX_MESSAGE_BYTES:,} characters")
        if self.tokens.shape[0] > 1 << 18:
            self.tokens = np.zeros(256, TOKEN)
        # Most texts need no more than a look-up for each character. The others are prepared, and split again.
        if self.split(text, bag, NEEDS_NFKC):
            text = unicodedata.normalize("NFKC", text)
            if len(text) > LONGEST_TEXT:
                raise BadMessage(f"a text expands to more than {MAX_MESSAGE_BYTES:,} characters")
            if self.split(text, bag, FOLDS_LONG):
                self.split(characters.expand_long_folds(text), bag, 0)
        return 0

    def split(self, text: str, bag: Bag, unprepared: cython.uint) -> cython.int:
        """Gives up, returning 1, at a character that has the `unprepared` flag."""
        bag.reserve_characters(2 * len(text))
        self.size = 0
        token = cython.declare(Token, Token(EMPTY_KEY, bag.written, bag.written, SPACE, 0))
        character: cython.Py_UCS4
        for character in text:
            traits: cython.uint = TRAITS[ord(character)]
            if not traits:
                traits = TRAITS[ord(character)] = traits_of(character)
            if traits & unprepared:
                return 1
            kind: cython.int = traits >> KIND_SHIFT
            if kind != WORD or token.kind != WORD:
                if kind == INVISIBLE:
                    continue
                if kind != MARK or token.kind == SPACE:
                    if token.kind != SPACE:
                        token.start = token.end = self.close_token(bag, token)
                    if kind == SPACE or (kind == PUNCTUATION and not self.punctuation):
                        token.kind = SPACE
                        continue
                    token.key, token.kind, token.capitals = EMPTY_KEY, WORD if kind == MARK else kind, 0
            bag.characters[token.end] = traits & FOLDED
            token.key = extend_key(token.key, traits & FOLDED)
            token.capitals += traits & CAPITAL != 0
            token.end += 1
        bag.written = token.end if token.kind == SPACE else self.close_token(bag, token)
        return 0

    def close_token(self, bag: Bag, token: Token) -> cython.int:
        """Returns where the next token starts."""
        if self.stop_words is not None and self.stop_words.find(token.key) >= 0:
            return token.start
        if self.size == self.tokens.shape[0]:
            self.tokens = grown(self.tokens, self.size + 1)
        self.tokens[self.size] = token
        self.size += 1
        bag.characters[token.end] = ord(" ")
        return token.end + 1

    def count(self, text: str, bag: Bag) -> cython.int:
        """Adds the text's tokens and n-grams to the bag, under its open field if it has one."""
        self.scan(text, bag)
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
