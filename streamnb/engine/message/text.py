"""The features of a text: words, pairs, pieces of words and shapes. They are part of the model file format."""

import cython
from cython.cimports.libc.math import ilogb
from cython.cimports.streamnb.engine.features.bag import Bag
from cython.cimports.streamnb.engine.features.hashing import extend_key
from cython.cimports.streamnb.engine.features.scanner import IDEOGRAPH, PUNCTUATION, WORD, Scanner
from cython.cimports.streamnb.engine.message.groups import PAIRS, PIECES, SHAPES, WORDS

# Every word counts. The other features repeat the words, and on a long text do not pay for their time.
PAIRED_HEAD = cython.declare(cython.int, 96)
PAIRED_TAIL = cython.declare(cython.int, 64)
# Pieces make up for having few words, so a text has fewer of them the longer it is.
PIECES_AND_CHARACTERS = cython.declare(cython.int, 500)
FEWEST_PIECES = cython.declare(cython.int, 16)
SHAPED_TOKENS = cython.declare(cython.int, 48)
# Past every code point, so that no spelling gives these keys.
MARK = cython.declare(cython.const[cython.ulonglong], 1 << 21)


class TextFeatures:
    """Only words and pairs are spelled. Many texts share a piece or a shape, so one text's spelling of it
    would outlast that text's unlearning. In `explaining`, a piece is spelled as its word."""

    def __init__(self) -> None:
        self.scanner = Scanner(punctuation=True)
        self.explaining = False

    def add(self, text: str, bag: Bag) -> cython.int:
        """Adds the features under the bag's open field, and closes it."""
        bag.group = WORDS
        self.scanner.count(text, bag)
        size, field = self.scanner.size, bag.prefix_key
        if size:
            seed = extend_key(field, MARK + PAIRS)
            self.add_pairs(bag, seed, 0, min(size, PAIRED_HEAD))
            self.add_pairs(bag, seed, max(size - PAIRED_TAIL, PAIRED_HEAD - 1), size)
            if not self.explaining:
                bag.close_field()
            self.add_edges(bag, seed)
            self.add_pieces(bag, extend_key(field, MARK + PIECES))
            self.add_shapes(bag, extend_key(field, MARK + SHAPES))
        return bag.close_field()

    def length(self) -> cython.int:
        """Of the tokens, with a space after each."""
        return self.scanner.tokens[self.scanner.size - 1].end - self.scanner.tokens[0].start + 1

    def add_pairs(self, bag: Bag, seed: cython.ulonglong, first: cython.int, last: cython.int) -> cython.int:
        bag.group = PAIRS
        for index in range(first + 1, last):
            left, right = self.scanner.tokens[index - 1], self.scanner.tokens[index]
            if left.kind == PUNCTUATION and right.kind == PUNCTUATION:
                continue
            bag.add(extend_key(extend_key(seed, left.key), right.key), 1.0, left.start, right.end)
        return 0

    def add_edges(self, bag: Bag, seed: cython.ulonglong) -> cython.int:
        """The first and last tokens, each paired with its end of the text."""
        for side in range(2):
            token = self.scanner.tokens[side * (self.scanner.size - 1)]
            key = extend_key(extend_key(seed, MARK + side), token.key)
            bag.add(key, 1.0, token.start, token.end if self.explaining else token.start)
        return 0

    def add_pieces(self, bag: Bag, seed: cython.ulonglong) -> cython.int:
        """Each run of four characters in a word and the spaces around it, with every digit as 0. In a script
        without spaces, each run of three. A window holds its run as 16 bits a character."""
        bag.group = PIECES
        allowance: cython.int = max(PIECES_AND_CHARACTERS - self.length(), FEWEST_PIECES)
        tokens_window: cython.ulonglong = 0
        for index in range(self.scanner.size):
            token = self.scanner.tokens[index]
            end = token.end if self.explaining else token.start
            initial: cython.uint = ord("0") if token.kind == WORD else bag.characters[token.start]
            tokens_window = (tokens_window ^ initial) << 16
            if token.kind == IDEOGRAPH:
                bag.add(extend_key(seed, tokens_window), 1.0, token.start, end)
                allowance -= 1
            elif token.kind == WORD and token.end - token.start > 2:
                window: cython.ulonglong = ord(" ")
                for place in range(token.start, min(token.end + 1, token.start + 2 + allowance)):
                    character = bag.characters[place]
                    window = window << 16 ^ (ord("0") if ord("0") <= character <= ord("9") else character)
                    if place >= token.start + 2:
                        bag.add(extend_key(seed, window), 1.0, token.start, end)
                allowance -= token.end - token.start - 1
            if allowance <= 0:
                break
        return 0

    def add_shapes(self, bag: Bag, seed: cython.ulonglong) -> cython.int:
        """The text's length, and each pair of tokens reduced to their capitals, digits and punctuation."""
        bag.group = SHAPES
        length: float = self.length()
        start = bag.written
        if self.explaining:
            bag.write("(shape)", 0)
        bag.add(extend_key(seed, MARK + ilogb(length * length)), 1.0, start, bag.written)
        previous: cython.ulonglong = 0
        for index in range(min(self.scanner.size, SHAPED_TOKENS)):
            token = self.scanner.tokens[index]
            shape: cython.ulonglong = token.key if token.kind == PUNCTUATION else token.kind
            if token.kind == WORD:
                digits: cython.int = 0
                for place in range(token.start, token.end):
                    digits += ord("0") <= bag.characters[place] <= ord("9")
                all_digits: cython.int = digits == token.end - token.start
                shape |= min(token.capitals, 2) << 3 | min(digits, 12) << 5 | all_digits << 9
            bag.add(extend_key(extend_key(seed, previous), shape), 1.0, start, bag.written)
            previous = shape
        return 0
