"""A re-entrant lock that costs nothing when no other thread wants it.

Taking a `threading.RLock` would be a tenth of a short message's time. Compiled code keeps the GIL between
a test and an assignment, so a flag will do, until someone else asks.

It is no context manager, because Ctrl-C can strike between `__enter__` and the body of a `with`, and would
leave it held. Only compiled code takes it, where no signal handler runs before the `try`.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

import cython
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.cpython.pythread import PyThread_get_thread_ident


class Lock:
    def __init__(self) -> None:
        self.queue = threading.RLock()
        self.queued = 0  # threads that hold the queue or wait for it
        self.brief_holder = 0

    def acquire(self) -> cython.bint:
        """For compiled callers. Returns whether the flag did, which `release` must be told."""
        if self.queued or self.brief_holder:
            self.join_queue()
            return False
        self.brief_holder = PyThread_get_thread_ident()
        return True

    def release(self, brief: cython.bint) -> cython.int:
        if brief:
            self.brief_holder = 0
        else:
            self.queue.release()
            self.queued -= 1
        return 0

    def join_queue(self) -> cython.int:
        """Takes the lock for a long call, during which others should sleep. `release(False)` ends it."""
        self.queued += 1
        acquired: cython.bint = False
        try:
            while self.brief_holder and self.brief_holder != cython.cast(
                cython.ulong, PyThread_get_thread_ident()
            ):
                time.sleep(1e-5)
                PyErr_CheckSignals()
            acquired = self.queue.acquire()
        finally:
            self.queued -= not acquired  # Ctrl-C while waiting
        return 0

    def run(self, job: Callable[..., Any], *arguments: Any) -> Any:
        """For Python callers: the job's result, with the lock held meanwhile."""
        self.join_queue()
        try:
            return job(*arguments)
        finally:
            self.release(False)
