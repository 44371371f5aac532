"""Ways to make a call fail at its nth chance. Each returns whether the call was cut short."""

import _testcapi
import ctypes
import sys
from collections.abc import Callable

EVENTS = sys.monitoring.events
# Python runs a signal's handler as a function starts or resumes, as a loop turns, and after a call.
HANDLER_POINTS = (EVENTS.PY_START, EVENTS.PY_RESUME, EVENTS.JUMP, EVENTS.C_RETURN, EVENTS.PY_RETURN)
TOOL = 4
RAW_DOMAIN, RAW_ALLOCATOR = 0, (ctypes.c_void_p * 5)()
ctypes.pythonapi.PyMem_GetAllocator(RAW_DOMAIN, RAW_ALLOCATOR)
set_allocator = ctypes.pythonapi.PyMem_SetAllocator


def with_handler(call: Callable[[], object], chance: int, handler: Callable[[], object]) -> bool:
    """Runs the handler where a signal's could run, and returns whether the call lasted that long."""
    chances = iter(range(chance + 1))

    def maybe_handle(code, *_):
        if code is not with_handler.__code__ and next(chances, None) == chance:
            handler()

    sys.monitoring.use_tool_id(TOOL, "faults")
    for event in HANDLER_POINTS:
        sys.monitoring.register_callback(TOOL, event, maybe_handle)
    try:
        sys.monitoring.set_events(TOOL, sum(HANDLER_POINTS) | EVENTS.CALL | EVENTS.C_RAISE)
        call()
    finally:
        sys.monitoring.set_events(TOOL, 0)
        sys.monitoring.free_tool_id(TOOL)
    return next(chances, None) is None


def interrupt() -> None:
    raise KeyboardInterrupt


def ctrl_c(call: Callable[[], object], chance: int) -> bool:
    try:
        reached = with_handler(call, chance, interrupt)
    except KeyboardInterrupt:
        return True
    assert not reached, "the interrupt was swallowed"
    return False


def no_memory(call: Callable[[], object], chance: int) -> bool:
    """Fails one of Python's allocations. Every array, and every view of one, makes some."""
    try:
        _testcapi.set_nomemory(chance, chance + 1)
        set_allocator(RAW_DOMAIN, RAW_ALLOCATOR)  # numpy's iterators crash if their raw buffers are refused
        call()
    except Exception:  # numpy reports some failed allocations as other errors
        return True
    finally:
        _testcapi.remove_mem_hooks()
    return False
