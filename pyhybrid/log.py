"""Progress messages. `logging.getLogger("pyhybrid").setLevel("WARNING")` silences them."""

import contextlib
import logging
from collections.abc import Iterator


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), flush=True)


log = logging.getLogger("pyhybrid")
log.addHandler(_Printer())
log.propagate = False
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


@contextlib.contextmanager
def silenced(silent: bool, logger: logging.Logger = log) -> Iterator[None]:
    before, logger.disabled = logger.disabled, logger.disabled or silent
    try:
        yield
    finally:
        logger.disabled = before
