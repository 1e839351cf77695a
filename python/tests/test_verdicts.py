"""Gates, and the searches."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
import stampede_sim as stampede
from stampede_sim._command import binary


def test_a_pass_is_true(shop: dict[str, Any]) -> None:
    verdict = stampede.check(shop, strategies="mutex-swr")
    verdict.assert_passed()
    assert verdict.passed and verdict
    assert list(verdict.summary["passed"].unique()) == [True]


def test_a_failure_raises_the_message_of_the_command_line(shop: dict[str, Any]) -> None:
    verdict = stampede.check(shop)
    assert not verdict.passed and not verdict and not verdict.undecided
    Path("shop.toml").write_text(verdict.files["resolved.toml"])
    printed = subprocess.run(
        [binary(), "check", "shop.toml"], capture_output=True, text=True, check=False
    ).stdout
    with pytest.raises(AssertionError, match="worst_p99_ms") as raised:
        verdict.assert_passed()
    message, _, last = str(raised.value).rpartition("\n")
    assert message == printed.rstrip() and "stampede run replay.toml" in message
    assert last.startswith('Not saved: replay.toml. To get the files, call check() again with out="folder".')
    assert stampede.check(shop, out="kept").message == message and Path("kept/replay.toml").exists()


def test_incidents_are_numbers_by_cause(shop: dict[str, Any]) -> None:
    # Each expiry breaks the limit: twice in each of two runs, and once a minute in a horizon of an hour.
    of_run = stampede.run(shop).incidents
    assert of_run[["strategy", "cause", "class", "count", "failed"]].to_numpy().tolist() == [
        ["naive", "expiry", "main", 4, 0]
    ]
    of_check = stampede.check(shop | {"start": "steady"}).incidents.set_index("cause")
    assert of_check["per_horizon"].dropna()["expiry"] == pytest.approx(60, rel=0.1)
    assert stampede.check(shop, strategies="mutex-swr").incidents.empty


def test_undecided_is_not_a_pass(shop: dict[str, Any]) -> None:
    verdict = stampede.check(shop | {"horizon": "366d", "effort": 0.001}, strategies="mutex-swr")
    assert verdict.undecided and not verdict.passed and not verdict
    with pytest.raises(AssertionError, match="Undecided"):
        verdict.assert_passed()


def test_a_gate_needs_no_pandas(shop: dict[str, Any]) -> None:
    program = f"""
import sys
sys.modules["pandas"] = sys.modules["numpy"] = None
import stampede_sim
verdict = stampede_sim.check({shop!r}, strategies="mutex-swr")
verdict.assert_passed()
print("passed")
verdict.summary
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert ended.stdout == "passed\n"
    assert "pip install pandas" in ended.stderr


def test_a_drill_takes_its_troubles(shop: dict[str, Any]) -> None:
    drill = stampede.drill(shop, strategies="mutex-swr", troubles=["hot-key-expiry", "flush"])
    passed = drill.summary.groupby("trouble")["passed"].all().to_dict()
    assert passed == {"hot-key-expiry": True, "flush": False}
    assert not drill.passed
    runs = drill.runs.groupby("trouble")["worst_p99_ms"]
    assert runs.size().to_dict() == drill.summary.groupby("trouble")["runs"].first().to_dict()
    assert runs.max()["hot-key-expiry"] < 100 < runs.min()["flush"]


def test_a_tuned_scenario_passes_and_still_finds_its_files(shop: dict[str, Any]) -> None:
    Path("rates.csv").write_text("time,rps\n0,100\n75,100\n150,100\n")
    tuning = stampede.tune(shop | {"traffic": {"curve": Path("rates.csv")}}, vary={"strategy.early": [None]})
    assert tuning.passed and tuning.summary["passed"].any()
    assert "stale_for" in tuning.scenario["strategy"][0]
    stampede.check(tuning.scenario).assert_passed()


def test_a_failed_tuning_has_no_scenario(shop: dict[str, Any]) -> None:
    tuning = stampede.tune(shop | {"limits.worst_p99_ms": 0.5}, library="rails")
    assert not tuning.passed
    with pytest.raises(stampede.StampedeError, match="no strategy"):
        _ = tuning.scenario


def test_a_breakpoint_is_where_the_query_outlasts_the_limit(shop: dict[str, Any]) -> None:
    found = stampede.breakpoint(shop, {"db.query": ["50ms", "90ms", "150ms", "300ms"]})
    assert found.passed
    assert found.summary[["holds_to", "breaks_at"]].to_numpy().tolist() == [[0.09, 0.15]]
