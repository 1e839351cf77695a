import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest


@pytest.fixture(autouse=True)
def empty_folders(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    """Each test works in an empty folder, and must leave no temporary file behind."""
    work, temporary = tmp_path / "work", tmp_path / "temporary"
    work.mkdir()
    temporary.mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    yield
    assert not list(temporary.iterdir())


@pytest.fixture
def shop() -> dict[str, Any]:
    """One key that expires twice. A request comes every 10 ms, so a 205 ms query lets 21 of them miss."""
    return {
        "duration": "150s",
        "runs": 2,
        "horizon": "1h",
        "start": "warm",
        "traffic": {"rps": 100, "arrivals": "even"},
        "cache": {"ttl": "60s"},
        "db": {"query": "205ms", "cores": 64, "pool": 64},
        "app": {"instances": 1},
        "strategy": [{"preset": "naive"}],
        "limits": {"worst_p99_ms": 100},
    }
