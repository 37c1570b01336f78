"""The library's messages, which go to stderr unless they are sent to a logger."""

from __future__ import annotations

import atexit
import logging

from ._calls import callback, decode, keep
from ._library import lib


@callback("vis", has_error=False)
def _LOG(logger: logging.Logger, level: int, message: bytes) -> None:
    logger.log(
        (logging.INFO, logging.WARNING, logging.ERROR)[min(max(level, 1), 3) - 1],
        "%s",
        decode(message),
    )


def log_to(logger: logging.Logger | None) -> None:
    """For the whole process. None restores stderr."""
    lib.rh_set_log_callback(logger and _LOG, logger and keep(logger))


# The export thread must not call into an interpreter that is gone.
atexit.register(log_to, None)
