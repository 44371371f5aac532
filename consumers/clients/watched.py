"""A call to a client library that may hang, whatever timeout it was given."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any


class Watched:
    """Starts the call on a thread of its own, which is left behind if it overruns."""

    def __init__(self, job: Callable[[], Any], seconds: float) -> None:
        self._outcome: Future = Future()
        self._deadline = time.monotonic() + seconds
        threading.Thread(target=self._run, args=(job,), daemon=True).start()

    def _run(self, job: Callable[[], Any]) -> None:
        try:
            self._outcome.set_result(job())
        except Exception as error:
            self._outcome.set_exception(error)

    def wait(self) -> None:
        """Until it has ended or overrun. Raises nothing."""
        wait([self._outcome], max(0, self._deadline - time.monotonic()))

    def result(self) -> Any:
        """Raises what the call did, or TimeoutError."""
        self.wait()
        return self._outcome.result(0)
