"""Python's values, and bad input."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import stampede_sim as stampede


@pytest.mark.parametrize(
    "query",
    [
        timedelta(milliseconds=100),
        pd.Timedelta("100ms"),
        np.timedelta64(100_000_000, "ns"),
        np.str_("100ms"),
        {"min": "100ms", "max": timedelta(seconds=0.1)},
    ],
)
def test_a_time_has_many_spellings(shop: dict[str, Any], query: object) -> None:
    for change in [{"db.query": query}, {"db": shop["db"] | {"query": query}}]:
        assert stampede.run(shop | change, charts=False).runs["max_ms"][0] == pytest.approx(102, abs=0.5)


def test_whole_times_keep_their_zeros(shop: dict[str, Any]) -> None:
    assert stampede.run(shop | {"duration": timedelta(seconds=100)}).runs["requests"][0] == 10_000


def test_numpy_gives_an_axis(shop: dict[str, Any]) -> None:
    vary = {"traffic.rps": np.linspace(10, 20, 2), "db.pool": np.arange(30, 31)}
    assert list(stampede.sweep(shop, vary, charts=False).runs["requests"]) == [1500, 1500, 3000, 3000]


@pytest.mark.parametrize(
    ("change", "key", "cause"),
    [
        ({"db.coers": 8}, "db.coers", "unknown key `coers`; did you mean `cores`?"),
        ({"cache": {"ttl": 60}}, "cache.ttl", "`60` needs a unit"),
        ({"traffic": {"rps": float("nan")}}, "traffic.rps", ""),
        ({"traffic": {"rps": object()}}, "traffic.rps", "a scenario cannot hold a value of type object"),
        ({"traffic": {"rps": 10**30}}, "traffic.rps", ""),
        ({"strategy": [{"preset": "xfech"}]}, "strategy.1.preset", ""),
        ({"db": {}}, "db.query", ""),
    ],
)
def test_a_bad_scenario_names_the_key(
    shop: dict[str, Any], change: dict[str, Any], key: str, cause: str
) -> None:
    with pytest.raises(stampede.StampedeError) as raised:
        stampede.run(shop | change)
    assert raised.value.key == key
    assert str(raised.value).startswith(f"{key}: {cause}")


def test_a_bad_file_names_the_line_too() -> None:
    Path("typo.toml").write_text("[db]\ncoers = 8")
    with pytest.raises(stampede.StampedeError, match="^typo.toml:2:1: db.coers: ") as raised:
        stampede.check("typo.toml")
    assert raised.value.key == "db.coers"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda shop: stampede.run("absent.toml"), "absent.toml"),
        (lambda shop: stampede.run([shop]), "expected a dict or a path"),  # type: ignore[arg-type]
        (lambda shop: stampede.run(shop, strategies="xfech"), "did you mean `xfetch`"),
        (lambda shop: stampede.run(shop, threads=0), "threads"),
        (lambda shop: stampede.sweep(shop, {}), "vary"),
        (lambda shop: stampede.sweep(shop, {"db.pool": []}), "db.pool: needs at least one value"),
        (lambda shop: stampede.sweep(shop, {"db.pool": 5}), "db.pool: needs a list"),  # type: ignore[dict-item]
        (lambda shop: stampede.sweep(shop, {"db.pol": [1]}), "db.pol"),
        (lambda shop: stampede.drill(shop, troubles="flsh"), "did you mean `flush`"),
        (lambda shop: stampede.drill(shop, troubles=[]), "troubles is empty"),
        (lambda shop: stampede.fit({"time": [1, 2], "key": ["a"]}), "same length"),
    ],
)
def test_a_bad_argument_is_the_same_error(
    shop: dict[str, Any], call: Callable[[dict[str, Any]], object], message: str
) -> None:
    with pytest.raises(stampede.StampedeError, match=message):
        call(shop)


@pytest.mark.parametrize(
    ("call", "key"),
    [
        (lambda shop: stampede.run(shop, strategies="mutx"), "strategies"),
        (lambda shop: stampede.run(shop, threads=0), "threads"),
        (lambda shop: stampede.drill(shop, troubles="flsh"), "troubles"),
        (lambda shop: stampede.tune(shop, library="rials"), "library"),
        (lambda shop: stampede.tune(shop, budget="soon"), "budget"),
        (lambda shop: stampede.sweep(shop, {"db.pool": [1]}, metrics="p98"), "metrics"),
        (lambda shop: stampede.sweep(shop, {"db.pool": []}), "db.pool"),
        (lambda shop: stampede.sweep(shop, {"db.pool": "1..:x"}), "db.pool"),
    ],
)
def test_a_bad_argument_is_the_key(
    shop: dict[str, Any], call: Callable[[dict[str, Any]], object], key: str
) -> None:
    with pytest.raises(stampede.StampedeError) as raised:
        call(shop)
    assert raised.value.key == key
    assert str(raised.value).startswith(f"{key}: ") and "--" not in str(raised.value)


def test_a_misspelt_argument_is_not_ignored(shop: dict[str, Any]) -> None:
    with pytest.raises(TypeError, match="'strategy'"):
        stampede.check(shop, strategy="mutex")  # type: ignore[call-arg]


def test_a_value_that_acts_on_nothing_is_a_warning_at_the_caller(shop: dict[str, Any]) -> None:
    with pytest.warns(stampede.StampedeWarning, match="beta") as warned:
        stampede.run(shop | {"strategy.beta": 2})
    assert warned[0].filename == __file__
