"""Load that goes on while a test does something else."""

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from .node import wait_until


class Repeat:
    """Calls step(0), step(1), ... in a thread for the length of a with statement."""

    def __init__(self, step: Callable[[int], object]) -> None:
        self._step = step
        self._steps_done = 0
        self._stop = threading.Event()
        self._executor = ThreadPoolExecutor(1)

    def __enter__(self) -> "Repeat":
        self._result = self._executor.submit(self._loop)
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        self._stop.set()
        # After an error the step may be blocked until the servers are stopped.
        self._executor.shutdown(wait=error_type is None)
        if error_type is None:
            self._result.result()

    def _loop(self) -> None:
        for number in itertools.count():
            if self._stop.is_set():
                return
            self._step(number)
            self._steps_done += 1

    def wait(self, steps: int) -> None:
        """Wait for that many more steps, or raise what a step raised."""
        goal = self._steps_done + steps
        wait_until(lambda: self._steps_done >= goal or self._result.done(), "the load to go on")
        if self._result.done():
            self._result.result()
