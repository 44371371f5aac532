"""A re-entrant lock that costs nothing when no other thread wants it.

Taking a `threading.RLock` would be a tenth of a short message's time. Compiled code keeps the GIL between
a test and an assignment, so a flag will do, until someone else asks.
"""

import threading
import time
from typing import Any

import cython
from cython.cimports.cpython.pythread import PyThread_get_thread_ident


class Lock:
    def __init__(self) -> None:
        self.queue = threading.RLock()
        self.queued = 0  # threads that hold the queue or wait for it
        self.brief_holder = 0

    def acquire(self) -> cython.bint:
        """For compiled callers. Returns whether the flag did, which `release` must be told."""
        if self.queued or self.brief_holder:
            self.__enter__()
            return False
        self.brief_holder = PyThread_get_thread_ident()
        return True

    def release(self, brief: cython.bint) -> cython.int:
        if brief:
            self.brief_holder = 0
        else:
            self.__exit__()
        return 0

    def __enter__(self) -> None:
        self.queued += 1
        try:
            while self.brief_holder and self.brief_holder != threading.get_ident():
                time.sleep(1e-5)
            self.queue.acquire()
        except BaseException:  # Ctrl-C while waiting
            self.queued -= 1
            raise

    def __exit__(self, *exception: Any) -> None:
        self.queue.release()
        self.queued -= 1
