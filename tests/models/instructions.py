"""Counts the machine instructions of a call, by single-stepping a forked child. Load does not change the count."""

import ctypes
import os
import signal
from collections.abc import Callable

TRACE_ME, SINGLE_STEP = 0, 9


def count_instructions(call: Callable[[], object], most: int) -> int:
    """It gives up at `most`."""
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p]
    if not (child := os.fork()):
        try:
            if ptrace(TRACE_ME, 0, None, None) == 0:
                signal.raise_signal(signal.SIGSTOP)
                call()
                os._exit(0)
        finally:
            os._exit(1)
    for count in range(most):
        _, status = os.waitpid(child, 0)
        if not os.WIFSTOPPED(status):
            assert status == 0, "the call failed, or this system does not let a process trace its child"
            return count
        assert ptrace(SINGLE_STEP, child, None, None) == 0
    os.kill(child, signal.SIGKILL)
    while os.WIFSTOPPED(os.waitpid(child, 0)[1]):
        pass
    return most
