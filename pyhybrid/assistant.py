"""A second process, which imports and runs slow libraries while this one imports torch."""

import contextlib
import functools
import gc
import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from pyhybrid.ranks import World

T = TypeVar("T")


class _Assistant:
    """It answers in order, and ends at its first fault."""

    def __init__(self) -> None:
        fork = multiprocessing.get_context("fork")
        self._connection, theirs = fork.Pipe()
        self._process = fork.Process(target=_serve, args=(theirs, self._connection))
        with theirs:
            self._process.start()
        self._asked = 0
        self._answers: list[Any] = []

    def ask(self, call: Callable[[], T]) -> Callable[[], T]:
        with contextlib.suppress(ConnectionError):
            self._connection.send(call)
        self._asked += 1
        return functools.partial(self._answer, self._asked - 1, call)

    def _answer(self, number: int, call: Callable[[], T]) -> T:
        with contextlib.suppress(EOFError, OSError):
            while len(self._answers) <= number:
                self._answers.append(self._connection.recv())
            return self._answers[number]
        return call()  # If this is what failed there, it raises its error here.

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()


_current: _Assistant | None = None


@contextlib.contextmanager
def assistant(world: World) -> Iterator[None]:
    """There is one only while torch is still to be imported, a core is idle and a fork is safe."""
    global _current
    forkable = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    if "torch" in sys.modules or world.size > 1 or world.cores < 2 or not forkable:
        yield
        return
    with contextlib.closing(_Assistant()) as _current:
        try:
            yield
        finally:
            _current = None


def hand_over(function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
    """Returns what waits for the result; or, without an assistant, what computes it.

    The function must be safe to run twice, and neither it nor its arguments may need torch. Its
    result must be small, since the assistant takes no more work while a large one lies unread.
    """
    call = functools.partial(function, *arguments)
    return _current.ask(call) if _current else call


def _serve(connection: Connection, parents_end: Connection) -> None:
    parents_end.close()  # So that the parent's death ends the loop.
    gc.disable()
    with contextlib.suppress(BaseException):
        while True:
            connection.send(connection.recv()())
