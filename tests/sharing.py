"""One broker, or one folder, for all of pytest's processes.

The first process outlives the others, so it starts each thing when it is first asked for, and stops it at the end.
"""

import contextlib
import functools
import threading
from multiprocessing.connection import Client, Listener

import pytest

ADDRESS = pytest.StashKey[str]()


def _lend(listener, running):
    results = {}
    while True:
        with contextlib.suppress(EOFError, ConnectionError), listener.accept() as borrower:
            if not (request := borrower.recv()):
                return
            if request not in results:
                start, *arguments = request
                try:
                    results[request] = running.enter_context(start(*arguments))
                except Exception as error:
                    results[request] = error
            borrower.send(results[request])


@contextlib.contextmanager
def lender():
    """Yields the address to borrow from."""
    with contextlib.ExitStack() as running, Listener(backlog=128) as listener:
        thread = threading.Thread(target=_lend, args=(listener, running), daemon=True)
        thread.start()
        try:
            yield listener.address
        finally:
            with Client(listener.address) as last_borrower:
                last_borrower.send(None)
            thread.join()


def borrow(address, start, *arguments):
    with Client(address) as connection:
        connection.send((start, *arguments))
        result = connection.recv()
    if isinstance(result, Exception):
        raise result
    return result


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        config.stash[ADDRESS] = config.workerinput["lender"]
    else:
        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        config.stash[ADDRESS] = stack.enter_context(lender())


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["lender"] = node.config.stash[ADDRESS]


@pytest.fixture(scope="session")
def shared(pytestconfig):
    """`shared(start, *arguments)` gives what `with start(*arguments)` does. All of them are pickled."""
    return functools.partial(borrow, pytestconfig.stash[ADDRESS])
