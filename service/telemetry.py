"""One span and one log line for each call. Both hold ids and outcomes, never input, output or an error's text."""

import logging
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry.trace import Span, StatusCode, Tracer

from core.errors import Internal, Problem

log = logging.getLogger("quadrangle")


@contextmanager
def observed(tracer: Tracer, operation: str, surface: str) -> Iterator[Span]:
    outcome, started = "ok", time.perf_counter()
    with tracer.start_as_current_span(operation, record_exception=False, set_status_on_exception=False) as span:
        try:
            yield span
        except Problem as problem:
            outcome = problem.code
            raise
        except Exception as error:
            outcome = Internal.code
            span.set_status(StatusCode.ERROR, type(error).__name__)
            log.error("%s failed with %s\n%s", operation, type(error).__name__, _frames(error))
            raise Internal("The server failed at this call. Its log says where.") from None
        finally:
            span.set_attributes({"quadrangle.surface": surface, "quadrangle.outcome": outcome})
            log.info("%s %s %s %.0f ms", surface, operation, outcome, 1000 * (time.perf_counter() - started))


def _frames(error: BaseException) -> str:
    """The traceback without the message, since a database's or a parser's message can quote stored text."""
    cause = f"from {type(error.__cause__).__name__}" if error.__cause__ else ""
    return "".join(traceback.format_tb(error.__traceback__)) + cause
