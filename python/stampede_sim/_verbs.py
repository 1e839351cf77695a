"""One function for each verb of the command line."""

import os
import subprocess
import tomllib
import warnings
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, TypedDict, Unpack

from . import _command, _progress, _spelling
from ._command import Outcome
from ._errors import StampedeError, StampedeWarning
from ._results import Fit, Result, Tuning, Verdict

Scenario = Mapping[str, Any] | str | os.PathLike[str]
"""The path of a scenario file, or a dict with the same keys."""
Axes = Mapping[str, str | Iterable[object]]
Names = str | Iterable[str]


class Common(TypedDict, total=False):
    """What every function takes."""

    out: str | os.PathLike[str] | None
    """A folder in which to keep the files. Without it, nothing stays on disk."""
    charts: bool
    """False leaves out the charts and report.html, which saves time."""
    threads: int
    """How many runs at a time. It does not change the results."""


class Options(Common, total=False):
    """What every function that simulates takes."""

    set: Mapping[str, object]
    """Keys to change, such as `{"traffic.rps": 5000}`."""
    strategies: Names
    """Only these strategies of the scenario, or presets."""
    progress: bool | _progress.Listener
    """Whether to show a bar, or a function to call with each `Progress`."""


def flash_sale() -> dict[str, Any]:
    """The built-in scenario, to start from: one hot key, and a crowd that comes just as it expires."""
    return tomllib.loads(subprocess.check_output([_command.binary(), "init"], encoding="utf-8"))


def run(scenario: Scenario, *, run: int | None = None, **options: Unpack[Options]) -> Result:
    """Simulates the scenario under each strategy. `run` replays only the run of that number."""
    return Result(_simulate("run", scenario, _flags(run=run), options))


def sweep(scenario: Scenario, vary: Axes, *, metrics: Names = (), **options: Unpack[Options]) -> Result:
    """Runs each combination of the values in `vary`. The first of `metrics` ranks the strategies."""
    return Result(_simulate("sweep", scenario, _axes(vary) + _flags(metric=metrics), options))


def check(scenario: Scenario, **options: Unpack[Options]) -> Verdict:
    """Passes if each strategy, left running, breaks the limits less than once in the scenario's `horizon`."""
    return Verdict(_simulate("check", scenario, [], options))


def drill(scenario: Scenario, *, troubles: Names | None = None, **options: Unpack[Options]) -> Verdict:
    """Passes if every strategy keeps the limits through `troubles`, which by default are all there are."""
    words = _flags(trouble=troubles)
    if troubles is not None and not words:
        raise StampedeError("troubles is empty; leave it out to drill them all", "troubles")
    return Verdict(_simulate("drill", scenario, words, options))


def tune(
    scenario: Scenario,
    *,
    vary: Axes | None = None,
    drills: bool = False,
    troubles: Names = (),
    library: str | None = None,
    exhaustive: bool = False,
    budget: str | timedelta | None = None,
    **options: Unpack[Options],
) -> Tuning:
    """Finds the simplest strategy that keeps the limits. After `budget`, it gives its best so far."""
    words = _flags(drills=drills, trouble=troubles, library=library, exhaustive=exhaustive, budget=budget)
    return Tuning(_simulate("tune", scenario, _axes(vary) + words, options))


def breakpoint(scenario: Scenario, vary: Axes | None = None, **options: Unpack[Options]) -> Verdict:
    """Finds the highest rate at which each strategy keeps the limits. It passes if any does at some rate.

    `vary` names another key in place of the rate, from easy to hard: `{"db.query": "10ms..10s"}`.
    """
    return Verdict(_simulate("breakpoint", scenario, _axes(vary), options))


def fit(
    capture: Mapping[str, Iterable[object]] | str | os.PathLike[str],
    *,
    include: Names = (),
    exclude: Names = (),
    show_keys: bool = False,
    time: str | int | None = None,
    key: str | int | None = None,
    operation: str | int | None = None,
    count: str | int | None = None,
    series: str | int | None = None,
    unit: str | None = None,
    **options: Unpack[Common],
) -> Fit:
    """Finds a scenario that is like the traffic in a file, or in a dict of columns."""
    _refuse_unknown(options, Common.__optional_keys__)
    words = _flags(include=include, exclude=exclude, show_keys=show_keys, series=series, unit=unit)
    words += _flags(time=time, key=key, operation=operation, count=count)
    words += _common_flags(options)
    piped = _spelling.csv_file(capture) if isinstance(capture, Mapping) else None
    return Fit(_command.perform("fit", words + _file(capture), piped, options.get("out"), lambda _: None))


def _simulate(verb: str, scenario: Scenario, words: list[str], options: Options) -> Outcome:
    _refuse_unknown(options, Options.__optional_keys__)
    piped, changes = None, list(options.get("set", {}).items())
    if isinstance(scenario, Mapping):
        # A key with dots is a change to the rest, so that `system | {"traffic.rps": 5000}` works.
        piped = _spelling.scenario_file({key: scenario[key] for key in scenario if "." not in str(key)})
        changes = [(key, scenario[key]) for key in scenario if "." in str(key)] + changes
    words = words + _common_flags(options)
    words += _flags(
        set=[f"{key}={_spelling.word(value, key)}" for key, value in changes],
        strategy=options.get("strategies"),
    )
    with _progress.listener(options.get("progress")) as listener:
        outcome = _command.perform(verb, words + _file(scenario), piped, options.get("out"), listener)
    for warning in outcome.warnings:
        warnings.warn(warning, StampedeWarning, stacklevel=3)
    return outcome


def _common_flags(options: Common) -> list[str]:
    return _flags(threads=options.get("threads"), csv_only=not options.get("charts", True))


def _refuse_unknown(given: Iterable[str], known: frozenset[str]) -> None:
    for name in given:
        if name not in known:
            raise TypeError(f"unexpected keyword argument {name!r}; to change a scenario's key, use set=")


def _file(source: object) -> list[str]:
    if isinstance(source, Mapping):
        return ["-"]
    if not isinstance(source, str | os.PathLike):
        raise StampedeError(f"expected a dict or a path, not a value of type {type(source).__name__}")
    return ["--", os.fspath(source)]


def _axes(vary: Axes | None) -> list[str]:
    return _flags(vary=[_spelling.axis(key, values) for key, values in (vary or {}).items()])


def _flags(**options: object) -> list[str]:
    """As options: True is a bare flag, None and False are left out, and a list repeats its option."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif isinstance(value, Iterable):
            words += [f"{flag}={item}" for item in ([value] if isinstance(value, str) else value)]
        elif value is not None and value is not False:
            words.append(f"{flag}={_spelling.word(value, name)}")
    return words
