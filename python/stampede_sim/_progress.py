"""Showing how far long work has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

BAR_WIDTH = 16
LINE_WIDTH = 79


@dataclass(frozen=True)
class Progress:
    """How far the work has come."""

    text: str
    """One line for a person, such as "12 of 70 runs done"."""
    share: float | None
    """From 0 to 1. A search does not know it."""


Listener = Callable[[Progress], object]


@contextmanager
def listener(choice: bool | Listener | None) -> Iterator[Listener]:
    """What to call with each report of progress. By default, a bar shows only where a person is watching."""
    if choice is None:
        choice = "ipykernel" in sys.modules or sys.stderr.isatty()
    if callable(choice):
        yield choice
        return
    is_drawn = False

    def draw(progress: Progress) -> None:
        nonlocal is_drawn
        is_drawn = True
        bar = "" if progress.share is None else f"[{'#' * round(progress.share * BAR_WIDTH):{BAR_WIDTH}}] "
        _replace_line(bar + progress.text)

    try:
        yield draw if choice else lambda _: None
    finally:
        if is_drawn:
            _replace_line("")


def _replace_line(text: str) -> None:
    # Terminals and notebooks both go back to the start of the line at a carriage return.
    print(f"\r{text:{LINE_WIDTH}.{LINE_WIDTH}}", end="" if text else "\r", file=sys.stderr, flush=True)
