"""Showing how far long work has come."""

import importlib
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
    if callable(choice):
        yield choice
        return
    is_in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if choice is None:
        choice = is_in_notebook or sys.stderr.isatty()
    if not choice:
        yield lambda _: None
        return
    show = _notebook_line() if is_in_notebook else _terminal_line
    try:
        yield lambda progress: show(_with_bar(progress))
    finally:
        show("")


def _with_bar(progress: Progress) -> str:
    if progress.share is None:
        return progress.text
    return f"[{'#' * round(progress.share * BAR_WIDTH):{BAR_WIDTH}}] {progress.text}"


def _terminal_line(text: str) -> None:
    """Writes over the line that the cursor is on."""
    print(f"\r{text:{LINE_WIDTH}.{LINE_WIDTH}}", end="" if text else "\r", file=sys.stderr, flush=True)


def _notebook_line() -> Callable[[str], object]:
    """Gives a function that replaces the text of one output of the cell. Quick work adds no output."""
    ipython, output = importlib.import_module("IPython.display"), None

    def show(text: str) -> None:
        nonlocal output
        if output:
            output.update({"text/plain": text}, raw=True)
        elif text:
            output = ipython.display({"text/plain": text}, raw=True, display_id=True)

    return show
