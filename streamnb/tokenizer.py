"""Text to the token counts that the count models learn."""

from collections.abc import Iterable
from typing import Any

from streamnb.engine.features.bag import Bag
from streamnb.engine.features.scanner import Scanner
from streamnb.engine.kernels.settings import whole_number
from streamnb.engine.lock import Lock
from streamnb.errors import BadMessageType, BadSetting
from streamnb.stop_words import ENGLISH


class Tokenizer:
    """Splits text in any script into case-folded words, emoji and currency signs, and counts them.

    `ngrams=2` adds pairs of neighbouring tokens, 3 triples too, and so on. `stop_words`, a list or "english",
    are dropped before n-grams are made. With `binary`, a token counts once however often it appears.

    >>> Tokenizer()("WIN £100, win!")
    {'win': 2, '£': 1, '100': 1}
    >>> Tokenizer(ngrams=2, stop_words="english")("Claim your prize")
    {'claim': 1, 'claim prize': 1, 'prize': 1}

    A model that is given one, as `MultinomialNB(tokenizer=...)`, counts the same tokens without making a dict.
    """

    def __init__(
        self, ngrams: int = 1, stop_words: Iterable[str] | str | None = None, binary: bool = False
    ) -> None:
        if isinstance(stop_words, str) and stop_words != "english":
            raise BadSetting(f'stop_words must be a list of words or "english", not {stop_words[:40]!r}')
        words = ENGLISH if isinstance(stop_words, str) else [] if stop_words is None else list(stop_words)
        if not all(isinstance(word, str) for word in words):
            raise BadSetting("stop_words must all be strings")
        self._settings: dict[str, Any] = {
            "ngrams": whole_number("ngrams", ngrams, 1, 8),
            "stop_words": sorted(set(words)),
            "binary": bool(binary),
        }
        self._scanner, self._bag, self._lock = self.scanner(), Bag(), Lock()

    def __call__(self, text: str) -> dict[str, int]:
        if not isinstance(text, str):
            raise BadMessageType(f"a Tokenizer takes a text, not {type(text).__name__}")
        return self._lock.run(self._scanner.tally, str.__str__(text), self._bag)

    def settings(self) -> dict[str, Any]:
        """Its arguments. Stop words are spelled out, so that a saved model does not depend on our list."""
        return {**self._settings, "stop_words": list(self._settings["stop_words"])}

    def scanner(self) -> Scanner:
        """A compiled scanner for one kernel's own use."""
        return Scanner(**self._settings)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenizer) and self._settings == other._settings

    def __hash__(self) -> int:
        return hash(repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, tuple(self._settings.values())

    def __repr__(self) -> str:
        ngrams, words, binary = self._settings.values()
        shown = "english" if words == sorted(ENGLISH) else words or None
        return f"Tokenizer(ngrams={ngrams}, stop_words={shown!r}, binary={binary})"
