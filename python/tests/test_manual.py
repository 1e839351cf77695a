"""Runs the snippets of docs/python.md, as a reader would in an empty folder."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```python ?(\S*)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.filterwarnings("error")
def test_the_snippets_run_in_their_order(capsys: pytest.CaptureFixture[str]) -> None:
    exec("".join(code for file, code in BLOCKS if not file), {})  # noqa: S102
    last_line = capsys.readouterr().out.splitlines()[-1]
    assert f"print(error)  # {last_line}\n" in PAGE


@pytest.mark.parametrize(("preset", "printed"), [("mutex-swr", "1 passed"), ("naive", "worst_p99_ms")])
def test_the_gate_passes_and_fails_without_its_cure(preset: str, printed: str) -> None:
    Path("test_cache.py").write_text(dict(BLOCKS)["test_cache.py"].replace("mutex-swr", preset))
    ended = subprocess.run(
        [sys.executable, "-m", "pytest", "--tb=line"], capture_output=True, text=True, check=False
    )
    assert ended.returncode == (preset == "naive")
    assert printed in ended.stdout
