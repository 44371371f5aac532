"""Recognises the message that was just predicted, so that learning it need not read it again."""

from typing import Any

import cython


class LastMessage:
    """A text, or a flat dict's names and values. They are immutable, so identity tells them; the dict is not kept.

    `scored` says whether the kernel's scores are those of its bag, whatever filled that.
    """

    def __init__(self) -> None:
        self.parts: list[Any] = [None]
        self.forget()

    def forget(self) -> cython.void:
        self.size, self.scored = -1, False

    def note(self, x: Any) -> cython.int:
        if type(x) is str:
            self.parts[0], self.size = x, 1
        elif type(x) is dict:
            while len(self.parts) < 2 * len(x):
                self.parts.append(None)
            self.size = 0
            for name, value in cython.cast(dict, x).items():
                self.parts[self.size], self.parts[self.size + 1] = name, value
                self.size += 2
        return 0

    def matches(self, x: Any) -> cython.bint:
        if type(x) is not dict:
            return self.size == 1 and x is self.parts[0]
        if self.size != 2 * len(x):
            return False
        place: cython.Py_ssize_t = 0
        for name, value in cython.cast(dict, x).items():
            if name is not self.parts[place] or value is not self.parts[place + 1]:
                return False
            place += 2
        return True
