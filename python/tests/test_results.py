"""Frames, files and what a notebook shows."""

import base64
import math
import os
import re
import subprocess
from datetime import timedelta
from pathlib import Path
from typing import Any

import pytest
import stampede_sim as stampede
from stampede_sim._command import binary


def test_a_run_has_frames_of_numbers_and_leaves_no_file(shop: dict[str, Any]) -> None:
    result = stampede.run(shop, strategies=["naive", "mutex"])
    assert list(result.runs["strategy"]) == ["naive", "naive", "mutex", "mutex"]
    assert list(result.runs["db_queries"]) == [42, 42, 2, 2]
    assert result.summary.set_index(["strategy", "metric"])["mean"]["naive", "requests"] == 15_000
    assert result.timeline.groupby("strategy")["db_running"].max().to_dict() == {"naive": 21, "mutex": 1}
    for frame in (result.runs, result.summary, result.timeline):
        assert set(frame.select_dtypes(exclude=["number", "bool"])) <= {"strategy", "metric"}
    assert not os.listdir()


def test_a_dict_gives_what_the_command_gives_for_the_file() -> None:
    Path("-sale.toml").write_bytes(subprocess.check_output([binary(), "init"]))
    words = ["run", "./-sale.toml", "--strategy=xfetch", "--set=runs=2", "--out=out"]
    printed = subprocess.check_output([binary(), *words], encoding="utf-8")
    scenarios: list[stampede.Scenario] = [stampede.flash_sale(), "-sale.toml", Path("-sale.toml")]
    for scenario in scenarios:
        result = stampede.run(scenario, strategies="xfetch", set={"runs": 2})
        assert result.files["runs.csv"] == Path("out/runs.csv").read_text()
        assert repr(result) == printed.rstrip()


def test_one_run_is_replayed(shop: dict[str, Any]) -> None:
    assert list(stampede.run(shop, run=2).runs["run"]) == [2]


def test_the_axes_of_a_sweep_are_numbers(shop: dict[str, Any]) -> None:
    vary: dict[str, Any] = {
        "db.query": ["105ms", timedelta(milliseconds=205)],
        "app.timeout": ["1m30s", None],
        "app.workers": [500, None],
        "strategy.lock": [None, "fleet"],
        "db.pool": "50..60:2",
    }
    sweep = stampede.sweep(shop | {"runs": 1}, vary, metrics="db_queries", charts=False)
    for frame in (sweep.runs, sweep.summary, sweep.table("ranking")):
        assert {path: list(frame[path].unique()) for path in vary} == {
            "db.query": [0.105, 0.205],
            "app.timeout": [90, math.inf],
            "app.workers": [500, math.inf],
            "strategy.lock": ["none", "fleet"],
            "db.pool": [50, 60],
        }
    queries = sweep.runs.groupby(["strategy.lock", "db.query"], sort=False)["db_queries"].mean()
    assert queries.to_dict() == {
        ("none", 0.105): 22,
        ("none", 0.205): 42,
        ("fleet", 0.105): 2,
        ("fleet", 0.205): 2,
    }
    assert sweep.json["ranked_by"] == "db_queries"


def test_shares_are_numbers_unless_their_axis_has_times_too(shop: dict[str, Any]) -> None:
    sweep = stampede.sweep(shop, {"strategy.stale_for": ["20s", "20%"], "strategy.jitter": ["5%", "10%"]})
    assert list(sweep.runs["strategy.jitter"].unique()) == [0.05, 0.1]
    assert list(sweep.runs["strategy.stale_for"].unique()) == ["20s", "20%"]
    assert list(sweep.runs["strategy.stale_for_s"].dropna().unique()) == [20]
    assert list(sweep.runs["strategy.stale_for_share"].dropna().unique()) == [0.2]


def test_zero_is_a_number_in_any_unit(shop: dict[str, Any]) -> None:
    sweep = stampede.sweep(shop, {"strategy.stale_for": ["0%", "20s"], "strategy.jitter": ["0s", "10%"]})
    assert list(sweep.runs["strategy.stale_for"].unique()) == [0, 20]
    assert list(sweep.runs["strategy.jitter"].unique()) == [0, 0.1]


def test_a_sweep_has_incidents_for_each_point(shop: dict[str, Any]) -> None:
    # Only the slower query breaks the limit, at each of two expiries in each of two runs.
    incidents = stampede.sweep(shop, {"db.query": ["5ms", "205ms"]}, charts=False).incidents
    assert incidents[["db.query", "cause", "count", "runs"]].to_numpy().tolist() == [[0.205, "expiry", 4, 2]]
    assert stampede.sweep(shop, {"db.query": ["4ms", "5ms"]}, charts=False).incidents.empty


def test_a_table_that_the_verb_does_not_write_is_not_taken_from_another(shop: dict[str, Any]) -> None:
    stampede.run(shop, out="kept")
    drill = stampede.drill(shop, troubles="flush", out="kept")
    assert Path("kept/drill.csv").read_text() == drill.files["drill.csv"]
    with pytest.raises(stampede.StampedeError, match="this drill has no table `timeline`; it has .*drill"):
        _ = drill.timeline


@pytest.mark.parametrize("name", ["1", "NA", "=1+1", 'é "☃" 😀 \\', "<script>alert(1)</script>"])
def test_a_name_stays_text(shop: dict[str, Any], name: str) -> None:
    result = stampede.run(shop | {"strategy": [{"name": name}]})
    assert list(result.runs["strategy"]) == [name, name]
    assert "<script" not in result._repr_html_()


def test_a_notebook_shows_the_table_and_each_chart(shop: dict[str, Any]) -> None:
    result = stampede.run(shop)
    shown = result._repr_html_()
    images = [base64.b64decode(code).decode() for code in re.findall(r'base64,([^"]+)', shown)]
    assert "Means of 2 runs" in shown
    assert images[0] == result.files["stampede.svg"] and len(images) >= 3
    assert sorted(images) == sorted(text for name, text in result.files.items() if name.endswith(".svg"))
    assert "<img" not in stampede.run(shop, charts=False)._repr_html_()


def test_fit_takes_a_file_or_columns_and_gives_a_scenario_that_runs() -> None:
    times, keys = [tick / 50 for tick in range(3000)], ["a", "a", "b"] * 1000
    Path("log.csv").write_text(
        "at,what\n" + "".join(f"{at},{key}\n" for at, key in zip(times, keys, strict=True))
    )
    fit = stampede.fit("log.csv", time="at", key=2)
    assert fit.scenario == stampede.fit({"at": times, "what": keys}, time="at", key=2).scenario
    assert fit.scenario["traffic"]["rps"] == pytest.approx(50, rel=0.01)
    assert list(fit.table("popularity")["observed_reads"]) == [2000, 1000]
    assert stampede.run(fit.scenario, strategies="naive").runs["requests"].mean() == pytest.approx(
        3000, rel=0.05
    )
    with pytest.raises(stampede.StampedeError, match="guess"):
        stampede.check(fit.scenario | {"limits.failed": 0})
