"""Ending a job on SIGTERM or SIGUSR1, which is how schedulers ask, or on Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from pyhybrid.errors import Paused
from pyhybrid.log import log

SIGNALS = (signal.SIGTERM, signal.SIGUSR1)


class _Interrupted(Paused):
    """Raised by the handler, which must not print: it may have interrupted a print."""


def _pause() -> None:
    raise _Interrupted


@contextlib.contextmanager
def on_signal(act: Callable[[], None] = _pause) -> Iterator[None]:
    """By default it raises `Paused` at once, for work that is safe to leave at any moment."""
    numbers = SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: act()) for number in numbers}
    try:
        yield
    except _Interrupted:
        log.info("Paused by a signal; what was finished is kept")
        raise Paused from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)


@contextlib.contextmanager
def with_resume_hint(folder: Path) -> Iterator[None]:
    """Adds to a `KeyboardInterrupt` a note on how to go on."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"continue with --out {folder} --resume")
        raise
