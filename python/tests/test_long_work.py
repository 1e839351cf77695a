"""Progress, and interrupts."""

import os
import signal
import threading
from typing import Any

import pytest
import stampede_sim as stampede
from stampede_sim._progress import listener


def test_an_interrupt_ends_the_work(shop: dict[str, Any]) -> None:
    seen: list[stampede.Progress] = []

    def interrupt_soon(progress: stampede.Progress) -> None:
        # A notebook may signal only Python, and the signal comes while Python waits for the command.
        if not seen:
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        seen.append(progress)

    endless = shop | {"duration": "300d", "every_request": True}
    with pytest.raises(KeyboardInterrupt):
        stampede.run(endless, progress=interrupt_soon, threads=1)
    assert seen[0].text.startswith("0 of 2 runs done")
    assert seen[0].share is not None and 0 <= seen[0].share < 0.5
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


@pytest.mark.parametrize("choice", [None, False, True])
def test_the_bar_is_wiped_and_stays_out_of_logs(
    capsys: pytest.CaptureFixture[str], choice: bool | None
) -> None:
    with listener(choice) as show:
        show(stampede.Progress("1 of 4 runs done", 0.25))
    lines = [line.rstrip() for line in capsys.readouterr().err.split("\r")]
    assert lines == (["", "[####            ] 1 of 4 runs done", "", ""] if choice else [""])
