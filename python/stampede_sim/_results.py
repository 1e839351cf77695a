"""What the functions return."""

import base64
import html
import re
import tomllib
from functools import cached_property
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from ._command import PASSED, UNDECIDED, Outcome
from ._errors import StampedeError

if TYPE_CHECKING:
    from pandas import DataFrame

MAIN_TABLES = {"check": "check", "drill": "drill", "tune": "candidates", "breakpoint": "breakpoints"}


class Result:
    """The tables, charts and sentences of one command, held in memory."""

    message: str
    """What the command line prints. If that names a file which was not kept, a last line says so."""
    json: dict[str, Any]
    """What it prints with `--json`."""
    files: dict[str, str]
    """The text of each file that it writes, by name."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self.message = outcome.json["message"].rstrip() + _about_files(outcome)
        self.json = outcome.json
        self.files = outcome.files

    def table(self, name: str) -> "DataFrame":
        """Any of its CSV files as a frame, such as `table("ranking")`."""
        if f"{name}.csv" not in self.files:
            tables = ", ".join(file.removesuffix(".csv") for file in self.files if file.endswith(".csv"))
            raise StampedeError(f"this {self._outcome.verb} has no table `{name}`; it has {tables or 'none'}")
        from ._frames import frame

        return frame(self.files[f"{name}.csv"], [axis["path"] for axis in self.json.get("axes", [])])

    @cached_property
    def runs(self) -> "DataFrame":
        """The figures of each strategy and run."""
        return self.table("drill-runs" if self._outcome.verb == "drill" else "runs")

    @cached_property
    def summary(self) -> "DataFrame":
        """Each figure's mean, range and 95% interval. For a verdict, its rows of passes and failures."""
        return self.table(MAIN_TABLES.get(self._outcome.verb, "summary"))

    @cached_property
    def timeline(self) -> "DataFrame":
        """Each strategy's worst run, over time."""
        return self.table("timeline")

    @cached_property
    def incidents(self) -> "DataFrame":
        """What went wrong, for each strategy and cause."""
        return self.table("incidents")

    def __repr__(self) -> str:
        return self.message

    def _repr_html_(self) -> str:
        """What a notebook shows: the message, then the charts in the order of report.html."""
        page = html.unescape(self.files.get("report.html", ""))
        charts = [svg for name, svg in self.files.items() if name.endswith(".svg")]
        images = [
            f'<img alt="{html.escape(_title(svg))}" style="display: block; max-width: 100%" '
            f'src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
            for svg in sorted(charts, key=lambda svg: page.find(_title(svg)))
        ]
        style = "font-family: monospace; white-space: pre-wrap; word-break: normal"
        return f'<pre style="{style}">{html.escape(self.message)}</pre>' + "".join(images)


def _about_files(outcome: Outcome) -> str:
    """A line about the files that the message names, unless they are on disk."""
    words = re.findall(r"[\w-]+\.\w+", outcome.json["message"])
    names = [name for name in outcome.files if name in words]
    if outcome.is_on_disk or not names:
        return ""
    return (
        f'\nNot saved: {", ".join(names)}. To get the files, call {outcome.verb}() again with out="folder". '
        "Their text is also in `.files`."
    )


def _title(svg: str) -> str:
    """A chart's first text."""
    return ElementTree.fromstring(svg).findtext("{*}text", "").strip()


class Verdict(Result):
    """A result that passes or not."""

    @property
    def passed(self) -> bool:
        """Whether the command line would exit with 0. An undecided verdict has not passed."""
        return self._outcome.status == PASSED

    @property
    def undecided(self) -> bool:
        """Whether the work ran out before a pass or a failure was shown."""
        return self._outcome.status == UNDECIDED

    def assert_passed(self) -> None:
        """Raises `AssertionError` with the command line's message, unless it passed."""
        __tracebackhide__ = True  # pytest then points at the caller's line.
        if not self.passed:
            raise AssertionError(self.message)

    def __bool__(self) -> bool:
        # Otherwise `assert check(...)` would always pass.
        return self.passed


class Tuning(Verdict):
    """The result of `tune`."""

    @property
    def scenario(self) -> dict[str, Any]:
        """The scenario with the chosen strategy, ready for `check`. There is none unless it passed."""
        if not self.passed:
            raise StampedeError(f"no strategy was shown to meet the limits\n{self.message}")
        return tomllib.loads(self.json["scenario"])


class Fit(Result):
    """The result of `fit`."""

    @property
    def scenario(self) -> dict[str, Any]:
        """A scenario that is like the traffic. Its `guessed` lists the keys that you still have to supply."""
        return tomllib.loads(self.json["scenario"])
