"""Waiting in the main thread for what a signal handler puts into a queue."""

import contextlib
import queue
from typing import TypeVar

T = TypeVar("T")


def next_item(items: queue.SimpleQueue[T]) -> T:
    """A signal that comes just before a wait does not interrupt it, so each wait is short."""
    while True:
        with contextlib.suppress(queue.Empty):
            return items.get(timeout=0.5)
